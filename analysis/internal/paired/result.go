package paired

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/between"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// Estimates has an estimate for each dataset.Quantity that is reported.
type Estimates [dataset.Reported]stats.Pooled

// A Result is a row with the estimates behind its intervals.
type Result struct {
	summary.Row
	Means, Differences Estimates
	wPerC              stats.Estimate
}

// A target is the columns of an estimate: its value, and the low and high ends of its interval.
type target [3]*results.Float

// targets says where the mean and the difference of each quantity go, if they have columns.
func targets(r *summary.Row) [dataset.Reported]struct{ mean, difference target } {
	return [...]struct{ mean, difference target }{
		dataset.Energy: {difference: target{&r.DiffPct, &r.CILowPct, &r.CIHighPct}},
		dataset.Time:   {difference: target{&r.TimeDiffPct, &r.TimeCILowPct, &r.TimeCIHighPct}},
		dataset.PJPerElement: {target{&r.PJPerElement, &r.PJPerElementLow, &r.PJPerElementHigh},
			target{&r.DiffPerElementPct, &r.DiffPerElementLowPct, &r.DiffPerElementHighPct}},
		dataset.Power: {target{&r.PowerW, &r.PowerWLow, &r.PowerWHigh}, target{&r.DiffW, &r.DiffWLow, &r.DiffWHigh}},
		dataset.PJPerBit: {target{&r.PJPerBit, &r.PJPerBitLow, &r.PJPerBitHigh},
			target{&r.DiffPJPerBit, &r.DiffPJPerBitLow, &r.DiffPJPerBitHigh}},
		dataset.PJPerFLOP: {target{&r.PJPerFLOP, &r.PJPerFLOPLow, &r.PJPerFLOPHigh},
			target{&r.DiffPJPerFLOP, &r.DiffPJPerFLOPLow, &r.DiffPJPerFLOPHigh}},
		dataset.JPerUnit: {mean: target{&r.JPerUnit, &r.JPerUnitLow, &r.JPerUnitHigh}},
	}
}

func (t target) set(e stats.Estimate) {
	if t[0] != nil {
		*t[0], *t[1], *t[2] = Interval(e)
	}
}

// Interval gives an estimate and its bounds as columns.
func Interval(e stats.Estimate) (value, low, high results.Float) {
	half := e.HalfWidth()
	return results.Some(e.Value), results.Some(e.Value - half), results.Some(e.Value + half)
}

// Unknown is the result of a row that has no estimate yet.
func Unknown(row summary.Row) Result {
	none := stats.Pool(nil, stats.Prior{})
	all := Estimates(slices.Repeat([]stats.Pooled{none}, int(dataset.Reported)))
	return Result{row, all, all, none.Estimate}
}

// OnCard gives a pattern's means on one card, without differences. It takes several groups if the card's runs named
// different baselines.
func OnCard(pattern string, term between.Term, groups ...*dataset.Group) Result {
	r := Unknown(summary.Row{Setup: groups[0].Setup, Pattern: pattern})
	means := dataset.NewMeans()
	var runs [dataset.Reported][]stats.Unit
	for _, g := range groups {
		series := g.Patterns[pattern]
		rounds := series.ByRound()
		r.N, r.Trials, r.Throttled = r.N+len(rounds), r.Trials+len(series.Trials), r.Throttled+series.Throttled
		means.Merge(series.Means)
		r.addFlags(strings.Join(series.Flags, "|"))
		for q := range dataset.Reported {
			runs[q] = append(runs[q], ByRun(g, rounds, q, term)...)
		}
	}
	means.Store(&r.Row)
	for q := range runs {
		r.Means[q] = level(runs[q], term)
	}
	r.Runs = max(len(runs[dataset.Energy]), len(runs[dataset.Power]))
	r.EffectiveRuns = results.Some(r.Means[dataset.Energy].EffectiveN)
	return r
}

func (r *Result) addFlags(cell string) {
	all := strings.FieldsFuncSeq(r.Flags+"|"+cell, func(c rune) bool { return c == '|' })
	r.Flags = strings.Join(slices.Compact(slices.Sorted(all)), "|")
}

// Compare sets the differences from those in some rounds of a group.
func (r *Result) Compare(g *dataset.Group, pairs []dataset.RoundValues, term between.Term) {
	var energyRuns int
	for q := range dataset.Reported {
		runs := ByRun(g, pairs, q, term)
		if q == dataset.Energy {
			energyRuns = len(runs)
		}
		switch {
		case q == dataset.Time: // The card's levels leave its speed alone.
			r.Differences[q] = Difference(runs, between.Spread{}, 100, term)
		case q.InPercent():
			r.Differences[q] = Percent(runs, term)
		default:
			r.Differences[q] = Difference(runs, term.Watts, r.Means[q].Value-meanOf(runs), term)
		}
	}
	if energyRuns > 0 {
		energy := r.Differences[dataset.Energy]
		r.N, r.Runs, r.EffectiveRuns = len(pairs), energyRuns, results.Some(energy.EffectiveN)
		_, r.WithinCILowPct, r.WithinCIHighPct = Interval(energy.Within)
		r.BetweenRunSDPct = results.Some(energy.BetweenSD)
	}
}

// OverCards pools one estimate of each card. Nothing is assumed of how cards differ, so one card gives no interval.
func OverCards[T any](cards []T, estimate func(T) stats.Estimate) stats.Pooled {
	return stats.Pool(stats.Independent(lists.Map(cards, estimate)), stats.Prior{})
}

// AcrossCards estimates one pattern's result for the model, of which the cards are a sample.
func AcrossCards(cards []*Result) Result {
	out := Result{Row: summary.Row{Setup: cards[0].Setup, Pattern: cards[0].Pattern}}
	out.GPUUUID = summary.AllCards
	means := dataset.NewMeans()
	for _, r := range cards {
		out.Trials, out.Throttled, out.Runs = out.Trials+r.Trials, out.Throttled+r.Throttled, out.Runs+r.Runs
		if !math.IsNaN(r.Differences[dataset.Energy].Value) {
			out.N++
		}
		means.AddRow(&r.Row)
		out.addFlags(r.Flags)
	}
	out.N = cmp.Or(out.N, len(cards))
	means.Store(&out.Row)
	for q := range dataset.Reported {
		out.Means[q] = OverCards(cards, func(r *Result) stats.Estimate { return r.Means[q].Estimate })
		out.Differences[q] = OverCards(cards, func(r *Result) stats.Estimate { return r.Differences[q].Estimate })
	}
	out.wPerC = OverCards(cards, func(r *Result) stats.Estimate { return r.wPerC }).Estimate
	return out
}

// Rows writes the results' estimates into their columns. The rows are one family of tests. The baseline is empty
// where they compare levels, and so each pattern with itself.
func Rows(all []Result, baseline string) []summary.Row {
	rows := lists.Map(all, func(r Result) summary.Row { return r.Row })
	perElement := summary.ElementSizesDiffer(rows) &&
		slices.ContainsFunc(rows, func(r summary.Row) bool { return r.Pattern == baseline && summary.IsTyped(r) })
	adjusted := stats.Holm(lists.Map(all, func(r Result) float64 { return r.Differences[dataset.Energy].P() }))
	for i, from := range all {
		r, energy := &rows[i], from.Differences[dataset.Energy]
		for q, to := range targets(r) {
			to.mean.set(from.Means[q].Estimate)
			to.difference.set(from.Differences[q].Estimate)
		}
		target{&r.WPerC, &r.WPerCLow, &r.WPerCHigh}.set(from.wPerC)
		r.P, r.PHolm = results.Some(energy.P()), results.Some(adjusted[i])
		r.DetectablePct, r.Conditions, r.Baseline = results.Some(energy.Detectable()), r.Setup.Conditions, baseline
		if r.Lead.PerElement = perElement && summary.IsTyped(*r); r.Lead.PerElement {
			energy = from.Differences[dataset.PJPerElement]
		}
		target{&r.Lead.Pct, &r.Lead.LowPct, &r.Lead.HighPct}.set(energy.Estimate)
		r.Lead.SE, r.Lead.DF = results.Some(energy.SE).Value, energy.DF
		r.Lead.RoundsShare = min(1, results.Some(stats.Square(energy.Within.SE/energy.SE)).Value)
	}
	return rows
}
