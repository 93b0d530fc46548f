package atlas

import (
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/between"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// A point is one trial. Its rate is in 10¹² bits or operations a second.
type point struct {
	rate, powerW float64
	run          dataset.Run
	round        int
}

// cost takes the trials to the temperature atC, if their runs measured the leakage.
func cost(setup summary.Setup, pattern string, shares []share, atC float64, term between.Term) Cost {
	c := Cost{Setup: setup, Conditions: setup.Conditions, Part: setup.Workload, Pattern: pattern, Per: PerOp}
	var points []point
	var rates, tempsC []float64
	var wPerC stats.Sum
	for _, g := range shares {
		s := g.Patterns[pattern]
		if s == nil {
			continue
		}
		var rate stats.Sum
		for _, t := range s.Trials {
			pj := t.Values[dataset.PJPerFLOP]
			if math.IsNaN(pj) {
				pj, c.Per = t.Values[dataset.PJPerBit], PerBit
			}
			round, powerW := g.Rounds[t.Round], t.Values[dataset.Power]
			if t.Throttled || g.isSlow(t) {
				c.Throttled++
			} else if pj > 0 && powerW > 0 {
				p := point{powerW / pj * dearer(c.Part, t), powerW, g.Runs[round.Run], round.Number}
				if leakW := t.WPerC * (t.TempMeanC - atC); !math.IsNaN(leakW) {
					p.powerW -= leakW
					wPerC.Add(t.WPerC)
				}
				points = append(points, p)
				rate.Add(powerW / pj)
			}
		}
		rates, tempsC = append(rates, rate.Mean()), append(tempsC, s.MeanTempC().Mean())
	}
	if rates = lists.Finite(rates); len(rates) > 0 {
		c.RateLow, c.RateHigh = results.Some(slices.Min(rates)), results.Some(slices.Max(rates))
	}
	if tempsC = lists.Finite(tempsC); len(tempsC) > 0 {
		c.TempMeanC = results.Some(stats.Mean(tempsC).Value)
		c.TempSpanC = results.Some(slices.Max(tempsC) - slices.Min(tempsC))
	}
	if wPerC.N > 0 && wPerC.N == len(points) {
		c.TempMeanC, c.WPerC = results.Some(atC), results.Some(wPerC.Mean())
	}
	c.Rates = countRates(rates)
	c.fit(points, term)
	return c
}

// fit gives each run its own slope and each round its own offset, so that slow drift does not count.
func (c *Cost) fit(points []point, term between.Term) {
	var slopes []stats.Estimate
	var runs []dataset.Run
	var meanRate, meanW stats.Sum
	for _, run := range lists.Partition(points, func(p point) int { return p.run.ID }) {
		rates, rounds := lists.Map(run, func(p point) float64 { return p.rate }), map[int]int{}
		trend := stats.Slope(rates, lists.Map(run, func(p point) float64 { return p.powerW }),
			lists.Map(run, func(p point) int { return lists.Number(rounds, p.round) }))
		if countRates(rates) < leastRates || math.IsNaN(trend.Value) {
			continue
		}
		if trend.DF < 2 {
			trend.SE, trend.DF = assumedError(run), int(term.DF)
		}
		slopes, runs, c.Trials = append(slopes, trend.Estimate), append(runs, run[0].run), c.Trials+len(run)
		for _, p := range run {
			meanRate.Add(p.rate)
			meanW.Add(p.powerW)
		}
	}
	if c.Runs = len(slopes); c.Runs == 0 {
		return
	}
	c.poolRuns(slopes, runs, term)
	c.BaseW = results.Some(meanW.Mean() - c.PJ.Value*meanRate.Mean())
}

// assumedError is the standard error of a slope through one round. Its three points show how the line bends, which is
// the same in every run, and not how trials scatter. On H100s they do so by about floorW and share of their power.
func assumedError(run []point) float64 {
	const floorW, share = 0.3, 0.0015
	mean := stats.Mean(lists.Map(run, func(p point) float64 { return p.rate })).Value
	var squares, variance float64
	for _, p := range run {
		squares += stats.Square(p.rate - mean)
		variance += stats.Square((p.rate - mean) * math.Hypot(floorW, share*p.powerW))
	}
	return math.Sqrt(variance) / squares
}
