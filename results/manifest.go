package results

import (
	"encoding/json"
	"time"
)

// FormatVersion is the version of the run directories that this release writes.
const FormatVersion = 3

// The values of Manifest.Status. A killed process leaves StatusRunning behind.
const (
	StatusRunning  = "running"
	StatusStopped  = "stopped"
	StatusFailed   = "failed"
	StatusComplete = "complete"
)

// A Manifest is manifest.json: what was asked for, and where and how it ran.
type Manifest struct {
	FormatVersion int `json:"format_version"`
	// MigratedFrom is the format in which the run was begun, if a resume has since raised it.
	MigratedFrom int    `json:"migrated_from,omitempty"`
	ToolVersion  string `json:"tool_version"`
	RunID        string `json:"run_id"`
	// Command is the verb that made the directory: run, measure, import, perf, dispatch, validate or bench.
	Command   string `json:"command"`
	Simulated bool   `json:"simulated"`
	Status    string `json:"status"`
	Error     string `json:"error,omitempty"`
	// Campaign is the resolved campaign, in the keys of a campaign file.
	Campaign json.RawMessage `json:"campaign,omitempty"`
	Seed     uint64          `json:"seed"`
	// Label is the user's name for the condition under which it ran.
	Label string `json:"label,omitempty"`
	// RepeatOf is the id of the run that this one repeats.
	RepeatOf string `json:"repeat_of,omitempty"`
	// InputDirs are the folders from which the relative paths of Inputs started.
	InputDirs []string `json:"input_dirs,omitempty"`
	// Shard is "i/n", or empty for a whole campaign.
	Shard string `json:"shard,omitempty"`
	// PlannedTrials is the size of this directory's share of the plan; with a precision, its least size.
	PlannedTrials int       `json:"planned_trials,omitempty"`
	Inputs        []Input   `json:"inputs,omitempty"`
	Sessions      []Session `json:"sessions"`
}

// An Input is a user's file that a run depended on.
type Input struct {
	Path   string `json:"path"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
	// Use says how the file was used, such as "tiled 4 times to 1.0 GiB".
	Use string `json:"use,omitempty"`
}

// A Session is one process's work on a run. Resuming adds one; Trial.Session is its index.
type Session struct {
	StartUTC    time.Time `json:"start_utc"`
	ToolVersion string    `json:"tool_version"`
	Host        string    `json:"host"`
	// Scheduler holds the job's identifiers from the environment, such as SLURM_JOB_ID.
	Scheduler map[string]string `json:"scheduler,omitempty"`
	Card      Card              `json:"card"`
	SelfTest  *SelfTest         `json:"sensor_self_test,omitempty"`
	// CuBLAS is the version of the library that did the session's matrix products, if it had any.
	CuBLAS string `json:"cublas,omitempty"`
	// FailedPolls counts the sensor reads that failed or returned 0.
	FailedPolls int `json:"failed_polls"`
	// Status is how the session ended: complete, stopped, failed or killed. It is empty until that is
	// known. Unlike the manifest's own Status and Error, no later session changes these.
	Status string `json:"status,omitempty"`
	Error  string `json:"error,omitempty"`
	// HoldableC is the range of die temperature in which trials were held, if some target lay outside it.
	HoldableC []float64 `json:"holdable_c,omitempty"`
	// Doubts are what the session found wrong with the sensors, beyond the flags of single trials.
	Doubts []Doubt `json:"doubts,omitempty"`
}

// A Doubt is a finding that bears on all of a session's trials, with what to do about it.
type Doubt struct {
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
}

// A Card identifies a GPU and records its settings. What the driver does not tell is left empty.
type Card struct {
	Name        string `json:"name"`
	UUID        string `json:"uuid"`
	Driver      string `json:"driver,omitempty"`
	VBIOS       string `json:"vbios,omitempty"`
	ECC         string `json:"ecc,omitempty"`
	PowerLimitW Float  `json:"power_limit_w"`
	MaxSMMHz    Float  `json:"max_sm_mhz"`
	MaxMemMHz   Float  `json:"max_mem_mhz"`
	MIG         bool   `json:"mig"`
}

// A SelfTest is what the sensors did under a steady load before the first trial.
type SelfTest struct {
	// Method is the energy_method that this card's trials use.
	Method      string `json:"method"`
	TickPeriodS Float  `json:"tick_period_s"`
	// CounterW and PowerW are the same load according to the energy counter and the power sensor.
	CounterW Float `json:"counter_w"`
	PowerW   Float `json:"power_w"`
	// ReadS is the median time that a read of the counter blocks.
	ReadS Float `json:"read_s"`
}
