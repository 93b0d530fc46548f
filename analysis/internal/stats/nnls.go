package stats

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A Problem is a least-squares problem, kept as sums so that a point can be taken out again.
type Problem struct {
	n, sumY     float64
	sumX, sumXY []float64
	sumXX       *mat.SymDense
}

// NewProblem returns a problem without points, for at least one feature.
func NewProblem(features int) *Problem {
	return &Problem{sumX: make([]float64, features), sumXY: make([]float64, features),
		sumXX: mat.NewSymDense(features, nil)}
}

// Add puts a point into the problem.
func (p *Problem) Add(x []float64, y float64) { p.update(x, y, 1) }

// Remove takes out a point that was added.
func (p *Problem) Remove(x []float64, y float64) { p.update(x, y, -1) }

func (p *Problem) update(x []float64, y, sign float64) {
	p.n += sign
	p.sumY += sign * y
	floats.AddScaled(p.sumX, sign, x)
	floats.AddScaled(p.sumXY, sign*y, x)
	p.sumXX.SymRankOne(p.sumXX, sign, mat.NewVecDense(len(x), x))
}

// A Model predicts a constant plus a weighted sum of features.
type Model struct {
	Constant float64
	Weights  []float64
}

// Predict applies the model to a point's features.
func (m Model) Predict(x []float64) float64 { return m.Constant + floats.Dot(m.Weights, x) }

// NonNegative minimises the squared error plus ridge × the sum of squared weights, with no weight below
// zero and the constant free. Ridge must be positive, which makes the answer unique.
func (p *Problem) NonNegative(ridge float64) Model {
	size := len(p.sumX)
	gram := mat.NewSymDense(size, nil)
	gram.SymRankOne(p.sumXX, -1/p.n, mat.NewVecDense(size, p.sumX))
	for i := range size {
		gram.SetSym(i, i, gram.At(i, i)+ridge)
	}
	weights := activeSet(gram, floats.AddScaledTo(make([]float64, size), p.sumXY, -p.sumY/p.n, p.sumX))
	return Model{(p.sumY - floats.Dot(weights, p.sumX)) / p.n, weights}
}

// activeSet is Lawson and Hanson's method on the normal equations gram × w = target.
func activeSet(gram *mat.SymDense, target []float64) []float64 {
	size := len(target)
	weights, pull := make([]float64, size), make([]float64, size)
	tolerance := 1e-12 * floats.Norm(target, 1)
	var free []int
	// The method ends by itself; the bound only guards against a cycle from rounding.
	for range 30 * size {
		mat.NewVecDense(size, pull).MulVec(gram, mat.NewVecDense(size, weights))
		floats.SubTo(pull, target, pull)
		for _, i := range free {
			pull[i] = 0
		}
		next := floats.MaxIdx(pull)
		if pull[next] <= tolerance {
			break
		}
		free = descend(gram, target, weights, append(free, next))
	}
	return weights
}

// descend moves the free weights to their unconstrained optimum, fixing at zero each one that would
// turn negative on the way. It returns those that are still free.
func descend(gram *mat.SymDense, target, weights []float64, free []int) []int {
	for len(free) > 0 {
		var part mat.SymDense
		part.SubsetSym(gram, free)
		var best mat.VecDense
		if best.SolveVec(&part, mat.NewVecDense(len(free), pick(target, free))) != nil {
			break
		}
		step, blocking := 1.0, -1
		for k, i := range free {
			if z := best.AtVec(k); z < 0 && weights[i]/(weights[i]-z) < step {
				step, blocking = weights[i]/(weights[i]-z), k
			}
		}
		for k, i := range free {
			weights[i] = max(0, weights[i]+step*(best.AtVec(k)-weights[i]))
		}
		if blocking < 0 {
			break
		}
		weights[free[blocking]] = 0
		free = slices.Delete(free, blocking, blocking+1)
	}
	return free
}
