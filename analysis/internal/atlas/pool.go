package atlas

import (
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/between"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/paired"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// Pooling is the part of a Cost that comes from setting runs, cards and levels beside each other.
type Pooling struct {
	// BetweenRunSDPJ is the standard deviation of the cost between runs that its interval includes.
	BetweenRunSDPJ results.Float `csv:"between_run_sd_pj" json:"between_run_sd_pj"`
	Cards          int           `csv:"cards" json:"cards"`
	// Level and Reference are set where levels of a factor are compared. DiffPct is the cost's difference from that
	// at the reference, and the next two bound it.
	Level     string        `csv:"level" json:"level"`
	Reference string        `csv:"reference" json:"reference"`
	DiffPct   results.Float `csv:"diff_pct" json:"diff_pct"`
	CILowPct  results.Float `csv:"ci_low_pct" json:"ci_low_pct"`
	CIHighPct results.Float `csv:"ci_high_pct" json:"ci_high_pct"`

	estimate stats.Estimate
}

// poolRuns sets the cost from the slope of each run.
func (c *Cost) poolRuns(slopes []stats.Estimate, runs []dataset.Run, term between.Term) {
	pooled := paired.Difference(paired.InTime(stats.Independent(slopes), runs, term), term.Watts, 0, term)
	c.set(pooled.Estimate)
	c.BetweenRunSDPJ, c.Cards = results.Some(pooled.BetweenSD), 1
}

func (c *Cost) set(e stats.Estimate) {
	c.estimate = e
	c.PJ, c.PJLow, c.PJHigh = paired.Interval(e)
}

// Estimate is that behind a known cost and its interval.
func Estimate(c Cost) stats.Estimate { return c.estimate }

// AcrossCards pools the costs that differ only in which card of one model ran them. Faulty cards stay out.
func AcrossCards(costs []Cost, faulty map[string]bool) (pooled []Cost) {
	type key struct {
		summary.Setup
		pattern string
	}
	costs = slices.DeleteFunc(slices.Clone(costs),
		func(c Cost) bool { return !c.PJ.Known || c.GPUName == "" || c.GPUUUID == "" || faulty[c.GPUUUID] })
	for _, cards := range lists.Partition(costs, func(c Cost) key { c.GPUUUID = ""; return key{c.Setup, c.Pattern} }) {
		if len(cards) > 1 {
			pooled = append(pooled, OfCards(cards))
		}
	}
	return pooled
}

// OfCards is the mean of one cost on some cards, each of which counts once. That of one card is the card's own.
func OfCards(cards []Cost) Cost {
	all := cards[0]
	if len(cards) == 1 {
		return all
	}
	all.GPUUUID, all.Pooling = summary.AllCards, Pooling{Cards: len(cards)}
	all.set(paired.OverCards(cards, Estimate).Estimate)
	mean := func(of func(Cost) results.Float) results.Float {
		return results.Some(stats.Mean(lists.Map(lists.Map(cards, of), results.Float.Float64)).Value)
	}
	all.BaseW = mean(func(c Cost) results.Float { return c.BaseW })
	all.TempMeanC = mean(func(c Cost) results.Float { return c.TempMeanC })
	for _, c := range cards[1:] {
		all.Trials, all.Throttled, all.Runs = all.Trials+c.Trials, all.Throttled+c.Throttled, all.Runs+c.Runs
		all.RateLow.Value, all.RateHigh.Value = min(all.RateLow.Value, c.RateLow.Value), max(all.RateHigh.Value, c.RateHigh.Value)
		all.TempSpanC.Value = max(all.TempSpanC.Value, c.TempSpanC.Value)
	}
	return all
}

// Overview has the costs across cards, and those of the cards that none of them stands for.
func Overview(cards, across []Cost) []Cost {
	return append(slices.Clone(across), slices.DeleteFunc(slices.Clone(cards), func(c Cost) bool {
		c.GPUUUID = summary.AllCards
		return slices.ContainsFunc(across, func(all Cost) bool { return all.Setup == c.Setup && all.Pattern == c.Pattern })
	})...)
}
