package campaign

import "time"

// MaxTrials is the most trials that a plan may hold.
const MaxTrials = 1_000_000

const (
	maxFileBytes = 256 << 10
	// maxValues bounds each of a campaign's lists, once its ranges are expanded.
	maxValues = 1000
	// maxPatternBytes bounds the text that is expanded, and so the cost of expanding it.
	maxPatternBytes = 500
	maxKernels      = 100
	maxSizeBytes    = 1 << 40
	// minWindow leaves whole ticks of the usual 100 ms energy counter after the lead-in.
	minWindow       = 400 * time.Millisecond
	gatedWindow     = 600 * time.Millisecond
	maxWindow       = time.Hour
	minPrecisionPct = 0.001
	minTargetC      = 10
	maxTargetC      = 100
)
