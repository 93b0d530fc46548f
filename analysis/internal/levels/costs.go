package levels

import (
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/atlas"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/paired"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
)

// compareCosts sets the costs of one part at each level against those at the reference.
func (c *comparer) compareCosts(reference []member, levels [][]member, _ []summary.Facet) {
	for _, pattern := range lists.Distinct(lists.Map(reference, func(m member) string { return m.cost.Pattern })) {
		a, first := costSide(pattern, reference)
		var others []atlas.Cost
		for _, level := range levels {
			if b, cost := costSide(pattern, level); a != nil && b != nil {
				r := paired.Rows([]paired.Result{c.difference(a, b)}, "")[0]
				cost.Reference, cost.DiffPct, cost.CILowPct, cost.CIHighPct = c.reference, r.DiffPct, r.CILowPct, r.CIHighPct
				others, c.costRows = append(others, cost), append(c.costRows, r)
			}
		}
		if first.Reference = c.reference; others == nil {
			c.unmatched(reference[0].Workload + ", " + pattern)
		} else {
			c.costs = append(append(c.costs, first), others...)
		}
	}
}

// costSide takes a cost for the energy of equal work. It also returns the level's cost, or nil if that is unknown.
func costSide(pattern string, level []member) (*side, atlas.Cost) {
	level = slices.DeleteFunc(slices.Clone(level), func(m member) bool { return m.cost.Pattern != pattern || !m.cost.PJ.Known })
	if len(level) == 0 {
		return nil, atlas.Cost{}
	}
	s := &side{member: level[0], pattern: pattern}
	for _, m := range level {
		r := paired.Unknown(summary.Row{Setup: m.Setup, Pattern: pattern, Runs: m.cost.Runs})
		r.Means[dataset.Energy] = stats.Pooled{Estimate: atlas.Estimate(*m.cost)}
		s.cards = append(s.cards, card{Result: &r})
	}
	cost := atlas.OfCards(lists.Map(level, func(m member) atlas.Cost { return *m.cost }))
	cost.Level = s.level
	return s, cost
}
