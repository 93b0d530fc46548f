package results

import (
	"errors"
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
