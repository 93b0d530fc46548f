package dataset

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/results"
)

// fitDrift gives each session one slope of power over time, common to all patterns. Only a steady run has one: it
// starts at once, and so goes on while the heat sink warms.
func (g *Group) fitDrift() map[int]float64 {
	if g.Conditions.Protocol != results.ProtocolSteady {
		return nil
	}
	slopes := map[int]float64{}
	for _, session := range lists.Partition(g.AllTrials(), func(p Placed) int { return p.Session }) {
		slopes[session[0].Session] = stats.Slope(
			lists.Map(session, func(p Placed) float64 { return p.Values[Midpoint] }),
			lists.Map(session, func(p Placed) float64 { return math.Log(p.Values[Power]) }),
			lists.Map(session, func(p Placed) int { return p.Pattern })).Value
	}
	return slopes
}

// balanced bounds the mean time from the baseline's trial to the pattern's, as a share of its standard deviation, at
// which the order of the rounds cancels a drift in their mean.
const balanced = 0.25

// removeDrift takes out of a pattern's differences the scatter that comes from its running now before and now after
// the baseline, and leaves their mean as it is. Where the order is not balanced the mean has a share of the drift,
// and so the scatter stays, to cover that.
func (g *Group) removeDrift(pairs, pattern []RoundValues) {
	if g.driftPerS == nil {
		return
	}
	var level Values // what a relative change of the pattern's power is worth in each difference
	for q := range Reported {
		if from := pattern; q != Time {
			if q.InPercent() {
				from, level[q] = pairs, 100
			}
			level[q] += stats.Mean(lists.Map(from, func(r RoundValues) float64 { return r.Values[q] })).Value
		}
	}
	sessionOf := func(i int) int { return g.Rounds[pairs[i].Round].Session }
	for _, session := range lists.Partition(lists.Indices(len(pairs)), sessionOf) {
		meanS, sdS := stat.MeanStdDev(lists.Map(session, func(i int) float64 { return pairs[i].Values[Midpoint] }), nil)
		if slope := g.driftPerS[sessionOf(session[0])]; math.Abs(meanS) <= balanced*sdS && !math.IsNaN(slope) {
			for _, i := range session {
				excess := slope * (pairs[i].Values[Midpoint] - meanS)
				for q := range level {
					pairs[i].Values[q] -= excess * level[q]
				}
			}
		}
	}
}
