package results

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestEndRecordsTheOutcome(t *testing.T) {
	for _, c := range []struct {
		begin           bool
		outcome         error
		status, message string
	}{
		{true, nil, StatusComplete, ""},
		{true, Stopped.Errorf("time is up"), StatusStopped, ""},
		{true, errors.New("the card is gone"), StatusFailed, "the card is gone"},
		{false, nil, StatusComplete, ""},
		{false, BadInput.Errorf("another campaign"), StatusRunning, ""},
	} {
		dir := writeRun(t, 1)
		w, err := Resume(dir)
		check(t, err)
		if c.begin {
			check(t, w.Begin(NewSession("test", Card{})))
		}
		if err := w.End(c.outcome); !errors.Is(err, c.outcome) {
			t.Errorf("%+v: End gave %v", c, err)
		}
		m, err := ReadManifest(dir)
		check(t, err)
		inUse, _ := busy(dir)
		if inUse || m.Status != c.status || m.Error != c.message || (len(m.Sessions) == 1) != c.begin {
			t.Errorf("%+v: in use: %v, manifest %+v", c, inUse, m)
		}
	}
}

func TestRerunKeepsEachSessionsOutcome(t *testing.T) {
	dir := stoppedRun(t, 1)
	// Format version 1 has a failure in the manifest's own status alone.
	failed := strings.Replace(filesIn(t, dir)[ManifestFile], `"stopped"`, `"failed", "error": "first"`, 1)
	putFiles(t, dir, map[string]string{ManifestFile: failed})
	for _, end := range []func(*Writer) error{
		(*Writer).Close,
		func(w *Writer) error { return w.Finish(Stopped) },
		func(w *Writer) error { return w.Finish(errors.New("second")) },
	} {
		w, err := Resume(dir)
		check(t, err)
		check(t, w.Begin(Session{}))
		check(t, end(w))
	}
	if runs, err := Find(dir); err != nil || len(runs[0].Failures) != 1 {
		t.Fatalf("while the second failure is the run's own: %+v, %v", runs, err)
	}
	w, err := Resume(dir)
	check(t, err)
	check(t, w.End(nil)) // it finds nothing left to do

	runs, err := Find(dir)
	check(t, err)
	var got []string
	for _, s := range runs[0].Manifest.Sessions {
		got = append(got, s.Status+" "+s.Error)
	}
	if want := []string{"failed first", "killed ", "stopped ", "failed second"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	p, err := runs[0].Progress()
	if err != nil || !strings.Contains(p.Error, "0 failed: first") || !strings.Contains(p.Error, "3 failed: second") {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestProgressTellsOfAnAbandonedMismatch(t *testing.T) {
	dir := writeRun(t, 1)
	w, err := Resume(dir)
	check(t, err)
	row := sampleTrial(1)
	row.Flags = Flags{FlagMismatch, FlagAbandoned}
	check(t, w.End(w.AppendTrial(row)))
	runs, err := Find(dir)
	check(t, err)
	if p, err := runs[0].Progress(); err != nil || !strings.Contains(p.Error, "verification failed in 1 of") {
		t.Errorf("got %+v, %v", p, err)
	}
}
