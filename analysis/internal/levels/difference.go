package levels

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/between"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/paired"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// A side is one pattern's trials at one level.
type side struct {
	member
	pattern, content string
	cards            []card
}

// A card is a side's figures on one card.
type card struct {
	summary.Row
	figures paired.Estimates
}

// newSide returns nil if the level lacks the pattern.
func newSide(pattern string, level []member, setting between.Setting) *side {
	level = slices.DeleteFunc(slices.Clone(level), func(m member) bool { return m.Patterns[pattern] == nil })
	if len(level) == 0 {
		return nil
	}
	s := &side{member: level[0], pattern: pattern, content: level[0].Patterns[pattern].Content}
	for _, groups := range lists.Partition(level, func(m member) string { return summary.Hardware(m.Setup) }) {
		c, term := card{Row: summary.Row{Setup: groups[0].Setup}}, groups[0].Term(setting)
		var means dataset.Means
		var runs [len(c.figures)][]stats.Run
		for _, g := range groups { // several, if the runs named different baselines
			series := g.Patterns[pattern]
			rounds := series.ByRound()
			c.N, c.Trials, c.Throttled = c.N+len(rounds), c.Trials+len(series.Trials), c.Throttled+series.Throttled
			for i := range means {
				means[i].Merge(series.Means[i])
			}
			for q := range runs {
				runs[q] = append(runs[q], paired.ByRun(g.Group, rounds, dataset.Quantity(q), term)...)
			}
		}
		means.Store(&c.Row)
		c.Runs = len(runs[dataset.Energy])
		for q := range runs {
			pooled := paired.Level(runs[q], term)
			if c.figures[q] = pooled.Estimate; dataset.Quantity(q) == dataset.Energy {
				c.BetweenRunSDPct = results.Some(100 * pooled.BetweenSD / pooled.Value)
			}
		}
		c.BetweenRunSource = paired.Source(c.Row, setting)
		s.cards = append(s.cards, c)
	}
	return s
}

// row gives the side's means, in which each card counts once.
func (s *side) row(reference string) summary.Row {
	r := s.cards[0].Row
	if len(s.cards) > 1 {
		r = summary.Row{Setup: s.Setup, N: len(s.cards)}
		r.GPUUUID = summary.AllCards
		var means dataset.Means
		for _, c := range s.cards {
			r.Trials, r.Throttled, r.Runs = r.Trials+c.Trials, r.Throttled+c.Throttled, r.Runs+c.Runs
			means.AddRow(&c.Row)
		}
		means.Store(&r)
	}
	r.Pattern, r.Conditions, r.Level, r.Reference = s.pattern, s.Conditions, s.level, reference
	return r
}

// difference gives b's row, with its differences from a.
func (c *comparer) difference(a, b *side) summary.Row {
	var shared [][2]card
	for _, own := range b.cards {
		same := func(c card) bool { return summary.Hardware(c.Setup) == summary.Hardware(own.Setup) }
		if i := slices.IndexFunc(a.cards, same); i >= 0 && own.GPUUUID != "" {
			shared = append(shared, [2]card{a.cards[i], own})
		}
	}
	c.noteConfounders(a, b, len(shared))
	compare := func(q dataset.Quantity, by func(a, b stats.Estimate) stats.Estimate) stats.Estimate {
		if shared == nil {
			return by(a.acrossCards(q), b.acrossCards(q))
		}
		return stats.MeanOf(lists.Map(shared,
			func(on [2]card) stats.Estimate { return by(on[0].figures[q], on[1].figures[q]) }))
	}
	row := b.row(c.reference)
	var found paired.Estimates
	for _, q := range []dataset.Quantity{dataset.Power, dataset.PJPerBit, dataset.PJPerFLOP} {
		found[q] = compare(q, minus)
	}
	found[dataset.Energy], found[dataset.Time] = compare(dataset.Energy, percentAbove),
		compare(dataset.Time, percentAbove)
	if c.factor == "workload" || a.launchesOtherWork(b) { // Then a repetition is not equal work.
		found[dataset.Energy], found[dataset.Time] = stats.Mean(nil), stats.Mean(nil)
		if q := unitOfWork(row); q == unitOfWork(a.cards[0].Row) {
			found[dataset.Energy] = compare(q, percentAbove)
		}
	}
	paired.SetDifferences(&row, found)
	return row
}

// launchesOtherWork reports that two versions of a user's kernel declare different work for a launch.
func (s *side) launchesOtherWork(other *side) bool {
	perLaunch := func(s *side) float64 {
		c := s.cards[0]
		return c.figures[dataset.Energy].Value / c.figures[unitOfWork(c.Row)].Value // NaN if it declares none
	}
	const rounding = 1e-3
	return s.Conditions.KernelSHA256 != "" && math.Abs(perLaunch(s)/perLaunch(other)-1) > rounding
}

// unitOfWork is energy per operation or per bit, by whichever the workload does more of.
func unitOfWork(r summary.Row) dataset.Quantity {
	if r.GFLOPS.Value > r.GBps.Value {
		return dataset.PJPerFLOP
	}
	return dataset.PJPerBit
}

// acrossCards estimates the mean over all cards of the model, of which the side's are a sample.
func (s *side) acrossCards(q dataset.Quantity) stats.Estimate {
	return stats.MeanOf(lists.Map(s.cards, func(c card) stats.Estimate {
		own := c.figures[q]
		return stats.Combine(1, own, stats.Estimate{SE: between.CardPct / 100 * own.Value, DF: between.CardDF})
	}))
}

func minus(a, b stats.Estimate) stats.Estimate {
	a.Value = -a.Value
	return stats.Combine(1, a, b)
}

// percentAbove adds the relative errors of both sides.
func percentAbove(a, b stats.Estimate) stats.Estimate {
	e := stats.Combine(100*b.Value/a.Value,
		stats.Estimate{SE: a.SE / a.Value, DF: a.DF}, stats.Estimate{SE: b.SE / b.Value, DF: b.DF})
	e.Value = stats.PercentAbove(b.Value, a.Value)
	return e
}

// noteConfounders says what else changed from a to b.
func (c *comparer) noteConfounders(a, b *side, sharedCards int) {
	both := fmt.Sprintf("%s and %s", a.level, b.level)
	switch {
	case a.GPUName != b.GPUName: // the factor, or named below
	case sharedCards == 0:
		c.doubt("confounded", fmt.Sprintf("%s ran on different cards, so the difference is confounded with the card; "+
			"its interval allows for cards that differ by %g%% (one standard deviation)", both, between.CardPct),
			"Run every level on the same cards")
	case sharedCards < max(len(a.cards), len(b.cards)):
		c.doubt("confounded", fmt.Sprintf("%s are compared on the %s that ran both, "+
			"while their means cover all of their cards",
			both, lists.Count(sharedCards, "card")), "Run the missing levels on the other cards too")
	}
	var changes []string
	for _, f := range c.conditions {
		if f.Value(a.Setup) != f.Value(b.Setup) {
			changes = append(changes, f.Words(a.Setup)+" against "+f.Words(b.Setup))
		}
	}
	if a.content != b.content && a.content != "" && b.content != "" {
		changes = append(changes, "the bytes or command behind "+a.pattern)
	}
	if changes != nil {
		c.doubt("confounded", both+" also differ in "+strings.Join(changes, ", "),
			"If that is not what you meant to compare, run them again with it alike")
	}
}
