package results

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestFindListsEachRunOnce(t *testing.T) {
	root := t.TempDir()
	first, second := filepath.Join(root, "shard-0", "card-0"), filepath.Join(root, "shard-1")
	for dir, command := range map[string]string{first: "run", second: "perf"} {
		w, err := Create(dir, NewManifest(command, "test"))
		check(t, err)
		check(t, w.Close())
	}
	check(t, os.Symlink(first, filepath.Join(root, "shard-link")))
	alone := tempFile(t, "export.csv", cleanTrials)

	runs, err := Find(root, first+"/.", filepath.Join(first, TrialsFile), second, alone, alone)
	check(t, err)
	var got []string
	for _, run := range runs {
		got = append(got, run.TrialsPath)
	}
	if want := []string{filepath.Join(first, TrialsFile), "", alone}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	if runs[0].Manifest.Command != "run" || runs[1].Dir != second || runs[2].Manifest != nil {
		t.Errorf("got %+v", runs)
	}

	_, err = Find(root, t.TempDir())
	wantBadInput(t, err, "holds no run")
	_, err = Find(filepath.Join(root, "typo"))
	wantBadInput(t, err, "typo does not exist")
}

func TestProgressFollowsTheWriter(t *testing.T) {
	dir := t.TempDir()
	m := NewManifest("run", "test")
	m.PlannedTrials = 10
	w, err := Create(dir, m)
	check(t, err)
	// Trials start 2 s apart, but for the wait between the sessions.
	for i, startS := range []float64{10, 12, 14, 500, 502} {
		row := sampleTrial(i)
		row.StartS, row.Session, row.Flags = Some(startS), i/3, map[int]Flags{0: {FlagThrottled}, 2: {FlagAbandoned}}[i]
		check(t, w.AppendTrial(row))
	}
	expect := func(state string, leftS float64) {
		t.Helper()
		runs, err := Find(dir)
		check(t, err)
		got, err := runs[0].Progress()
		check(t, err)
		want := Progress{
			Dir: dir, RunID: m.RunID, Command: "run", State: state,
			Done: 4, Planned: Some[int64](10), Flagged: 1, Abandoned: 1, LeftS: Some(leftS),
		}
		if got != want {
			t.Errorf("got %+v\nwant %+v", got, want)
		}
	}
	expect(StatusRunning, 12)
	check(t, w.Close())
	expect(StateKilled, 12)
	for status, leftS := range map[string]float64{StatusStopped: 12, StatusComplete: 0} {
		w, err = Resume(dir)
		check(t, err)
		w.Manifest.Status = status
		check(t, w.SaveManifest())
		check(t, w.Close())
		expect(status, leftS)
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(content(f, filepath.Join(writeRun(f, 0), ManifestFile)))
	f.Fuzz(func(t *testing.T, text string) {
		m, err := parseManifest(strings.NewReader(text), "fuzz")
		wantNilOrBadInput(t, err)
		if err == nil && (m.FormatVersion < 1 || m.FormatVersion > FormatVersion) {
			t.Fatalf("accepted format_version %d", m.FormatVersion)
		}
	})
}
