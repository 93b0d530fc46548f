package predict

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	// ridge is the squared ratio of the error that is left, about 0.6 points, to the spread of the costs, about 2.
	// It shares a cost evenly among statistics that the patterns cannot tell apart.
	ridge = 0.1
	// twinDistance is how close the statistics of two patterns are if they are the same data, such as random and
	// density:0.5.
	twinDistance = 0.005
)

// A regression gives the difference from zeros as a sum of costs, one for each statistic. Zeros have no statistic but
// 0, so there is no constant.
type regression struct {
	costs *mat.VecDense
	gram  mat.Cholesky
}

func regress(points []Point) *regression {
	gram, target := mat.NewSymDense(statisticCount, nil), mat.NewVecDense(statisticCount, nil)
	for i := range statisticCount {
		gram.SetSym(i, i, ridge)
	}
	for _, p := range points {
		x := mat.NewVecDense(statisticCount, p.Statistics)
		gram.SymRankOne(gram, 1, x)
		target.AddScaledVec(target, p.DiffPct, x)
	}
	r := &regression{}
	r.gram.Factorize(gram)
	r.costs = r.solve(target)
	return r
}

func (r *regression) solve(b mat.Vector) *mat.VecDense {
	var x mat.VecDense
	if err := r.gram.SolveVecTo(&x, b); err != nil {
		panic(err) // the ridge keeps the matrix far from singular
	}
	return &x
}

// An estimate is what a regression says of some data.
type estimate struct {
	diffPct float64
	// leverage is the variance that comes of doubt about the costs, in units of the variance that is left.
	leverage float64
	// novelty is the length of that part of the statistics which no mixture of the known patterns has.
	novelty float64
}

func (r *regression) estimate(statistics []float64) estimate {
	x := mat.NewVecDense(statisticCount, statistics)
	solved := r.solve(x)
	return estimate{mat.Dot(r.costs, x), mat.Dot(x, solved), ridge * solved.Norm(2)}
}

// misses sum up, in points, the errors of regressions on patterns that they were fitted without.
type misses struct {
	mean, worst float64
	// scale is their root mean square, each divided by what its leverage would have it be.
	scale float64
}

// holdOut predicts each point without those that are related to it.
func holdOut(points []Point, related func(p, q Point) bool) (m misses) {
	for _, p := range points {
		others := slices.DeleteFunc(slices.Clone(points), func(q Point) bool { return related(p, q) })
		e := regress(others).estimate(p.Statistics)
		miss := math.Abs(e.diffPct - p.DiffPct)
		m.mean, m.worst, m.scale = m.mean+miss, max(m.worst, miss), m.scale+miss*miss/(1+e.leverage)
	}
	m.mean, m.scale = m.mean/float64(len(points)), math.Sqrt(m.scale/float64(len(points)))
	return m
}

// twins are held out together, or one would give the other's answer away.
func twins(p, q Point) bool {
	return floats.Distance(p.Statistics, q.Statistics, math.Inf(1)) <= twinDistance
}

func sameFamily(p, q Point) bool {
	family := func(p Point) string { return strings.SplitN(p.Pattern, ":", 2)[0] }
	return family(p) == family(q) || twins(p, q)
}

// distinct counts the points that are no twin of an earlier one, or of zeros.
func distinct(points []Point) int {
	kept := []Point{{Statistics: make([]float64, statisticCount)}}
	for _, p := range points {
		if !slices.ContainsFunc(kept, func(q Point) bool { return twins(p, q) }) {
			kept = append(kept, p)
		}
	}
	return len(kept) - 1
}
