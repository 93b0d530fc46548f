// Package paired turns paired rounds into differences with intervals, on one card and across cards.
package paired

import (
	"math"

	"github.com/flipwatt/flipwatt/analysis/internal/between"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// Estimates has an estimate for each dataset.Quantity that has columns.
type Estimates [dataset.PJPerFLOP + 1]stats.Estimate

// A result is a row with the estimates behind its intervals.
type result struct {
	summary.Row
	differences Estimates
	wPerC       stats.Estimate
}

// A card is the results of one group.
type card struct {
	*dataset.Group
	term    between.Term
	results []result
}

// Summarise works out the rows of each group, and those across cards.
func Summarise(groups []*dataset.Group, setting between.Setting) (each, acrossCards []summary.Group) {
	cards := lists.Map(groups, func(g *dataset.Group) card { return newCard(g, setting) })
	setTemperatureSlopes(cards)
	each = lists.Map(cards, func(c card) summary.Group {
		return finish(summary.Group{Setup: c.Setup, Baseline: c.Baseline, Rounds: len(c.Rounds), Cards: 1}, c.results)
	})
	return each, poolCards(cards)
}

// leastMeasuredRuns is the fewest runs whose scatter has as much weight as the assumed term.
const leastMeasuredRuns = stats.AssumedWeight + 1

func newCard(g *dataset.Group, setting between.Setting) card {
	c := card{Group: g, term: g.Term(setting)}
	var found scatters
	for _, s := range g.Sorted {
		rounds := s.ByRound()
		r := result{Row: summary.Row{Pattern: s.Pattern, N: len(rounds), Trials: len(s.Trials), Throttled: s.Throttled}}
		s.Means.Store(&r.Row)
		level := ByRun(g, rounds, dataset.Energy, c.term)
		if r.Runs = len(level); r.Runs >= leastMeasuredRuns {
			pooled := Level(level, c.term)
			found.levelSquares.Add(stats.Square(100 * pooled.BetweenSD / pooled.Value))
		}
		c.compare(&r, s, &found)
		r.BetweenRunSource = Source(r.Row, setting)
		c.results = append(c.results, r)
	}
	for i := range c.results {
		if r := &c.results[i]; r.BetweenRunSource == summary.Measured {
			r.BetweenRuns = between.Format(found.term(c.term))
		}
	}
	return c
}

// compare sets a pattern's differences from the baseline, and notes how they scatter between runs.
func (c card) compare(r *result, s *dataset.Series, found *scatters) {
	runsOf := func(q dataset.Quantity) []stats.Run { return ByRun(c.Group, s.Pairs, q, c.term) }
	inUnits := func(q dataset.Quantity, own results.Float) (stats.Pooled, float64) {
		runs := runsOf(q)
		baseline := own.Float64() - overallMean(runs)
		return stats.Pool(runs, c.term.Watts.SD(overallMean(runs), baseline), c.term.DF), baseline
	}
	runs := runsOf(dataset.Energy)
	energy := Percent(runs, c.term)
	power, baselineW := inUnits(dataset.Power, r.PowerW)
	perBit, _ := inUnits(dataset.PJPerBit, r.PJPerBit)
	perFLOP, _ := inUnits(dataset.PJPerFLOP, r.PJPerFLOP)
	duration := stats.Pool(runsOf(dataset.Time), 0, c.term.DF) // The card's levels leave its speed alone.
	r.differences = Estimates{dataset.Energy: energy.Estimate, dataset.Time: duration.Estimate,
		dataset.Power: power.Estimate, dataset.PJPerBit: perBit.Estimate, dataset.PJPerFLOP: perFLOP.Estimate}
	r.wPerC = stats.Mean(nil)
	if len(s.Pairs) > 0 {
		r.N, r.Runs = len(s.Pairs), len(runs)
	}
	_, r.WithinCILowPct, r.WithinCIHighPct = Interval(energy.Within)
	if r.BetweenRunSDPct = results.Some(energy.BetweenSD); len(runs) >= leastMeasuredRuns {
		found.runs = max(found.runs, len(runs))
		found.percent = append(found.percent,
			between.Scatter{Difference: energy.Value, Baseline: 100, SD: energy.BetweenSD})
		found.watts = append(found.watts,
			between.Scatter{Difference: power.Value, Baseline: baselineW, SD: power.BetweenSD})
	}
}

// Source says where a row's variation between runs mostly comes from.
func Source(r summary.Row, setting between.Setting) string {
	switch {
	case !r.BetweenRunSDPct.Known:
		return ""
	case r.Runs >= leastMeasuredRuns:
		return summary.Measured
	case setting.String() != "":
		return summary.Given
	}
	return summary.Assumed
}

// scatters is how a group's figures varied between its runs.
type scatters struct {
	percent, watts []between.Scatter
	levelSquares   stats.Sum
	runs           int
}

// term is the assumed term with what was measured in its place.
func (s scatters) term(t between.Term) between.Term {
	t.Percent, t.Watts = t.Percent.Refit(s.percent), t.Watts.Refit(s.watts)
	t.LevelPct, t.DF = math.Sqrt(s.levelSquares.Mean()), float64(s.runs-1+stats.AssumedWeight)
	return t
}

// finish gives a group its rows.
func finish(g summary.Group, all []result) summary.Group {
	for _, r := range all {
		r.Setup, r.Conditions, r.Baseline = g.Setup, g.Conditions, g.Baseline
		SetDifferences(&r.Row, r.differences)
		r.WPerC, r.WPerCLow, r.WPerCHigh = Interval(r.wPerC)
		g.Rows = append(g.Rows, r.Row)
	}
	Adjust(g.Rows)
	return g
}

// SetDifferences writes an estimate of each quantity into its columns.
func SetDifferences(r *summary.Row, of Estimates) {
	energy := of[dataset.Energy]
	r.DiffPct, r.CILowPct, r.CIHighPct = Interval(energy)
	r.P, r.DetectablePct = results.Some(energy.P()), results.Some(energy.Detectable())
	r.TimeDiffPct, r.TimeCILowPct, r.TimeCIHighPct = Interval(of[dataset.Time])
	r.DiffW, r.DiffWLow, r.DiffWHigh = Interval(of[dataset.Power])
	r.DiffPJPerBit, r.DiffPJPerBitLow, r.DiffPJPerBitHigh = Interval(of[dataset.PJPerBit])
	r.DiffPJPerFLOP, r.DiffPJPerFLOPLow, r.DiffPJPerFLOPHigh = Interval(of[dataset.PJPerFLOP])
}

// Interval gives an estimate and its bounds as columns.
func Interval(e stats.Estimate) (value, low, high results.Float) {
	half := e.HalfWidth()
	return results.Some(e.Value), results.Some(e.Value - half), results.Some(e.Value + half)
}

// Adjust treats rows as one family of tests.
func Adjust(rows []summary.Row) {
	for i, p := range stats.Holm(lists.Map(rows, func(r summary.Row) float64 { return r.P.Float64() })) {
		rows[i].PHolm = results.Some(p)
	}
}
