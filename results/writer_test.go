package results

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func content(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func trialsIn(t testing.TB, dir string) []Trial {
	t.Helper()
	var trials []Trial
	check(t, ScanTrials(filepath.Join(dir, TrialsFile), func(row Trial) error {
		trials = append(trials, row)
		return nil
	}))
	return trials
}

func sampleTrial(i int) Trial {
	return Trial{
		RunID: "r1", Trial: i, Round: i / 2, Order: i % 2, GPUUUID: "GPU-1", Workload: "copy", Pattern: "=a,\"b\"",
		Bytes: Some[int64](1 << 30), Reps: 1400, PowerW: Some(370.25 + float64(i)), EnergyJ: Some(1.234),
		Throttle: Flags{"power_cap", "thermal"}, BitStats: BitStats{DBI32B: Some(0.375)},
	}
}

// writeRun leaves an unfinished run of n trials and n samples.
func writeRun(t testing.TB, n int) (dir string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "run")
	m := NewManifest("run", "test")
	m.Simulated = true
	w, err := Create(dir, m)
	check(t, err)
	for i := range n {
		check(t, w.AppendSamples([]Sample{{CallStartS: float64(i), CallEndS: float64(i) + 0.5, EnergyMJ: Some(int64(i))}}))
		check(t, w.AppendTrial(sampleTrial(i)))
	}
	check(t, w.Close())
	return dir
}

func TestAbandonFlagsOnlyMatchingRows(t *testing.T) {
	dir := writeRun(t, 3)
	w, err := Resume(dir)
	check(t, err)
	if w.LastSampleS != 2.5 {
		t.Errorf("LastSampleS = %v, want 2.5", w.LastSampleS)
	}
	for range 2 {
		check(t, w.Abandon(func(row Trial) bool { return row.Round == 1 }))
	}
	check(t, w.AppendTrial(sampleTrial(3)))
	check(t, w.Close())
	want := []Trial{sampleTrial(0), sampleTrial(1), sampleTrial(2), sampleTrial(3)}
	want[2].Flags = Flags{FlagAbandoned}
	if got := trialsIn(t, dir); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}
