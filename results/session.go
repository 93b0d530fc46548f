package results

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// schedulerVariables identify a job under Slurm, PBS, LSF and Grid Engine.
var schedulerVariables = []string{
	"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_JOB_PARTITION",
	"SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID", "SLURM_RESTART_COUNT",
	"PBS_JOBID", "PBS_ARRAY_INDEX", "LSB_JOBID", "LSB_JOBINDEX", "JOB_ID", "SGE_TASK_ID",
}

// NewManifest returns the manifest of a run that starts now, with a fresh run id.
func NewManifest(command, toolVersion string) Manifest {
	return Manifest{
		FormatVersion: FormatVersion,
		ToolVersion:   toolVersion,
		RunID:         "r" + randomText(12), // the letter keeps spreadsheets from taking it for a number
		Command:       command,
		Status:        StatusRunning,
		Sessions:      []Session{},
	}
}

// NewSession describes this process: the time, the host and the scheduler's job.
func NewSession(toolVersion string, card Card) Session {
	host, _ := os.Hostname() // unknown is empty
	s := Session{StartUTC: now(), ToolVersion: toolVersion, Host: host, Card: card}
	for _, name := range schedulerVariables {
		if value := os.Getenv(name); value != "" {
			if s.Scheduler == nil {
				s.Scheduler = map[string]string{}
			}
			s.Scheduler[name] = value
		}
	}
	return s
}

// Begin adds this process's session to the manifest, and stores the run as running.
func (w *Writer) Begin(s Session) error {
	m := &w.Manifest
	s.Status, s.Error = "", ""
	m.Status, m.Error, m.Sessions, w.began = StatusRunning, "", append(m.Sessions, s), true
	return w.SaveManifest()
}

// End stores the run as complete if err is nil, as stopped if it is Stopped, and else as failed. It
// closes w and returns the first error, since later ones mostly follow from it.
//
// Without a Begin the directory is left as it was, unless err is nil and a kill hid its completion.
func (w *Writer) End(err error) error { return cmp.Or(err, w.Finish(err)) }

// Finish is End for an outcome that the caller has reported already: it returns only its own errors.
func (w *Writer) Finish(outcome error) error {
	m := &w.Manifest
	switch {
	case !w.began && (outcome != nil || m.Status == StatusComplete):
		return w.Close()
	case outcome == nil:
		m.Status, m.Error = StatusComplete, ""
	case errors.Is(outcome, Stopped):
		m.Status = StatusStopped
	default:
		m.Status, m.Error = StatusFailed, outcome.Error()
	}
	if w.began {
		m.closeLastSession()
	}
	return cmp.Or(w.SaveManifest(), w.Close())
}

// closeLastSession notes the run's status in its last session, where it outlasts the next one. Only
// a killed session, or one of format version 1, has not done so itself.
func (m *Manifest) closeLastSession() {
	if n := len(m.Sessions); n > 0 && m.Sessions[n-1].Status == "" {
		s := &m.Sessions[n-1]
		if s.Status, s.Error = m.Status, m.Error; s.Status == StatusRunning {
			s.Status = StateKilled
		}
	}
}

func (m *Manifest) earlierFailures(dir string) (failures []string) {
	for i, s := range m.Sessions {
		if isCurrent := i == len(m.Sessions)-1 && m.Status == StatusFailed; s.Status == StatusFailed && !isCurrent {
			failures = append(failures, fmt.Sprintf("%s was run again after session %d failed: %s", dir, i, s.Error))
		}
	}
	return failures
}

// DefaultDir names a new run directory, such as runs/20260102T150405Z-k3xq. The random ending keeps
// apart jobs that start in the same second, on whichever hosts.
func DefaultDir() string {
	return filepath.Join("runs", now().Format("20060102T150405Z")+"-"+randomText(4))
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

func randomText(n int) string { return strings.ToLower(rand.Text()[:n]) }
