package experiments

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

func TestStoppedVersion1RunCompletes(t *testing.T) {
	const settings = "patterns=zeros,random rounds=4 sizes=64MiB temperatures=off perf=true"
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../results/testdata/version1-stopped")); err != nil {
		t.Fatal(err)
	}
	before, opts := trialsOf(t, dir), RunOptions{Device: "sim", Out: dir}
	stored, _ := os.ReadFile(filepath.Join(dir, results.TrialsFile))

	err := Run(t.Context(), load(t, settings+" seed=2"), opts)
	after, _ := os.ReadFile(filepath.Join(dir, results.TrialsFile))
	if !errors.Is(err, results.BadInput) || string(after) != string(stored) {
		t.Fatalf("another campaign changed the directory, or gave %v", err)
	}

	if err := Run(t.Context(), load(t, settings), opts); err != nil {
		t.Fatal(err)
	}
	m, err := results.ReadManifest(dir)
	if err != nil || m.Status != results.StatusComplete || m.FormatVersion != results.FormatVersion {
		t.Errorf("manifest %+v, %v", m, err)
	}
	before[4].Flags = append(before[4].Flags, results.FlagAbandoned) // its round was cut short
	if rows := trialsOf(t, dir); len(rows) != 9 || !reflect.DeepEqual(rows[:5], before) {
		t.Fatalf("got %+v\nafter %+v", rows, before)
	}
	for _, row := range trialsOf(t, dir)[5:] {
		if row.Protocol != results.ProtocolGated || row.Reps != before[0].Reps {
			t.Errorf("the run went on under another protocol or window: %+v", row)
		}
	}
}

func TestStoppedVersion2RunCompletesInItsOwnRounds(t *testing.T) {
	const settings = "patterns=zeros,random sizes=64MiB temperatures=off perf=true"
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../results/testdata/version2-stopped")); err != nil {
		t.Fatal(err)
	}
	opts := RunOptions{Device: "sim", Out: dir}
	if err := Run(t.Context(), load(t, settings+" rounds=5"), opts); !errors.Is(err, results.BadInput) {
		t.Fatalf("other rounds: %v", err)
	}
	if err := Run(t.Context(), load(t, settings+" max_time=5s"), opts); !errors.Is(err, results.Stopped) {
		t.Fatal(err)
	}
	if err := Run(t.Context(), load(t, settings+" protocol=interleaved"), opts); err != nil {
		t.Fatal(err)
	}
	rounds := map[string]int{}
	for _, g := range analyze(t, dir).Groups {
		rounds[g.Conditions.Protocol] = g.Rounds
	}
	if want := map[string]int{results.ProtocolInterleaved: 2, results.ProtocolSteady: 4}; !reflect.DeepEqual(rounds, want) {
		t.Errorf("trials that were measured in two ways must stay apart: %v", rounds)
	}
}
