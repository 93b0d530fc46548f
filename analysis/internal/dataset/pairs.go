package dataset

import (
	"cmp"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/results"
)

// A Quantity is one of the figures in which patterns are compared.
type Quantity int

// Energy and time are per repetition, or per unit if the trial counts them.
const (
	Energy Quantity = iota
	Time
	PJPerElement
	Power
	PJPerBit
	PJPerFLOP
	JPerUnit
	StartTemp
	// Midpoint is the time of the middle of the window, in seconds on the clock of its session.
	Midpoint
	// Quantities is their number.
	Quantities
)

// Reported is the number of quantities, from the first, that have intervals.
const Reported = StartTemp

// InPercent reports that the quantity's differences are in percent, and not in its own unit.
func (q Quantity) InPercent() bool { return q <= PJPerElement }

// Values has a number for each Quantity. What is unknown is NaN.
type Values [Quantities]float64

// ValuesOf returns a trial's figures. A program that was stopped did an unknown share of a repetition.
func ValuesOf(t *results.Trial) Values {
	reps := float64(t.Reps)
	if t.Units.Value > 0 {
		reps = t.Units.Value
	} else if t.Flags.Has(results.FlagStopped) {
		reps = math.NaN()
	}
	return Values{
		Energy: t.EnergyJ.Float64() / reps, Time: t.DurationS.Float64() / reps,
		PJPerElement: t.PJPerElement.Float64(), Power: t.PowerW.Float64(), PJPerBit: t.PJPerBit.Float64(),
		PJPerFLOP: t.PJPerFLOP.Float64(), JPerUnit: t.JPerUnit.Float64(), StartTemp: t.TempStartC.Float64(),
		Midpoint: (t.StartS.Float64() + t.EndS.Float64()) / 2,
	}
}

// Minus returns the differences from a baseline.
func (v Values) Minus(baseline Values) Values {
	for q := range Quantities {
		if q.InPercent() {
			v[q] = stats.PercentAbove(v[q], baseline[q])
		} else {
			v[q] -= baseline[q]
		}
	}
	return v
}

// A RoundValues is a pattern's figures in one round, or their differences from another's.
type RoundValues struct {
	// Round is an index of Group.Rounds.
	Round int
	Values
}

// ByRound returns the mean of the series in each round, where it normally has one trial. A nil series has none.
func (s *Series) ByRound() []RoundValues {
	if s == nil {
		return nil
	}
	slices.SortStableFunc(s.Trials, func(a, b Trial) int { return cmp.Compare(a.Round, b.Round) })
	rounds := make([]RoundValues, 0, len(s.Trials))
	var sums [Quantities]stats.Sum
	for i, t := range s.Trials {
		if i == 0 || t.Round != s.Trials[i-1].Round {
			rounds, sums = append(rounds, RoundValues{Round: t.Round}), [Quantities]stats.Sum{}
		}
		for q := range sums {
			sums[q].Add(t.Values[q])
			rounds[len(rounds)-1].Values[q] = sums[q].Mean()
		}
	}
	return rounds
}

// Pairs returns the differences in the rounds of the group that both patterns have.
func (g *Group) Pairs(pattern, baseline []RoundValues) []RoundValues {
	pairs := make([]RoundValues, 0, min(len(pattern), len(baseline)))
	compare := func(b RoundValues, round int) int { return cmp.Compare(b.Round, round) }
	for _, p := range pattern {
		if i, ok := slices.BinarySearchFunc(baseline, p.Round, compare); ok {
			pairs = append(pairs, RoundValues{p.Round, p.Minus(baseline[i].Values)})
		}
	}
	g.removeDrift(pairs, pattern)
	return pairs
}

// pair sorts the group's series, and pairs each with the baseline.
func (g *Group) pair() {
	g.rounds = nil
	baseline := g.Patterns[g.Baseline].ByRound()
	for _, pattern := range PatternsOf([]*Group{g}) {
		s := g.Patterns[pattern]
		g.Sorted, s.Trials = append(g.Sorted, s), slices.Clone(s.Trials) // without the room that append left
	}
	g.driftPerS = g.fitDrift()
	for _, s := range g.Sorted {
		if s.Pattern != g.Baseline {
			s.Pairs = g.Pairs(s.ByRound(), baseline)
		}
	}
}

// InRoundsOf returns a pattern's figures in the rounds that the group shares with another, numbered as there.
func (g *Group) InRoundsOf(other *Group, pattern string) (shared []RoundValues) {
	numbers := map[inRun]int{}
	for i, r := range other.Rounds {
		numbers[inRun{other.Runs[r.Run].ID, r.Number}] = i
	}
	for _, v := range g.Patterns[pattern].ByRound() {
		r := g.Rounds[v.Round]
		if i, ok := numbers[inRun{g.Runs[r.Run].ID, r.Number}]; ok {
			shared = append(shared, RoundValues{i, v.Values})
		}
	}
	slices.SortFunc(shared, func(a, b RoundValues) int { return cmp.Compare(a.Round, b.Round) })
	return shared
}
