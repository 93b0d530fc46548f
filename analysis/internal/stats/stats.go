// Package stats holds the textbook statistics that the analysis rests on. It knows nothing of GPUs.
// A result that the data cannot give is NaN.
package stats

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
)

// Alpha is the level of every interval: they cover 95%.
const Alpha = 0.05

// An Estimate is a value whose error, divided by SE, follows Student's t with DF degrees of freedom.
type Estimate struct {
	Value, SE float64
	DF        int
}

// A Sample keeps of a series of values only what their mean and its error need, by Welford's method.
type Sample struct {
	N             int
	mean, squares float64
}

// Add takes x, unless it is NaN or infinite.
func (s *Sample) Add(x float64) {
	if !math.IsNaN(x) && !math.IsInf(x, 0) {
		s.N++
		deviation := x - s.mean
		s.mean += deviation / float64(s.N)
		s.squares += deviation * (x - s.mean)
	}
}

// Estimate gives the mean of the population that the sample was drawn from.
func (s Sample) Estimate() Estimate {
	return Estimate{s.mean, math.Sqrt(s.squares / float64(s.N-1) / float64(s.N)), s.N - 1}
}

// Mean is the Estimate of a sample that is at hand as a whole. It skips unknown values.
func Mean(xs []float64) Estimate {
	xs = lists.Finite(slices.Clone(xs))
	mean, variance := stat.MeanVariance(xs, nil)
	return Estimate{mean, math.Sqrt(max(variance, 0) / float64(len(xs))), max(len(xs)-1, 0)}
}

func student(df int) distuv.StudentsT { return distuv.StudentsT{Sigma: 1, Nu: float64(df)} }

// HalfWidth is half the width of the 95% interval.
func (e Estimate) HalfWidth() float64 {
	if e.DF < 1 {
		return math.NaN()
	}
	return e.SE * criticalT(e.DF)
}

var criticalT = remember(func(df int) float64 { return student(df).Quantile(1 - Alpha/2) })

// HalfWidthAt is half the width of the interval that covers all but alpha.
func (e Estimate) HalfWidthAt(alpha float64) float64 {
	if alpha == Alpha || e.DF < 1 {
		return e.HalfWidth()
	}
	return e.SE * student(e.DF).Quantile(1-alpha/2)
}

// remember caches a costly function of the degrees of freedom, which most rows of an analysis share.
func remember(f func(df int) float64) func(int) float64 {
	var cache sync.Map
	return func(df int) float64 {
		value, ok := cache.Load(df)
		if !ok {
			value = f(df)
			cache.Store(df, value)
		}
		return value.(float64)
	}
}

// P is the two-sided p-value against a true value of zero.
func (e Estimate) P() float64 {
	t := math.Abs(e.Value / e.SE)
	if e.DF < 1 || math.IsNaN(t) {
		return math.NaN()
	}
	return 2 * student(e.DF).CDF(-t)
}

// Holm adjusts a family of p-values by Holm's step-down method. NaNs are no part of the family.
func Holm(ps []float64) []float64 {
	ranked := lists.Filter(lists.Indices(len(ps)), func(i int) bool { return !math.IsNaN(ps[i]) })
	slices.SortFunc(ranked, func(a, b int) int { return cmp.Compare(ps[a], ps[b]) })
	adjusted, floor := slices.Clone(ps), 0.0
	for rank, i := range ranked {
		floor = min(1, max(floor, ps[i]*float64(len(ranked)-rank)))
		adjusted[i] = floor
	}
	return adjusted
}

// A Sum is a running mean that skips unknown values.
type Sum struct {
	total float64
	N     int
}

// Add takes x, unless it is NaN or infinite.
func (s *Sum) Add(x float64) {
	if !math.IsNaN(x) && !math.IsInf(x, 0) {
		s.total += x
		s.N++
	}
}

// Merge takes all the values of other.
func (s *Sum) Merge(other Sum) { *s = Sum{s.total + other.total, s.N + other.N} }

// Mean is NaN until a value has been added.
func (s Sum) Mean() float64 { return s.total / float64(s.N) }

// Square is x².
func Square(x float64) float64 { return x * x }

// PercentAbove is how far x lies above a reference.
func PercentAbove(x, reference float64) float64 { return 100 * (x/reference - 1) }
