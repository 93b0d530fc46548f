// Package dataset reads trials, sorts them into groups that can be compared, and pairs them within rounds.
package dataset

import (
	"cmp"
	"strconv"

	"github.com/flipwatt/flipwatt/analysis/internal/between"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// A Dataset is the trials of some runs, reduced as they are read to what the statistics need.
type Dataset struct {
	Groups    []*Group
	Simulated bool
	// Rows counts every row read; the other counts exclude the duplicates.
	Rows, Duplicates int
	LeftOut, Flagged map[string]int
	// Renamed lists the names that stood for different contents, and now end in a hash.
	Renamed []string
	// Unmeasured lists the work that ran and has no usable trial.
	Unmeasured []Work
	// Cards has what the rows show of each card, by UUID, including the rows that are in no group.
	Cards map[string]*Card
}

// A Work is a pattern under a workload, on whichever card.
type Work struct {
	Workload, Pattern string
	Bytes             results.Int
	// TooShort is set if none of its trials lasted long enough to be measured.
	TooShort bool
}

// A Card counts a card's rows, and those of them that show a fault.
type Card struct {
	Name, Host                     string
	Rows, Mismatched, SensorFaults int
}

// A Key is what the trials of a group share.
type Key struct {
	summary.Setup
	Baseline string
}

// A Group is the usable trials of one summary.Group.
type Group struct {
	Key
	Patterns map[string]*Series
	// Sorted has the same series in the order of SortPatterns.
	Sorted []*Series
	Rounds []Round
	Runs   []Run
	// ControlOf is the pattern that the control repeats.
	ControlOf string
	// driftPerS is the share by which power rose in a second, in each session that shows it.
	driftPerS map[int]float64
	// rounds numbers the group's rounds, and sessions the stretches of time that one process measured.
	rounds, sessions map[inRun]int
	runs             map[int]int
}

// A Run is what one run on one card gave to a group, in however many sessions.
type Run struct {
	// ID is the same in every group that the run has trials in.
	ID int
	// StartS and EndS are the Unix times at which its first and last rounds began, or NaN.
	StartS, EndS float64
	// PrecisionPct is the --precision of a complete run, or 0.
	PrecisionPct float64
	DurationS    stats.Sum
}

// A Round places a round in time. Its number is the one in the file, and Run an index of Group.Runs.
type Round struct{ Number, Run, Session, FirstOrder int }

// inRun is a number that means something only within its run.
type inRun struct{ run, number int }

// A Series is one pattern's trials in one group, in order of round.
type Series struct {
	Pattern string
	// Content is the hash of the bytes or the command behind the name, if it has one.
	Content   string
	Trials    []Trial
	Throttled int
	// Flags has those of all its trials.
	Flags    results.Flags
	Means    Means
	EndTempC stats.Sum
	// Bits follows Features, and stays empty unless a fit is wanted.
	Bits []stats.Sum
	// Pairs has the differences from the baseline, in the rounds that both have.
	Pairs []RoundValues
	// stopped is set if the series has no whole run. If it has, stopped ones are not in its Means.
	stopped bool
}

// A Trial is one usable row.
type Trial struct {
	Number, Order int
	Throttled     bool
	// These are the columns temp_mean_c, sm_true_mhz, sm_mhz and leakage_w_per_c, or NaN.
	TempMeanC, SMTrueMHz, SMMHz, WPerC float64
	RoundValues
}

// A Placed is a trial with its session, and with its pattern as an index of Group.Sorted.
type Placed struct {
	*Trial
	Pattern, Session int
}

// AllTrials lists the trials of all the group's patterns.
func (g *Group) AllTrials() []Placed {
	all := make([]Placed, 0, len(g.Rounds)*len(g.Sorted))
	for pattern, s := range g.Sorted {
		for i, t := range s.Trials {
			all = append(all, Placed{&s.Trials[i], pattern, g.Rounds[t.Round].Session})
		}
	}
	return all
}

// Term is the variation between runs that applies to the group.
func (g *Group) Term(setting between.Setting) between.Term {
	var trialS stats.Sum
	for _, r := range g.Runs {
		trialS.Merge(r.DurationS)
	}
	return between.For(g.Conditions.Protocol, trialS.Mean(), setting)
}

// SweepKey is what the groups of a sweep over temperature share.
func (g *Group) SweepKey() Key {
	key := g.Key
	key.TempSetting = ""
	return key
}

// TargetC is the temperature setting, if that is a number.
func (g *Group) TargetC() results.Float {
	targetC, err := strconv.ParseFloat(g.TempSetting, 64)
	if err != nil {
		return results.Float{}
	}
	return results.Some(targetC)
}

// DataOf is the pattern whose data a name stands for.
func (g *Group) DataOf(pattern string) string {
	if pattern == results.ControlPattern {
		return g.ControlOf
	}
	return pattern
}

// HasWorkloadsInOneRun reports a campaign with several workloads. The phases of a program are no such alternatives.
func (d *Dataset) HasWorkloadsInOneRun() bool {
	first := map[int]string{}
	for _, g := range d.Groups {
		for _, run := range g.Runs {
			if first[run.ID] = cmp.Or(first[run.ID], g.Workload); first[run.ID] != g.Workload && !summary.IsCommand(g.Setup) {
				return true
			}
		}
	}
	return false
}
