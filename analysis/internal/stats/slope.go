package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
)

// A Trend is the slope of one quantity against another.
type Trend struct {
	Estimate
	// SpreadX is the standard deviation of the part of x that the slope rests on.
	SpreadX float64
}

// Slope regresses y on x, allowing every level of every factor its own offset. A factor gives each
// point's level, numbered from 0. Points whose x is NaN are left out.
//
// The standard error is the larger of the classical and the heteroscedasticity-robust one (HC1):
// the first misleads where some levels are noisier than others, the second where few points set the slope.
func Slope(x, y []float64, factors ...[]int) Trend {
	points := lists.Filter(lists.Indices(len(x)), func(i int) bool { return !math.IsNaN(x[i]) })
	x, y = pick(x, points), pick(y, points)
	df := len(points) - 2 + len(factors)
	factors = lists.Map(factors, func(levels []int) []int { return pick(levels, points) })
	for _, levels := range factors {
		df -= len(slices.Compact(slices.Sorted(slices.Values(levels))))
	}
	nothing := Trend{Estimate{Value: math.NaN(), SE: math.NaN()}, math.NaN()}
	if df < 1 {
		return nothing
	}
	before := floats.Dot(x, x)
	removeOffsets(x, factors)
	sxx := floats.Dot(x, x)
	if sxx <= 1e-10*before {
		return nothing
	}
	removeOffsets(y, factors)
	slope := floats.Dot(x, y) / sxx
	var classical, robust float64
	for i := range x {
		residual := y[i] - slope*x[i]
		classical += residual * residual / sxx
		robust += x[i] * x[i] * residual * residual / (sxx * sxx)
	}
	n := float64(len(x))
	return Trend{Estimate{slope, math.Sqrt(max(classical, robust*n) / float64(df)), df}, math.Sqrt(sxx / n)}
}

func pick[T any](values []T, indices []int) []T {
	return lists.Map(indices, func(i int) T { return values[i] })
}

// removeOffsets subtracts each level's mean until none is left. Complete rounds need one sweep.
func removeOffsets(values []float64, factors [][]int) {
	const maxSweeps = 100
	for range maxSweeps {
		moved := 0.0
		for _, levels := range factors {
			sums := make([]Sum, slices.Max(levels)+1)
			for i, level := range levels {
				sums[level].Add(values[i])
			}
			for i, level := range levels {
				offset := sums[level].Mean()
				values[i] -= offset
				moved += offset * offset
			}
		}
		if moved <= 1e-18*float64(len(values)) {
			return
		}
	}
}
