// Package bitcost is the model of what bits cost, behind both predict and analyze --fit: a ridge regression on
// statistics of the bits. It is exported for the other folders of this module, and may change with any release.
package bitcost

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	// twinDistance is how close the statistics of two patterns are if they are the same data, such as random and
	// density:0.5.
	twinDistance = 0.005
	// LeastPatterns with different statistics are needed for a model.
	LeastPatterns = 6
)

// A Point is what a pattern cost, and the statistics of its bits, which are shares from 0 to 1.
type Point struct {
	Pattern    string
	Statistics []float64
	Value      float64
}

// Twins are the same data under two names.
func Twins(p, q Point) bool {
	return floats.Distance(p.Statistics, q.Statistics, math.Inf(1)) <= twinDistance
}

// Distinct counts the points that are no twin of an earlier one.
func Distinct(points []Point) int {
	var kept []Point
	for _, p := range points {
		if !slices.ContainsFunc(kept, func(q Point) bool { return Twins(p, q) }) {
			kept = append(kept, p)
		}
	}
	return len(kept)
}

// A Prior is what is assumed of the costs.
type Prior struct {
	// Ridge shares a cost evenly among statistics that the patterns cannot tell apart.
	Ridge float64
	// NonNegative are the statistics that cannot lower the value.
	NonNegative []int
}

// A Regression gives a value as a sum of costs, one for each statistic.
type Regression struct {
	Prior
	Costs  []float64
	points []Point
	factor mat.Cholesky
}

// Regress fits a ridge regression to at least one point.
func Regress(points []Point, prior Prior) *Regression {
	return regress(points, len(points[0].Statistics), prior)
}

// regress fits n costs. It drops the statistic whose cost is furthest below its bound of 0, until none is.
func regress(points []Point, n int, prior Prior) *Regression {
	r := &Regression{Prior: prior, points: points}
	system, target := mat.NewSymDense(n, nil), make([]float64, n)
	for _, p := range points {
		system.SymRankOne(system, 1, mat.NewVecDense(n, p.Statistics))
		floats.AddScaled(target, p.Value, p.Statistics)
	}
	for i := range n {
		system.SetSym(i, i, system.At(i, i)+r.Ridge)
	}
	for {
		r.factor.Factorize(system)
		if r.Costs = r.solve(target); r.NonNegative == nil {
			return r
		}
		lowest := slices.MinFunc(r.NonNegative, func(i, k int) int { return cmp.Compare(r.Costs[i], r.Costs[k]) })
		if r.Costs[lowest] >= 0 {
			return r
		}
		for i := range n {
			system.SetSym(lowest, i, 0)
		}
		system.SetSym(lowest, lowest, 1)
		target[lowest] = 0
	}
}

func (r *Regression) solve(b []float64) []float64 {
	var x mat.VecDense
	if err := r.factor.SolveVecTo(&x, mat.NewVecDense(len(b), b)); err != nil {
		panic(err) // the ridge keeps the matrix far from singular
	}
	return x.RawVector().Data
}

// An Estimate is what a regression says of some data.
type Estimate struct {
	Value float64
	// Leverage is the variance that comes of doubt about the costs, in units of the variance that is left.
	Leverage float64
	// Novelty is the length of that part of the statistics which no mixture of the known patterns has.
	Novelty float64
}

// Estimate applies the costs to the statistics of some data.
func (r *Regression) Estimate(statistics []float64) Estimate {
	solved := r.solve(statistics)
	return Estimate{floats.Dot(r.Costs, statistics), floats.Dot(statistics, solved), r.Ridge * floats.Norm(solved, 2)}
}

// HoldOut estimates each point without those that are related to it. That must include its twins, which would give
// the answer away.
func (r *Regression) HoldOut(related func(p, q Point) bool) (estimates []Estimate) {
	for _, p := range r.points {
		others := slices.DeleteFunc(slices.Clone(r.points), func(q Point) bool { return related(p, q) })
		estimates = append(estimates, regress(others, len(r.Costs), r.Prior).Estimate(p.Statistics))
	}
	return estimates
}
