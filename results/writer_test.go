package results

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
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
	trials, err := readTrials(filepath.Join(dir, TrialsFile))
	check(t, err)
	return trials
}

func sampleTrial(i int) Trial {
	return Trial{
		RunID: "r1", Trial: i, Round: i / 2, Order: i % 2, GPUUUID: "GPU-1", Workload: "copy", Pattern: "=a,\"b\"",
		Bytes: Some[int64](1 << 30), Reps: 1400, PowerW: Some(370.25 + float64(i)), EnergyJ: Some(1.234),
		Throttle: Flags{"power_cap", "thermal"}, BitStats: BitStats{DBI32B: Some(0.375)},
	}
}

func sampleReading(i int) Sample {
	return Sample{CallStartS: float64(i), CallEndS: float64(i) + 0.5, EnergyMJ: Some(int64(i))}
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
		check(t, w.AppendSamples([]Sample{sampleReading(i)}))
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

func namesIn(t *testing.T, dir string) []string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestAbandonWithoutMatchLeavesTheFile(t *testing.T) {
	dir := writeRun(t, 2)
	before, err := os.Stat(filepath.Join(dir, TrialsFile))
	check(t, err)
	w, err := Resume(dir)
	check(t, err)
	check(t, w.Abandon(func(Trial) bool { return false }))
	check(t, w.Close())
	if after, err := os.Stat(filepath.Join(dir, TrialsFile)); err != nil || !os.SameFile(before, after) {
		t.Errorf("trials.csv was replaced (%v)", err)
	}
}

func TestCreateTakesOnlyNewOrEmptyPlaces(t *testing.T) {
	killed := filepath.Dir(tempFile(t, pendingFile, `{"format_ver`))
	check(t, os.WriteFile(filepath.Join(killed, lockFile), nil, 0o666))
	for _, dir := range []string{t.TempDir(), filepath.Join(t.TempDir(), "a", "b"), killed} {
		w, err := Create(dir, NewManifest("perf", "test"))
		check(t, err)
		check(t, w.Close())
		if got := namesIn(t, dir); !slices.Equal(got, []string{lockFile, ManifestFile}) {
			t.Errorf("%s holds %q", dir, got)
		}
	}

	notes := tempFile(t, "notes.txt", "mine")
	_, err := Create(filepath.Dir(notes), NewManifest("run", "test"))
	wantBadInput(t, err, "never overwrites")
	_, err = Resume(filepath.Dir(notes))
	wantBadInput(t, err, "not a run directory")
	if got := namesIn(t, filepath.Dir(notes)); len(got) != 1 {
		t.Errorf("a refused directory now holds %q", got)
	}
	_, err = Create(filepath.Join(notes, "run"), NewManifest("run", "test"))
	wantBadInput(t, err, "choose an --out that you can write to")
}

func TestOneWriterAtATime(t *testing.T) {
	dir := t.TempDir()
	w, err := Create(dir, NewManifest("run", "test"))
	check(t, err)
	_, err = Create(dir, NewManifest("run", "test"))
	wantBadInput(t, err, "another flipwatt process")
	_, err = Resume(dir)
	wantBadInput(t, err, "another flipwatt process")
	check(t, w.AppendTrial(sampleTrial(0)))
	check(t, w.Close())
	if err := w.AppendTrial(sampleTrial(1)); err == nil || len(trialsIn(t, dir)) != 1 {
		t.Errorf("a closed writer wrote; error %v", err)
	}
}

// cuts are the sizes at which to cut a trials.csv: every byte but in the middle of its long header.
func cuts(trials string) (sizes []int) {
	for size := range len(trials) + 1 {
		if size < 8 || size%61 == 0 || size > len(headerLine[Trial]())-8 {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

// A kill leaves some prefix of each file, or no file.
func TestResumeAfterEveryCut(t *testing.T) {
	dir := writeRun(t, 2)
	trialsPath, samplesPath := filepath.Join(dir, TrialsFile), filepath.Join(dir, SamplesFile)
	trials, samples := content(t, trialsPath), content(t, samplesPath)
	for _, size := range append([]int{-1}, cuts(trials)...) {
		keptTrials, keptSamples := trials[:max(0, size)], samples[:max(0, size)%(len(samples)+1)]
		check(t, os.WriteFile(trialsPath, []byte(keptTrials+strings.Repeat("\x00", max(0, size)%3)), 0o666))
		check(t, os.WriteFile(samplesPath, []byte(keptSamples), 0o666))
		if size < 0 {
			check(t, os.Remove(trialsPath))
			check(t, os.Remove(samplesPath))
		}
		w, err := Resume(dir)
		check(t, err)
		if want := max(0, float64(strings.Count(keptSamples, "\n"))-1.5); w.LastSampleS != want {
			t.Fatalf("cut at %d: LastSampleS = %v, want %v", size, w.LastSampleS, want)
		}
		for i := max(0, strings.Count(keptSamples, "\n")-1); i < 2; i++ {
			check(t, w.AppendSamples([]Sample{sampleReading(i)}))
		}
		for i := len(trialsIn(t, dir)); i < 2; i++ {
			check(t, w.AppendTrial(sampleTrial(i)))
		}
		check(t, w.Close())
		if content(t, trialsPath) != trials || content(t, samplesPath) != samples {
			t.Fatalf("cut at %d: resumed to\n%s\n%s", size, content(t, trialsPath), content(t, samplesPath))
		}
	}
}

func TestResumeRefusesForeignFilesAndChangesNothing(t *testing.T) {
	for _, c := range []struct{ file, old, saved, want string }{
		{SamplesFile, ",", ";", "samples.csv:1: cannot add rows"},
		{SamplesFile, "\n", "\r\n", "samples.csv:1: cannot add rows"},
		{SamplesFile, "\n", "\r", "samples.csv:1: cannot add rows"},
		{ManifestFile, `"format_version": `, `"format_version": 1`, "use a newer flipwatt"},
		{ManifestFile, `"running"`, `running`, "manifest.json:7: invalid character"},
		{ManifestFile, `"running"`, `"complete"`, "although its run is complete"},
	} {
		dir := writeRun(t, 2)
		path, trialsPath := filepath.Join(dir, c.file), filepath.Join(dir, TrialsFile)
		torn, saved := content(t, trialsPath)+"r1,2", strings.ReplaceAll(content(t, path), c.old, c.saved)
		check(t, os.WriteFile(trialsPath, []byte(torn), 0o666))
		check(t, os.WriteFile(path, []byte(saved), 0o666))
		_, err := Resume(dir)
		wantBadInput(t, err, c.want)
		if content(t, trialsPath) != torn || content(t, path) != saved {
			t.Errorf("%s: a refused Resume changed a file", c.want)
		}
	}
}

func TestRowsStayOnOneLine(t *testing.T) {
	dir := t.TempDir()
	w, err := Create(dir, NewManifest("measure", "test"))
	check(t, err)
	check(t, w.AppendTrial(Trial{Workload: "command", Pattern: "a\nb"}))
	check(t, w.Close())
	if got := trialsIn(t, dir)[0].Pattern; got != "a b" {
		t.Errorf("pattern %q", got)
	}
}

func TestReplaceMetricsKeepsOtherSuites(t *testing.T) {
	dir := t.TempDir()
	w, err := Create(dir, NewManifest("perf", "test"))
	check(t, err)
	bench, redone := Metric{Suite: "bench", Value: Some(1.0)}, Metric{Suite: PerfSuite, Value: Some(3.0)}
	for _, m := range []Metric{{Suite: PerfSuite, Value: Some(2.0)}, bench, redone} {
		check(t, w.ReplaceMetrics([]Metric{m}))
	}
	check(t, w.Close())
	if got, err := ReadMetrics(filepath.Join(dir, MetricsFile)); err != nil ||
		!slices.Equal(got, []Metric{bench, redone}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestDefaultDirsDiffer(t *testing.T) {
	if a, b := DefaultDir(), DefaultDir(); a == b || filepath.Dir(a) != "runs" {
		t.Errorf("got %s and %s", a, b)
	}
}

func BenchmarkAppendSimulatedTrial(b *testing.B) {
	w, err := Resume(writeRun(b, 0))
	check(b, err)
	for b.Loop() {
		check(b, w.AppendTrial(sampleTrial(0)))
	}
	check(b, w.Close())
}
