package results

import (
	"slices"
	"strings"
)

// Flags is a set of words, stored in one cell with "|" between them.
type Flags []string

// The doubts that Trial.Flags records. A flagged trial keeps its row. Statistics leave out
// abandoned and mismatch rows, and rows without energy; they keep all others.
const (
	FlagThrottled    = "throttled"     // the card lowered its clocks; Trial.Throttle says why
	FlagOutsideBand  = "outside_band"  // the trial started more than 1 °C from the target
	FlagNotHeld      = "not_held"      // the die could not be held at the target inside the window
	FlagOtherProcess = "other_process" // another process used the card
	FlagSensorFault  = "sensor_fault"  // the counter fell, froze or disagreed with the power sensor
	FlagStalled      = "stalled"       // the card waited for work in the middle of the trial
	FlagMismatch     = "mismatch"      // verification found wrong words
	FlagUnverified   = "unverified"    // the workload's output cannot be checked
	FlagAbandoned    = "abandoned"     // the round was interrupted and run again
	FlagTooShort     = "too_short"     // a measured command or phase spanned too few sensor ticks
	FlagUnsettled    = "unsettled"     // the load had not become steady when the wait for that ended
	FlagStopped      = "stopped"       // a signal or --max-time ended the measured program

	FlagUncertainEdges = "uncertain_edges" // Trial.EdgeErrorJ is over a tenth of a phase's energy
	FlagLateMarks      = "late_marks"      // a phase's marks arrived in bursts, without times of their own
)

// Has reports whether flag is in the set.
func (f Flags) Has(flag string) bool { return slices.Contains(f, flag) }

// MarshalCSV returns the cell for f.
func (f Flags) MarshalCSV() (string, error) { return strings.Join(f, "|"), nil }

// The values of Trial.Protocol. An empty cell means ProtocolGated.
const (
	ProtocolGated       = "gated"       // each trial is a window of its own, which waits for the temperature
	ProtocolSteady      = "steady"      // each load runs until it is steady, and on through its window
	ProtocolInterleaved = "interleaved" // of format version 2: short trials without a gap, counted from a fixed lead-in
)

// The values of Trial.EnergyMethod that come from a sensor trace.
const (
	MethodTicks     = "ticks"           // whole counter ticks inside the window, after a lead-in
	MethodEnclosing = "ticks_enclosing" // whole counter ticks on both sides of it, less the parts outside
	MethodSamples   = "power_samples"   // a short window: the driver's own samples, after a lead-in
	MethodCounter   = "counter"         // a counter that moves between any two polls, over host time
	MethodInstant   = "power_instant"   // no usable counter: instant power, after a lead-in
	MethodAverage   = "power_average"   // no instant power either: the one-second average, after that second
)
