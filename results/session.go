package results

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// schedulerVariables identify a job under Slurm, PBS, LSF and Grid Engine.
var schedulerVariables = []string{
	"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_JOB_PARTITION", "SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID", "SLURM_RESTART_COUNT",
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

// DefaultDir names a new run directory, such as runs/20260102T150405Z-k3xq. The random ending keeps
// apart jobs that start in the same second, on whichever hosts.
func DefaultDir() string {
	return filepath.Join("runs", now().Format("20060102T150405Z")+"-"+randomText(4))
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

func randomText(n int) string { return strings.ToLower(rand.Text()[:n]) }
