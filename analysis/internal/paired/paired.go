// Package paired turns paired rounds into differences with intervals, on one card and across cards.
package paired

import (
	"maps"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// Summarise works out the rows of a group.
func Summarise(g *dataset.Group) summary.Group {
	out := summary.Group{Setup: g.Setup, Baseline: g.Baseline, Rounds: len(g.Rounds), Cards: 1}
	for _, s := range g.Sorted {
		row := summary.Row{Setup: g.Setup, Pattern: s.Pattern, Baseline: g.Baseline,
			N: s.Rounds, Trials: len(s.Trials), Throttled: s.Throttled}
		s.Means.Store(&row)
		setDifferences(&row, s.Pairs)
		out.Rows = append(out.Rows, row)
	}
	adjust(out.Rows)
	return out
}

// Energy estimates the difference in energy for equal work, in percent.
func Energy(pairs []dataset.Pair) stats.Estimate {
	return stats.Mean(lists.Map(pairs, func(p dataset.Pair) float64 { return p.EnergyPct }))
}

func setDifferences(r *summary.Row, pairs []dataset.Pair) {
	if len(pairs) == 0 {
		return
	}
	energy := Energy(pairs)
	r.N = len(pairs)
	r.DiffPct, r.CILowPct, r.CIHighPct = Interval(energy)
	r.P, r.DetectablePct = results.Some(energy.P()), results.Some(energy.Detectable())
	time := stats.Mean(lists.Map(pairs, func(p dataset.Pair) float64 { return p.TimePct }))
	r.TimeDiffPct, r.TimeCILowPct, r.TimeCIHighPct = Interval(time)
}

// Interval gives an estimate and its bounds as columns.
func Interval(e stats.Estimate) (value, low, high results.Float) {
	half := e.HalfWidth()
	return results.Some(e.Value), results.Some(e.Value - half), results.Some(e.Value + half)
}

// adjust treats the rows of a group as one family of tests.
func adjust(rows []summary.Row) {
	ps := make([]float64, len(rows))
	for i := range rows {
		ps[i] = rows[i].P.Float64()
	}
	for i, p := range stats.Holm(ps) {
		rows[i].PHolm = results.Some(p)
	}
}

// AcrossCards pools groups that differ only in the card, where at least two cards of a known model ran.
func AcrossCards(groups []summary.Group) []summary.Group {
	var pooled []summary.Group
	for _, cards := range lists.Partition(groups, func(g summary.Group) dataset.Key {
		g.GPUUUID = summary.AllCards
		return dataset.Key{Setup: g.Setup, Baseline: g.Baseline}
	}) {
		cards = slices.DeleteFunc(cards, func(g summary.Group) bool { return g.GPUName == "" || g.GPUUUID == "" })
		if cards = inCommon(cards); len(cards) > 1 {
			pooled = append(pooled, pool(cards))
		}
	}
	return pooled
}

// inCommon cuts cards down to the patterns that more than one of them ran, and leaves out a card
// whose differences all go that way. One card's result must not pass for the model's.
func inCommon(cards []summary.Group) (shared []summary.Group) {
	ran := map[string]int{}
	for _, card := range cards {
		for _, r := range card.Rows {
			ran[r.Pattern]++
		}
	}
	for _, card := range cards {
		all := len(card.Rows)
		card.Rows = slices.DeleteFunc(slices.Clone(card.Rows), func(r summary.Row) bool { return ran[r.Pattern] < 2 })
		compared := slices.ContainsFunc(card.Rows, func(r summary.Row) bool { return r.Pattern != card.Baseline })
		if compared || len(card.Rows) == all {
			shared = append(shared, card)
		}
	}
	return shared
}

func pool(cards []summary.Group) summary.Group {
	out := summary.Group{Setup: cards[0].Setup, Baseline: cards[0].Baseline, Cards: len(cards)}
	out.GPUUUID = summary.AllCards
	byPattern := map[string][]*summary.Row{}
	for _, card := range cards {
		out.Rounds += card.Rounds
		for i, r := range card.Rows {
			byPattern[r.Pattern] = append(byPattern[r.Pattern], &card.Rows[i])
		}
	}
	for _, pattern := range dataset.SortPatterns(slices.Collect(maps.Keys(byPattern)), out.Baseline) {
		row := summary.Row{Setup: out.Setup, Pattern: pattern, Baseline: out.Baseline, N: len(byPattern[pattern])}
		var means dataset.Means
		var pairs []dataset.Pair
		for _, r := range byPattern[pattern] {
			row.Trials += r.Trials
			row.Throttled += r.Throttled
			if r.DiffPct.Known {
				pairs = append(pairs, dataset.Pair{EnergyPct: r.DiffPct.Value, TimePct: r.TimeDiffPct.Float64()})
			}
			means.AddRow(r)
		}
		means.Store(&row)
		setDifferences(&row, pairs)
		out.Rows = append(out.Rows, row)
	}
	adjust(out.Rows)
	return out
}
