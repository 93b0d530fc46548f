package results

// MarksFile holds the marks of measured programs.
const MarksFile = "marks.csv"

// The workloads of a measured program's rows: the program itself, and a phase with its name after the prefix.
const (
	CommandWorkload = "command"
	PhasePrefix     = "phase:"
)

// The values of Mark.Event.
const (
	MarkBegin = "begin"
	MarkEnd   = "end"
	MarkStop  = "stop" // the command was stopped or failed
	MarkBad   = "bad"  // a line that was no mark may have been meant as one of this phase's
)

// The values of Mark.Timing.
const (
	TimingOwn     = "own"     // the line carried its time
	TimingArrival = "arrival" // it was timed when it arrived
	TimingBurst   = "burst"   // the same, but it came out of a buffer with others, and so may be late
)

// A Mark is one row of marks.csv: a command or one of its phases begins or ends, on the clock of samples.csv.
// Rows are in order of arrival, and each run of a command starts with its own MarkBegin.
type Mark struct {
	Round    int     `csv:"round"`
	Pattern  string  `csv:"pattern"`
	Workload string  `csv:"workload"`
	Event    string  `csv:"event"`
	AtS      float64 `csv:"at_s"`
	Count    Float   `csv:"count"`
	Timing   string  `csv:"timing"`
}

// ScanMarks is ScanTrials for a marks.csv, which needs all its columns.
func ScanMarks(path string, fn func(Mark) error) error {
	return scanFile(path, each("round", "pattern", "workload", "event", "at_s", "count", "timing"), fn)
}

// AppendMarks adds rows to marks.csv. The next AppendTrial waits for them to reach the disk.
func (w *Writer) AppendMarks(marks []Mark) error {
	if len(marks) == 0 {
		return nil
	}
	return w.store(func() error { return w.marks.append(marks) })
}
