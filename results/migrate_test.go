package results

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// stoppedRun copies a simulated run that an earlier format version stopped half way. Those are never edited.
func stoppedRun(t *testing.T, version int) (dir string) {
	t.Helper()
	dir = t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(fmt.Sprintf("testdata/version%d-stopped", version))))
	return dir
}

// filesIn returns the text of each file but the lock.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, name := range namesIn(t, dir) {
		if name != lockFile {
			files[name] = content(t, filepath.Join(dir, name))
		}
	}
	return files
}

func putFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
}

func beginAndStop(dir string) error {
	w, err := Resume(dir)
	if err != nil {
		return err
	}
	if err := w.Begin(Session{}); err != nil {
		return w.End(err)
	}
	return w.Finish(Stopped)
}

// wantMigrated requires today's format, and the lines of old with nothing but empty cells added.
func wantMigrated(t *testing.T, dir string, old map[string]string) {
	t.Helper()
	files := filesIn(t, dir)
	for name, header := range map[string]string{
		TrialsFile: headerLine[Trial](), SamplesFile: headerLine[Sample](), MetricsFile: headerLine[Metric](),
	} {
		oldHeader, rows, _ := strings.Cut(old[name], "\n")
		empty := strings.Repeat(",", strings.Count(header, ",")-strings.Count(oldHeader, ","))
		if want := header + strings.ReplaceAll(rows, "\n", empty+"\n"); rows == "" || files[name] != want {
			t.Fatalf("%s is\n%s\nwant\n%s", name, files[name], want)
		}
	}
	if m, err := ReadManifest(dir); err != nil || m.FormatVersion != FormatVersion || files[pendingFile] != "" {
		t.Fatalf("format_version %d, files %q, %v", m.FormatVersion, namesIn(t, dir), err)
	}
}

// This also fails for a new column whose type cannot read an empty cell.
func TestMigratedRowsReadAsBefore(t *testing.T) {
	for version := 1; version < FormatVersion; version++ {
		t.Run(fmt.Sprint("version", version), func(t *testing.T) { migrateAndRead(t, stoppedRun(t, version)) })
	}
}

func migrateAndRead(t *testing.T, dir string) {
	read := func() (rows []any) {
		check(t, ScanSamples(filepath.Join(dir, SamplesFile), func(s Sample) error {
			rows = append(rows, s)
			return nil
		}))
		metrics, err := ReadMetrics(filepath.Join(dir, MetricsFile))
		check(t, err)
		return append(rows, metrics, trialsIn(t, dir))
	}
	old, rows := filesIn(t, dir), read()
	putFiles(t, dir, map[string]string{TrialsFile: old[TrialsFile] + "torn,5", SamplesFile: old[SamplesFile] + "5."})
	check(t, beginAndStop(dir))
	wantMigrated(t, dir, old)
	if !reflect.DeepEqual(read(), rows) {
		t.Error("the rows have changed")
	}
}

func TestColumnsCanBeAddedToEveryFileWithinAVersion(t *testing.T) {
	dir := stoppedRun(t, 1)
	check(t, beginAndStop(dir))
	// Without its last column, each file is as an earlier release of this version would have left it.
	old, widths := filesIn(t, dir), maps.Clone(firstWidths)
	defer func() { firstWidths = widths }()
	for name := range widths {
		var narrow strings.Builder
		for line := range strings.Lines(old[name]) {
			narrow.WriteString(line[:strings.LastIndexByte(line, ',')] + "\n")
		}
		old[name] = narrow.String()
		firstWidths[name]--
	}
	putFiles(t, dir, old)
	check(t, beginAndStop(dir))
	wantMigrated(t, dir, old)
}

func TestHeadersThatNoReleaseWroteAreRefused(t *testing.T) {
	for _, end := range []string{"\n", ",dbi_32\n", ",dbi_32b,note\n", ",dbi_32b\r\n"} {
		dir := stoppedRun(t, 1)
		trials := strings.Replace(filesIn(t, dir)[TrialsFile], ",dbi_32b\n", end, 1)
		putFiles(t, dir, map[string]string{TrialsFile: trials})
		wantBadInput(t, beginAndStop(dir), "trials.csv:1: cannot add rows")
	}
}

// A kill leaves any start of the file that was being replaced, beside those that were done.
func TestMigrationGoesOnAfterAKill(t *testing.T) {
	dir := stoppedRun(t, 1)
	old, trials := filesIn(t, dir), trialsIn(t, dir)
	check(t, beginAndStop(dir))
	done, state := filesIn(t, dir), maps.Clone(old)
	for _, name := range []string{TrialsFile, SamplesFile, MetricsFile, ManifestFile} {
		for _, size := range []int{0, 1, len(done[name]) / 2, len(done[name])} {
			state[pendingFile] = done[name][:size]
			putFiles(t, dir, state)
			if !reflect.DeepEqual(trialsIn(t, dir), trials) {
				t.Fatalf("a kill at byte %d of %s lost rows", size, name)
			}
			check(t, beginAndStop(dir))
			wantMigrated(t, dir, old)
		}
		state[name] = done[name]
	}
}

func TestOnlyAWriteChangesADirectory(t *testing.T) {
	for status, outcome := range map[string]error{StatusStopped: BadInput, StatusComplete: nil} {
		dir := stoppedRun(t, 1)
		before := filesIn(t, dir)
		before[ManifestFile] = strings.Replace(before[ManifestFile], StatusStopped, status, 1)
		if status == StatusStopped {
			before[TrialsFile] += "torn,5"
		}
		putFiles(t, dir, before)
		runs, err := Find(dir)
		check(t, err)
		_, err = runs[0].Progress()
		check(t, err)
		w, err := Resume(dir)
		check(t, err)
		if err := w.End(outcome); !errors.Is(err, outcome) || !maps.Equal(filesIn(t, dir), before) {
			t.Errorf("a %s run has changed, or End gave %v", status, err)
		}
	}
}
