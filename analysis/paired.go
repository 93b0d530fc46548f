package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/results"
)

// summarise compares each of the group's patterns with its baseline.
func (g *trialGroup) summarise() Group {
	out := Group{Setup: g.Setup, Baseline: g.baseline, Rounds: len(g.rounds), Cards: 1}
	baseline := g.patterns[g.baseline].byRound()
	for _, pattern := range sortPatterns(slices.Collect(maps.Keys(g.patterns)), g.baseline) {
		s := g.patterns[pattern]
		rounds := s.byRound()
		row := Row{Setup: g.Setup, Pattern: pattern, Baseline: g.baseline, N: len(rounds), Trials: len(s.trials), Throttled: s.throttled}
		s.means.store(&row)
		if pattern != g.baseline {
			row.setDifferences(pair(rounds, baseline))
		}
		out.Rows = append(out.Rows, row)
	}
	adjust(out.Rows)
	return out
}

// A roundMean is a pattern's cost per repetition in one round, where it normally has one trial.
type roundMean struct {
	round          int
	energyJ, timeS mean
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
	}
	return rounds
}

// differences holds one percentage for each round, or across cards for each card.
type differences struct{ energyPct, timePct []float64 }

func (d *differences) add(energyPct, timePct float64) {
	if results.Some(energyPct).Known {
		d.energyPct = append(d.energyPct, energyPct)
	}
	if results.Some(timePct).Known {
		d.timePct = append(d.timePct, timePct)
	}
}

// pair compares the rounds that both patterns have.
func pair(pattern, baseline []roundMean) differences {
	var d differences
	for _, p := range pattern {
		i, ok := slices.BinarySearchFunc(baseline, p.round, func(b roundMean, round int) int { return cmp.Compare(b.round, round) })
		if ok {
			b := baseline[i]
			d.add(percentAbove(p.energyJ.value(), b.energyJ.value()), percentAbove(p.timeS.value(), b.timeS.value()))
		}
	}
	return d
}

func percentAbove(x, reference float64) float64 { return 100 * (x/reference - 1) }

func (r *Row) setDifferences(d differences) {
	if len(d.energyPct) == 0 {
		return
	}
	energy := stats.Mean(d.energyPct)
	r.N = len(d.energyPct)
	r.DiffPct, r.CILowPct, r.CIHighPct = interval(energy)
	r.P, r.DetectablePct = results.Some(energy.P()), results.Some(energy.Detectable())
	r.TimeDiffPct, r.TimeCILowPct, r.TimeCIHighPct = interval(stats.Mean(d.timePct))
}

func interval(e stats.Estimate) (value, low, high results.Float) {
	half := e.HalfWidth()
	return results.Some(e.Value), results.Some(e.Value - half), results.Some(e.Value + half)
}

// halfWidthPct is NaN for a row without an interval.
func (r *Row) halfWidthPct() float64 { return math.Abs(r.CIHighPct.Float64() - r.DiffPct.Float64()) }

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
	numbers := map[groupKey]int{}
	var sets [][]Group
	for _, g := range groups {
		if g.GPUName == "" || g.GPUUUID == "" {
			continue
		}
		key := groupKey{g.Setup, g.Baseline}
		key.GPUUUID = AllCards
		n := number(numbers, key)
		if n == len(sets) {
			sets = append(sets, nil)
		}
		sets[n] = append(sets[n], g)
	}
	var pooled []Group
	for _, cards := range sets {
		if len(cards) > 1 {
			pooled = append(pooled, pool(cards))
		}
	}
	return pooled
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
		var d differences
		for _, r := range byPattern[pattern] {
			row.Trials += r.Trials
			row.Throttled += r.Throttled
			d.add(r.DiffPct.Float64(), r.TimeDiffPct.Float64())
			for i, column := range r.averaged() {
				means[i].add(column.Float64())
			}
		}
		means.store(&row)
		row.setDifferences(d)
		out.Rows = append(out.Rows, row)
	}
	adjust(out.Rows)
	return out
}
