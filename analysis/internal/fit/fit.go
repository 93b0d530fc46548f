// Package fit models power from the bit statistics of the data.
package fit

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/bitcost"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
)

const (
	// signedFeature may lower the power: a bus can be terminated so that zeros cost more than ones.
	// A toggle can only cost.
	signedFeature = "ones_fraction"
	// ridge is too small to shrink a cost that the data determine.
	ridge = 1e-3
	// constantFeature is a statistic that all patterns share. It is so large that the ridge leaves its cost alone.
	constantFeature = 100
)

// A point is one pattern's mean power and bit statistics over all the runs.
type point = bitcost.Point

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
		if n := bitcost.Distinct(points); n < bitcost.LeastPatterns {
			warn("Add sweeps of the same size on the same card, "+
				"such as the campaigns density, toggle, block-period and dtypes",
				"too few patterns for a fit: it needs %d with different bit statistics and has %d", bitcost.LeastPatterns, n)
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
		return point{Pattern: pattern, Value: power.Mean(), Statistics: lists.Map(bits, stats.Sum.Mean)}
	})
}

// usable keeps the points that have power and bit statistics, and of those the features that they all have.
func usable(all []point) (points []point, names, lacking []string) {
	for _, p := range all {
		if p.Value > 0 && len(lists.Finite(slices.Clone(p.Statistics))) > 0 {
			points = append(points, p)
		} else {
			lacking = append(lacking, p.Pattern)
		}
	}
	names = slices.Clone(dataset.Features)
	for i := len(names) - 1; i >= 0; i-- {
		if slices.ContainsFunc(points, func(p point) bool { return math.IsNaN(p.Statistics[i]) }) {
			names = slices.Delete(names, i, i+1)
			for k := range points {
				points[k].Statistics = slices.Delete(points[k].Statistics, i, i+1)
			}
		}
	}
	return points, names, lacking
}

func fitPoints(setup summary.Setup, points []point, names []string) summary.Fit {
	for i := range points {
		points[i].Statistics = append(points[i].Statistics, constantFeature)
	}
	prior := bitcost.Prior{Ridge: ridge}
	for i, name := range names {
		if name != signedFeature {
			prior.NonNegative = append(prior.NonNegative, i)
		}
	}
	model := bitcost.Regress(points, prior)
	fit := summary.Fit{Setup: setup, Conditions: setup.Conditions, ConstantW: constantFeature * model.Costs[len(names)]}
	for i, name := range names {
		fit.Terms = append(fit.Terms, summary.Term{Feature: name, Watts: model.Costs[i]})
	}
	for i, estimate := range model.HoldOut(bitcost.Twins) {
		p := points[i]
		errorPct := stats.PercentAbove(estimate.Value, p.Value)
		fit.HeldOut = append(fit.HeldOut, summary.HeldOut{
			Pattern: p.Pattern, PowerW: p.Value, PredictedW: estimate.Value, ErrorPct: errorPct})
		fit.MeanErrorPct += math.Abs(errorPct) / float64(len(points))
		fit.WorstErrorPct = max(fit.WorstErrorPct, math.Abs(errorPct))
	}
	return fit
}
