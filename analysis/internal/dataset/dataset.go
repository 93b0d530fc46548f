// Package dataset reads trials, sorts them into groups that can be compared, and pairs them within rounds.
package dataset

import (
	"cmp"
	"maps"
	"slices"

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
	// ControlOf is the pattern that the control repeats.
	ControlOf string
	// rounds numbers the group's rounds, and sessions the stretches of time that one process measured.
	rounds, sessions map[inRun]int
}

// A Round places a round in time. Its number is the one in the file.
type Round struct{ Number, Session, FirstOrder int }

// inRun is a number that means something only within its run.
type inRun struct{ run, number int }

// A Series is one pattern's trials in one group, in order of round.
type Series struct {
	Pattern   string
	Trials    []Trial
	Throttled int
	Means     Means
	EndTempC  stats.Sum
	// Bits follows Features, and stays empty unless a fit is wanted.
	Bits []stats.Sum
	// Rounds counts the rounds in which it ran, and Pairs has those shared with the baseline.
	Rounds int
	Pairs  []Pair
}

// A Trial has energy and time per repetition. Round is an index of Group.Rounds. What is unknown is NaN.
type Trial struct {
	Number, Round, Order  int
	EnergyJ, TimeS, TempC float64
}

// pair sorts the group's series, and pairs each with the baseline.
func (g *Group) pair() {
	baseline := g.Patterns[g.Baseline].ByRound()
	for _, pattern := range SortPatterns(slices.Collect(maps.Keys(g.Patterns)), g.Baseline) {
		s := g.Patterns[pattern]
		rounds := s.ByRound()
		g.Sorted, s.Rounds = append(g.Sorted, s), len(rounds)
		if pattern != g.Baseline {
			s.Pairs = Pairs(rounds, baseline)
		}
	}
}

// A RoundMean is a pattern's cost per repetition in one round, where it normally has one trial.
type RoundMean struct {
	round                 int
	energyJ, timeS, tempC stats.Sum
}

// ByRound returns the series in order of round. A nil series has no rounds.
func (s *Series) ByRound() []RoundMean {
	if s == nil {
		return nil
	}
	slices.SortStableFunc(s.Trials, func(a, b Trial) int { return cmp.Compare(a.Round, b.Round) })
	rounds := make([]RoundMean, 0, len(s.Trials))
	for i, t := range s.Trials {
		if i == 0 || t.Round != s.Trials[i-1].Round {
			rounds = append(rounds, RoundMean{round: t.Round})
		}
		last := &rounds[len(rounds)-1]
		last.energyJ.Add(t.EnergyJ)
		last.timeS.Add(t.TimeS)
		last.tempC.Add(t.TempC)
	}
	return rounds
}

// A Pair is how a pattern differed from the baseline in one round or, across cards, on one card.
type Pair struct {
	Round                       int
	EnergyPct, TimePct, WarmerC float64
}

// Pairs compares the rounds that both patterns have.
func Pairs(pattern, baseline []RoundMean) []Pair {
	var pairs []Pair
	compare := func(b RoundMean, round int) int { return cmp.Compare(b.round, round) }
	for _, p := range pattern {
		if i, ok := slices.BinarySearchFunc(baseline, p.round, compare); ok {
			b := baseline[i]
			pairs = append(pairs, Pair{
				Round:     p.round,
				EnergyPct: stats.PercentAbove(p.energyJ.Mean(), b.energyJ.Mean()),
				TimePct:   stats.PercentAbove(p.timeS.Mean(), b.timeS.Mean()),
				WarmerC:   p.tempC.Mean() - b.tempC.Mean(),
			})
		}
	}
	return pairs
}

// DataOf is the pattern whose data a name stands for.
func (g *Group) DataOf(pattern string) string {
	if pattern == results.ControlPattern {
		return g.ControlOf
	}
	return pattern
}
