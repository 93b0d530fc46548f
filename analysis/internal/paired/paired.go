// Package paired turns paired rounds into differences with intervals, on one card and across cards.
package paired

import (
	"math"

	"github.com/flipwatt/flipwatt/analysis/internal/between"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
)

// A card is the results of one group.
type card struct {
	*dataset.Group
	term    between.Term
	results []Result
}

// Cards are the results of each group on its own card.
type Cards []card

// Summarise works out the results of each group.
func Summarise(groups []*dataset.Group, setting between.Setting) Cards {
	cards := lists.Map(groups, func(g *dataset.Group) card { return newCard(g, setting) })
	setTemperatureSlopes(cards)
	return cards
}

// Each gives the rows of each group.
func (cards Cards) Each() []summary.Group {
	return lists.Map(cards, func(c card) summary.Group {
		return summary.Group{Setup: c.Setup, Baseline: c.Baseline, Rounds: len(c.Rounds), Cards: 1, Rows: Rows(c.results, c.Baseline)}
	})
}

// measures reports that a row has enough runs, far enough apart, to say more than the assumed term does.
func measures(r summary.Row) bool {
	return r.Runs > stats.PriorWeight && r.EffectiveRuns.Value >= stats.PriorWeight
}

func newCard(g *dataset.Group, setting between.Setting) card {
	c := card{Group: g, term: g.Term(setting)}
	for _, s := range g.Sorted {
		r := OnCard(s.Pattern, c.term, g)
		r.Compare(g, s.Pairs, c.term)
		r.BetweenRunSource = Source(r.Row, setting)
		c.results = append(c.results, r)
	}
	for i := range c.results {
		if r := &c.results[i]; r.BetweenRunSource == summary.Measured {
			r.BetweenRuns = between.Format(c.measuredTerm())
		}
	}
	return c
}

// Source says where a row's variation between runs mostly comes from.
func Source(r summary.Row, setting between.Setting) string {
	switch {
	case !r.BetweenRunSDPct.Known:
		return ""
	case measures(r):
		return summary.Measured
	case setting.String() != "":
		return summary.Given
	}
	return summary.Assumed
}

// measuredTerm is the assumed term with what the card's runs show in its place.
func (c card) measuredTerm() between.Term {
	var percent, watts []between.Scatter
	var levelSquares stats.Sum
	var runs float64
	for _, r := range c.results {
		if !measures(r.Row) {
			continue
		}
		level, energy, power := r.Means[dataset.Energy], r.Differences[dataset.Energy], r.Differences[dataset.Power]
		if levelSquares.Add(stats.Square(100 * level.BetweenSD / level.Value)); r.BetweenRunSDPct.Known {
			runs = max(runs, energy.EffectiveN)
			percent = append(percent, between.Scatter{Difference: energy.Value, Baseline: 100, SD: energy.BetweenSD})
			watts = append(watts,
				between.Scatter{Difference: power.Value, Baseline: r.PowerW.Value - power.Value, SD: power.BetweenSD})
		}
	}
	t := c.term
	t.Percent, t.Watts = t.Percent.Refit(percent), t.Watts.Refit(watts)
	t.LevelPct, t.DF = math.Sqrt(levelSquares.Mean()), runs-1+stats.PriorWeight
	return t
}
