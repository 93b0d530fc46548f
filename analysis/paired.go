package analysis

import (
	"cmp"
	"maps"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/results"
)

// summarise pairs each of the group's patterns with its baseline and works out their rows.
func (g *trialGroup) summarise() Group {
	out := Group{Setup: g.Setup, Baseline: g.baseline, Rounds: len(g.rounds), Cards: 1}
	baseline := g.patterns[g.baseline].byRound()
	for _, pattern := range sortPatterns(slices.Collect(maps.Keys(g.patterns)), g.baseline) {
		s := g.patterns[pattern]
		g.sorted = append(g.sorted, s)
		rounds := s.byRound()
		if pattern != g.baseline {
			s.pairs = pairUp(rounds, baseline)
		}
		row := Row{Setup: g.Setup, Pattern: pattern, Baseline: g.baseline, N: len(rounds), Trials: len(s.trials), Throttled: s.throttled}
		s.means.store(&row)
		row.setDifferences(s.pairs)
		out.Rows = append(out.Rows, row)
	}
	adjust(out.Rows)
	return out
}

// A roundMean is a pattern's cost per repetition in one round, where it normally has one trial.
type roundMean struct {
	round                 int
	energyJ, timeS, tempC mean
}

// byRound returns the series in order of round. A nil series has no rounds.
func (s *series) byRound() []roundMean {
	if s == nil {
		return nil
	}
	slices.SortStableFunc(s.trials, func(a, b observation) int { return cmp.Compare(a.round, b.round) })
	rounds := make([]roundMean, 0, len(s.trials))
	for i, t := range s.trials {
		if i == 0 || t.round != s.trials[i-1].round {
			rounds = append(rounds, roundMean{round: t.round})
		}
		last := &rounds[len(rounds)-1]
		last.energyJ.add(t.energyJ)
		last.timeS.add(t.timeS)
		last.tempC.add(t.tempC)
	}
	return rounds
}

// A pair is how a pattern differed from the baseline in one round or, across cards, on one card.
type pair struct {
	round                       int
	energyPct, timePct, warmerC float64
}

// pairUp compares the rounds that both patterns have.
func pairUp(pattern, baseline []roundMean) []pair {
	var pairs []pair
	for _, p := range pattern {
		i, ok := slices.BinarySearchFunc(baseline, p.round, func(b roundMean, round int) int { return cmp.Compare(b.round, round) })
		if ok {
			b := baseline[i]
			pairs = append(pairs, pair{
				round:     p.round,
				energyPct: percentAbove(p.energyJ.value(), b.energyJ.value()),
				timePct:   percentAbove(p.timeS.value(), b.timeS.value()),
				warmerC:   p.tempC.value() - b.tempC.value(),
			})
		}
	}
	return pairs
}

func percentAbove(x, reference float64) float64 { return 100 * (x/reference - 1) }

func (r *Row) setDifferences(pairs []pair) {
	if len(pairs) == 0 {
		return
	}
	energy := stats.Mean(collect(pairs, func(p pair) float64 { return p.energyPct }))
	r.N = len(pairs)
	r.DiffPct, r.CILowPct, r.CIHighPct = interval(energy)
	r.P, r.DetectablePct = results.Some(energy.P()), results.Some(energy.Detectable())
	r.TimeDiffPct, r.TimeCILowPct, r.TimeCIHighPct = interval(stats.Mean(known(collect(pairs, func(p pair) float64 { return p.timePct }))))
}

func interval(e stats.Estimate) (value, low, high results.Float) {
	half := e.HalfWidth()
	return results.Some(e.Value), results.Some(e.Value - half), results.Some(e.Value + half)
}

// adjust treats the rows of a group as one family of tests.
func adjust(rows []Row) {
	ps := make([]float64, len(rows))
	for i := range rows {
		ps[i] = rows[i].P.Float64()
	}
	for i, p := range stats.Holm(ps) {
		rows[i].PHolm = results.Some(p)
	}
}

// acrossCards pools groups that differ only in the card, where at least two cards of a known model ran.
func acrossCards(groups []Group) []Group {
	var pooled []Group
	for _, cards := range partition(groups, func(g Group) groupKey {
		g.GPUUUID = AllCards
		return groupKey{g.Setup, g.Baseline}
	}) {
		cards = slices.DeleteFunc(cards, func(g Group) bool { return g.GPUName == "" || g.GPUUUID == "" })
		if cards = inCommon(cards); len(cards) > 1 {
			pooled = append(pooled, pool(cards))
		}
	}
	return pooled
}

// inCommon cuts cards down to the patterns that more than one of them ran, and leaves out a card
// whose differences all go that way. One card's result must not pass for the model's.
func inCommon(cards []Group) (shared []Group) {
	ran := map[string]int{}
	for _, card := range cards {
		for _, r := range card.Rows {
			ran[r.Pattern]++
		}
	}
	for _, card := range cards {
		all := len(card.Rows)
		card.Rows = slices.DeleteFunc(slices.Clone(card.Rows), func(r Row) bool { return ran[r.Pattern] < 2 })
		if len(card.Rows) == all || slices.ContainsFunc(card.Rows, func(r Row) bool { return r.Pattern != card.Baseline }) {
			shared = append(shared, card)
		}
	}
	return shared
}

func pool(cards []Group) Group {
	out := Group{Setup: cards[0].Setup, Baseline: cards[0].Baseline, Cards: len(cards)}
	out.GPUUUID = AllCards
	byPattern := map[string][]*Row{}
	for _, card := range cards {
		out.Rounds += card.Rounds
		for i, r := range card.Rows {
			byPattern[r.Pattern] = append(byPattern[r.Pattern], &card.Rows[i])
		}
	}
	for _, pattern := range sortPatterns(slices.Collect(maps.Keys(byPattern)), out.Baseline) {
		row := Row{Setup: out.Setup, Pattern: pattern, Baseline: out.Baseline, N: len(byPattern[pattern])}
		var means columnMeans
		var pairs []pair
		for _, r := range byPattern[pattern] {
			row.Trials += r.Trials
			row.Throttled += r.Throttled
			if r.DiffPct.Known {
				pairs = append(pairs, pair{energyPct: r.DiffPct.Value, timePct: r.TimeDiffPct.Float64()})
			}
			for i, column := range r.averaged() {
				means[i].add(column.Float64())
			}
		}
		means.store(&row)
		row.setDifferences(pairs)
		out.Rows = append(out.Rows, row)
	}
	adjust(out.Rows)
	return out
}
