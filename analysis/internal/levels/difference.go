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

// A card is a side's means on one card, with the groups that they come from.
type card struct {
	*paired.Result
	groups []*dataset.Group
}

// newSide returns nil if the level lacks the pattern.
func newSide(pattern string, level []member, setting between.Setting) *side {
	level = slices.DeleteFunc(slices.Clone(level), func(m member) bool { return m.Patterns[pattern] == nil })
	if len(level) == 0 {
		return nil
	}
	s := &side{member: level[0], pattern: pattern, content: level[0].Patterns[pattern].Content}
	for _, members := range lists.Partition(level, func(m member) string { return summary.Hardware(m.Setup) }) {
		groups := lists.Map(members, func(m member) *dataset.Group { return m.Group })
		r := paired.OnCard(pattern, groups[0].Term(setting), groups...)
		r.BetweenRunSDPct = results.Some(100 * r.Means[dataset.Energy].BetweenSD / r.Means[dataset.Energy].Value)
		r.BetweenRunSource = paired.Source(r.Row, setting)
		s.cards = append(s.cards, card{&r, groups})
	}
	return s
}

// means gives the side's means, in which each card counts once.
func (s *side) means(reference string) paired.Result {
	r := *s.cards[0].Result
	if len(s.cards) > 1 {
		r = paired.AcrossCards(lists.Map(s.cards, func(c card) *paired.Result { return c.Result }))
	}
	r.Level, r.Reference = s.level, reference
	return r
}

// difference gives b's means, with its differences from a.
func (c *comparer) difference(a, b *side) paired.Result {
	work := c.equalWork(a, b)
	var onCards []*paired.Result
	for _, own := range b.cards {
		same := func(c card) bool { return summary.Hardware(c.Setup) == summary.Hardware(own.Setup) }
		if i := slices.IndexFunc(a.cards, same); i >= 0 && own.GPUUUID != "" {
			onCards = append(onCards, c.onOneCard(a.cards[i], own, work))
		}
	}
	c.noteConfounders(a, b, len(onCards))
	r := b.means(c.reference)
	switch {
	case len(onCards) == 1 && len(b.cards) == 1:
		onCards[0].Level, onCards[0].Reference = r.Level, r.Reference
		return *onCards[0]
	case len(onCards) == 1:
		r.Differences = onCards[0].Differences
	case len(onCards) > 1:
		r.Differences = paired.AcrossCards(onCards).Differences
	default:
		ofModel := func(s *side) paired.Estimates {
			return paired.AcrossCards(lists.Map(s.cards, func(c card) *paired.Result { return c.Result })).Means
		}
		r.Differences, r.Lead.OtherCards = unpaired(ofModel(a), ofModel(b), work), true
	}
	return r
}

// onOneCard pairs the trials if both sides ran in the same rounds, as the workloads of a campaign do.
func (c *comparer) onOneCard(a, b card, work dataset.Quantity) *paired.Result {
	r := *b.Result
	if c.factor == "workload" && b.groups != nil {
		g := b.groups[0]
		equal := func(round dataset.RoundValues) dataset.RoundValues {
			forEqualWork(round.Values[:], work, math.NaN())
			return round
		}
		pairs := g.Pairs(lists.Map(g.Patterns[b.Pattern].ByRound(), equal), lists.Map(a.groups[0].InRoundsOf(g, a.Pattern), equal))
		if 2*len(pairs) > max(a.N, b.N) {
			r.Compare(g, pairs, g.Term(c.setting))
			r.BetweenRunSource = paired.Source(r.Row, c.setting)
			return &r
		}
	}
	r.Differences = unpaired(a.Means, c.allowForWarmth(a, b), work)
	return &r
}

// noEqualWork is the measure of two workloads of which one moves data and one computes.
const noEqualWork = dataset.Quantities

// equalWork is the quantity that gives both sides' energy for equal work.
func (c *comparer) equalWork(a, b *side) dataset.Quantity {
	work := unitOfWork(b.cards[0].Row)
	switch {
	case c.factor != "workload" && !a.launchesOtherWork(b):
		return dataset.Energy
	case work != unitOfWork(a.cards[0].Row):
		return noEqualWork
	}
	return work
}

// forEqualWork puts another quantity in the place of the energy of a repetition, whose time then means nothing.
func forEqualWork[T any](values []T, work dataset.Quantity, unknown T) {
	if work == noEqualWork {
		values[dataset.Energy], values[dataset.Time] = unknown, unknown
	} else if work != dataset.Energy {
		values[dataset.Energy], values[dataset.Time] = values[work], unknown
	}
}

// unpaired gives the differences of b's means from a's, whose errors are independent.
func unpaired(a, b paired.Estimates, work dataset.Quantity) (differences paired.Estimates) {
	unknown := stats.Pool(nil, stats.Prior{})
	forEqualWork(a[:], work, unknown)
	forEqualWork(b[:], work, unknown)
	for q := range dataset.Reported {
		minus := stats.Minus
		if q.InPercent() {
			minus = stats.PercentDifference
		}
		differences[q] = stats.Pooled{Estimate: minus(a[q].Estimate, b[q].Estimate), Within: minus(a[q].Within, b[q].Within)}
	}
	return differences
}

// launchesOtherWork reports that two versions of a user's kernel declare different work for a launch.
func (s *side) launchesOtherWork(other *side) bool {
	perLaunch := func(s *side) float64 {
		c := s.cards[0]
		return c.Means[dataset.Energy].Value / c.Means[unitOfWork(c.Row)].Value
	}
	const rounding = 1e-3
	return s.Conditions.KernelSHA256 != "" && math.Abs(perLaunch(s)/perLaunch(other)-1) > rounding
}

// unitOfWork is energy per operation or per bit, by whichever the workload does more of. A workload that counts its
// own units, or declares no work, has the energy of a unit or a launch.
func unitOfWork(r summary.Row) dataset.Quantity {
	switch {
	case r.JPerUnit.Known || !r.PJPerBit.Known && !r.PJPerFLOP.Known:
		return dataset.Energy
	case r.GFLOPS.Value > r.GBps.Value:
		return dataset.PJPerFLOP
	}
	return dataset.PJPerBit
}

// noteConfounders says what else changed from a to b.
func (c *comparer) noteConfounders(a, b *side, sharedCards int) {
	both := fmt.Sprintf("%s and %s", a.level, b.level)
	switch {
	case a.GPUUUID == "" || b.GPUUUID == "":
		c.doubt("confounded", both+" do not both record their card, so the difference has no interval",
			"Measure both with flipwatt, on the same card")
	case sharedCards == 0 && min(len(a.cards), len(b.cards)) == 1:
		c.doubt("confounded", both+" ran on different cards, and one card does not show how cards differ, so the "+
			"difference has no interval", "Run both on the same card, or each on several cards")
	case sharedCards == 0 && (a.GPUName != b.GPUName || c.factor == "host"): // They cannot share a card.
	case sharedCards == 0:
		c.doubt("confounded", both+" ran on different cards, so the interval includes how those differ",
			"For a narrower one, run every level on the same cards")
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
