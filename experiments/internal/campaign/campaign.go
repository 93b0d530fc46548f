// Package campaign reads what a user asks for, from a file, a built-in name and flags, and resolves
// it into a checked Campaign.
package campaign

import (
	"fmt"
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/weights"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
)

// A Campaign is a resolved request: ranges expanded, defaults filled in, every value checked.
type Campaign struct {
	Workloads []workload.Workload
	// Patterns holds the baseline too, but not the control.
	Patterns []pattern.Pattern
	// PatternsB are crossed with Patterns, as the second operand. Without any, that is of the first one's kind.
	PatternsB    []pattern.Pattern
	Baseline     string
	Control      bool
	Sizes        []uint64
	Temperatures []Temperature
	// Protocol is results.ProtocolSteady or results.ProtocolGated.
	Protocol string
	// Window is the measured length of a trial or, if the protocol is steady, may be AutoWindow or ShortWindow.
	Window time.Duration
	// Rounds is the number of rounds or, with a precision, the least number.
	Rounds int
	// PrecisionPct is the half-width, in percentage points, to which every difference is run; 0 for none.
	PrecisionPct float64
	// MaxTime ends one process's work on the campaign; 0 for never. It may change between resumptions.
	MaxTime time.Duration
	Seed    uint64
	Perf    bool
	// Label is the user's name for the condition under which it runs. It may be empty.
	Label string
	// InputDirs are the absolute folders from which the paths of its files start.
	InputDirs []string
	// Original is the run that it repeats, or nil.
	Original *Original

	// settings are what it was resolved from.
	settings settings
	// models are the patterns as linear takes them at the largest size, if it is among the workloads.
	models []weights.Model
}

// AutoWindow leaves the length of the windows to the protocol, and ShortWindow asks for the least that will do.
const (
	AutoWindow  time.Duration = 0
	ShortWindow time.Duration = -1
)

// WindowGiven reports whether Window is a length of time.
func (c *Campaign) WindowGiven() bool { return c.Window > 0 }

// WithRoundsFor returns the campaign with a round for each of so many shards, if it leaves its rounds to the defaults.
func (c *Campaign) WithRoundsFor(shards int) *Campaign {
	if shards <= c.Rounds || c.settings["rounds"].file != defaultsFile {
		return c
	}
	more := *c
	more.Rounds = min(shards, MaxTrials/(len(c.Workloads)*c.slots()*len(c.Sizes)*len(c.Temperatures)))
	return &more
}

// A Temperature is a setting of --temp.
type Temperature struct {
	Mode    TempMode
	TargetC int // for TempFixed
}

// A TempMode says how the target temperature is chosen.
type TempMode int

// The target is where the campaign's own load levels off, is given, or there is none. TempHeld is found as
// TempAuto is, and then held as TempFixed is.
const (
	TempAuto TempMode = iota
	TempFixed
	TempOff
	TempHeld
)

// String is the spelling in a campaign file: auto, held, off or, say, 50C.
func (t Temperature) String() string {
	switch t.Mode {
	case TempAuto:
		return "auto"
	case TempHeld:
		return "held"
	case TempOff:
		return "off"
	default:
		return fmt.Sprint(t.TargetC, "C")
	}
}

// Operands are the patterns of one trial. B is nil if the second operand is of the kind of A.
type Operands struct{ A, B pattern.Pattern }

// Operands crosses the two lists of patterns. The baseline is always there, as both operands.
func (c *Campaign) Operands() (all []Operands) {
	for _, a := range c.Patterns {
		alone := !slices.ContainsFunc(c.PatternsB, func(b pattern.Pattern) bool { return b.Name() == a.Name() })
		if c.PatternsB == nil || alone && a.Name() == c.Baseline {
			all = append(all, Operands{A: a})
		}
		for _, b := range c.PatternsB {
			if b.Name() == a.Name() {
				b = nil
			}
			all = append(all, Operands{a, b})
		}
	}
	return all
}

// slots is the number of trials in a round of one workload, size and temperature.
func (c *Campaign) slots() int {
	if c.Control {
		return len(c.Operands()) + 1
	}
	return len(c.Operands())
}

// Holds reports whether the setting asks for one temperature inside every trial.
func (t Temperature) Holds() bool { return t.Mode == TempFixed || t.Mode == TempHeld }
