package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The values of Progress.State beyond those of Manifest.Status.
const (
	StateKilled  = "killed"  // the manifest says running, but no process holds the directory
	StateUnknown = "unknown" // there is no manifest, or the file system cannot tell who holds the directory
)

// Progress is how far one run has come.
type Progress struct {
	Dir       string `csv:"dir" json:"dir"`
	RunID     string `csv:"run_id" json:"run_id"`
	Command   string `csv:"command" json:"command"`
	Shard     string `csv:"shard" json:"shard"`
	Simulated bool   `csv:"simulated" json:"simulated"`
	State     string `csv:"state" json:"state"`
	// Done counts the rows that are not abandoned, and Flagged those of them that have a flag.
	Done      int `csv:"done" json:"done"`
	Planned   Int `csv:"planned" json:"planned"`
	Flagged   int `csv:"flagged" json:"flagged"`
	Abandoned int `csv:"abandoned" json:"abandoned"`
	// LeftS is the time that the rest of the plan takes at the pace so far, without another warm-up.
	LeftS        Float  `csv:"left_s" json:"left_s"`
	LastTrialUTC string `csv:"last_trial_utc" json:"last_trial_utc"`
	// Error is why the run failed or, if it has been run again since, what failed before.
	Error string `csv:"error" json:"error"`
}

// Progress reads how far the run has come. It may be running, and is not disturbed.
func (r Run) Progress() (Progress, error) {
	p := Progress{Dir: r.Dir, State: StateUnknown}
	if r.Manifest != nil {
		if err := p.readState(); err != nil {
			return p, err
		}
	}
	p.Error = cmp.Or(p.Error, strings.Join(r.Failures, "; "))
	if r.TrialsPath == "" {
		return p, nil
	}
	var pace pace
	mismatched := 0
	err := ScanTrials(r.TrialsPath, func(t Trial) error {
		pace.add(t)
		p.RunID, p.Simulated, p.LastTrialUTC = cmp.Or(p.RunID, t.RunID), p.Simulated || t.Simulated, t.StartUTC
		if t.Flags.Has(FlagMismatch) {
			mismatched++
		}
		if t.Flags.Has(FlagAbandoned) {
			p.Abandoned++
			return nil
		}
		if p.Done++; len(t.Flags) > 0 {
			p.Flagged++
		}
		return nil
	})
	if mismatched > 0 && p.Error == "" { // in format version 1 only the rows outlast a rerun
		p.Error = fmt.Sprintf("verification failed in %d of the trials in %s", mismatched, r.Dir)
	}
	switch left := p.Planned.Float64() - float64(p.Done); {
	case p.State == StatusComplete:
		p.LeftS = Some(0.0)
	case left > 0:
		p.LeftS = Some(left * pace.seconds / float64(pace.steps))
	}
	return p, err
}

// readState looks at the lock on both sides of the manifest, so that a run that ends or resumes
// meanwhile is not taken for killed.
func (p *Progress) readState() error {
	before, lockErr := busy(p.Dir)
	m, err := ReadManifest(p.Dir)
	if err != nil {
		return err
	}
	after, _ := busy(p.Dir)
	p.RunID, p.Command, p.Shard, p.Simulated, p.Error = m.RunID, m.Command, m.Shard, m.Simulated, m.Error
	p.Planned = Int{Value: int64(m.PlannedTrials), Known: m.PlannedTrials > 0}
	switch {
	case m.Status == StatusComplete:
		p.State = StatusComplete
	case after || before && m.Status == StatusRunning:
		p.State, p.Error = StatusRunning, ""
	case slices.Contains([]string{StatusStopped, StatusFailed}, m.Status):
		p.State = m.Status
	case lockErr == nil:
		p.State = StateKilled
	}
	return nil
}

// pace sums the time from each trial's start to the next, which takes in the filling and cooling
// between them but not the wait between two sessions.
type pace struct {
	seconds     float64
	steps       int
	lastStartS  Float
	lastSession int
}

func (p *pace) add(t Trial) {
	if step := t.StartS.Float64() - p.lastStartS.Float64(); step > 0 && t.Session == p.lastSession {
		p.seconds += step
		p.steps++
	}
	p.lastStartS, p.lastSession = t.StartS, t.Session
}
