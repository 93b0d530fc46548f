// Package fit models power from the bit statistics of the data.
package fit

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
)

const (
	// signedFeature may lower the power: a bus can be terminated so that zeros cost more than ones.
	// A toggle can only cost.
	signedFeature = "ones_fraction"
	// ridge shares a cost evenly among features that the patterns cannot tell apart. It is fixed, so
	// nothing is tuned on a held-out pattern, and too small to shrink a cost that the data determine.
	ridge = 1e-3
	// twinDistance is how close two patterns' statistics are if they are the same data under two names,
	// such as random and density:0.5.
	twinDistance  = 0.002
	leastPatterns = 6
)

// A point is one pattern's mean power and bit statistics over all the runs.
type point struct {
	pattern string
	powerW  float64
	bits    []float64
}

// Power models each card, workload and size, and says why where it cannot.
func Power(d *dataset.Dataset) (fits []summary.Fit, warnings []summary.Warning) {
	setupOf := func(g *dataset.Group) summary.Setup { return summary.ForFit(g.Setup) }
	for _, groups := range lists.Partition(d.Groups, setupOf) {
		setup := setupOf(groups[0])
		warn := func(remedy, format string, args ...any) {
			message := setup.String() + ": " + fmt.Sprintf(format, args...)
			warnings = append(warnings, summary.Warning{Kind: "fit", Message: message, Remedy: remedy})
		}
		points, names, lacking := usable(meanPoints(groups))
		const record = "Only flipwatt run records them, for workloads that read a pattern"
		if len(points) == 0 || len(names) == 0 {
			warn(record, "no fit, since the trials have no bit statistics")
			continue
		}
		if lacking != nil {
			warn(record, "the fit leaves out %s, for lack of bit statistics or power", lists.Abridge(lacking))
		}
		if n := distinct(points); n < leastPatterns {
			warn("Add sweeps of the same size on the same card, "+
				"such as the campaigns density, toggle, block-period and dtypes",
				"too few patterns for a fit: it needs %d with different bit statistics and has %d", leastPatterns, n)
			continue
		}
		fits = append(fits, fitPoints(setup, points, names))
	}
	return fits, warnings
}

// meanPoints merges the groups' series by pattern. A control counts as the pattern that it repeats.
func meanPoints(groups []*dataset.Group) []point {
	byPattern := map[string][]*dataset.Series{}
	for _, g := range groups {
		for _, s := range g.Sorted {
			pattern := g.DataOf(s.Pattern)
			byPattern[pattern] = append(byPattern[pattern], s)
		}
	}
	patterns := dataset.SortPatterns(slices.Collect(maps.Keys(byPattern)), groups[0].Baseline)
	return lists.Map(patterns, func(pattern string) point {
		var power stats.Sum
		bits := make([]stats.Sum, len(dataset.Features))
		for _, s := range byPattern[pattern] {
			power.Merge(s.Power())
			for i := range bits {
				bits[i].Merge(s.Bits[i])
			}
		}
		return point{pattern, power.Mean(), lists.Map(bits, stats.Sum.Mean)}
	})
}

// usable keeps the points that have power and bit statistics, and of those the features that they all have.
func usable(all []point) (points []point, names, lacking []string) {
	for _, p := range all {
		if p.powerW > 0 && len(lists.Finite(slices.Clone(p.bits))) > 0 {
			points = append(points, p)
		} else {
			lacking = append(lacking, p.pattern)
		}
	}
	names = slices.Clone(dataset.Features)
	for i := len(names) - 1; i >= 0; i-- {
		if slices.ContainsFunc(points, func(p point) bool { return math.IsNaN(p.bits[i]) }) {
			names = slices.Delete(names, i, i+1)
			for k := range points {
				points[k].bits = slices.Delete(points[k].bits, i, i+1)
			}
		}
	}
	return points, names, lacking
}

func (p point) isTwin(q point) bool {
	return floats.Distance(p.bits, q.bits, math.Inf(1)) <= twinDistance
}

func distinct(points []point) int {
	var kept []point
	for _, p := range points {
		if !slices.ContainsFunc(kept, p.isTwin) {
			kept = append(kept, p)
		}
	}
	return len(kept)
}

func fitPoints(setup summary.Setup, points []point, names []string) summary.Fit {
	// The signed feature enters a second time, negated, and its cost is the difference of the two weights.
	signed := slices.Index(names, signedFeature)
	inputs := lists.Map(points, func(p point) []float64 {
		if signed < 0 {
			return p.bits
		}
		return append(slices.Clone(p.bits), -p.bits[signed])
	})
	problem := stats.NewProblem(len(inputs[0]))
	for i, p := range points {
		problem.Add(inputs[i], p.powerW)
	}
	model := problem.NonNegative(ridge)
	if signed >= 0 {
		model.Weights[signed] -= model.Weights[len(names)]
	}
	fit := summary.Fit{Setup: setup, Conditions: setup.Conditions, ConstantW: model.Constant}
	for i, name := range names {
		fit.Terms = append(fit.Terms, summary.Term{Feature: name, Watts: model.Weights[i]})
	}
	for i, p := range points {
		// A twin left in the training data would give the answer away.
		forTwins := func(update func([]float64, float64)) {
			for k, q := range points {
				if p.isTwin(q) {
					update(inputs[k], q.powerW)
				}
			}
		}
		forTwins(problem.Remove)
		predictedW := problem.NonNegative(ridge).Predict(inputs[i])
		forTwins(problem.Add)
		errorPct := stats.PercentAbove(predictedW, p.powerW)
		fit.HeldOut = append(fit.HeldOut, summary.HeldOut{
			Pattern: p.pattern, PowerW: p.powerW, PredictedW: predictedW, ErrorPct: errorPct})
		fit.MeanErrorPct += math.Abs(errorPct) / float64(len(points))
		fit.WorstErrorPct = max(fit.WorstErrorPct, math.Abs(errorPct))
	}
	return fit
}
