package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func TestHolmSkipsUnknownsAndKeepsOrder(t *testing.T) {
	got := Holm([]float64{0.04, math.NaN(), 0.01, 0.03, 0.9})
	want := []float64{0.09, math.NaN(), 0.04, 0.09, 0.9}
	if !slices.EqualFunc(got, want, func(a, b float64) bool {
		return math.Abs(a-b) < 1e-12 ||
			math.IsNaN(a) && math.IsNaN(b)
	}) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMeanWithoutScatter(t *testing.T) {
	if e := Mean([]float64{2, 2, 2}); e.HalfWidth() != 0 || e.P() != 0 {
		t.Errorf("a constant difference: half-width %v, p %v", e.HalfWidth(), e.P())
	}
	if p := Mean([]float64{0, 0}).P(); !math.IsNaN(p) {
		t.Errorf("no difference and no scatter: p %v", p)
	}
}

func TestDetectableApproachesTheNormalLimit(t *testing.T) {
	if got := (Estimate{SE: 1, DF: 1e6}).Detectable(); math.Abs(got-2.8016) > 1e-3 {
		t.Errorf("got %v, want 1.9600 + 0.8416", got)
	}
}

// The reference is least squares with a column for each level, on a design with holes.
func TestSlopeMatchesTheFullRegression(t *testing.T) {
	const rows, columns = 4, 9
	rng := rand.New(rand.NewPCG(1, 2))
	var x, y, design []float64
	var row, column []int
	for i := range rows * columns {
		if i%7 == 3 {
			continue
		}
		r, c, v := i%rows, i/rows, rng.NormFloat64()
		x, y = append(x, v), append(y, 0.3*v+float64(5*r+c*c)+rng.NormFloat64())
		row, column = append(row, r), append(column, c)
		line := make([]float64, rows+columns)
		line[r], line[rows+c] = 1, 1
		line[0] = v
		design = append(design, line...)
	}
	a := mat.NewDense(len(y), rows+columns, design)
	var solution, fitted mat.VecDense
	var inverse mat.Dense
	inverse.Mul(a.T(), a)
	if solution.SolveVec(a, mat.NewVecDense(len(y), y)) != nil || inverse.Inverse(&inverse) != nil {
		t.Fatal("singular design")
	}
	fitted.MulVec(a, &solution)
	df := len(y) - rows - columns
	classical := floats.Distance(y, fitted.RawVector().Data, 2) * math.Sqrt(inverse.At(0, 0)/float64(df))

	got := Slope(append(x, math.NaN()), append(y, 99), append(row, 0), append(column, 0))
	if math.Abs(got.Value-solution.AtVec(0)) > 1e-7 || got.DF != df || got.SE < classical*(1-1e-7) ||
		got.SE > 1.5*classical {
		t.Errorf("got %+v, want slope %v, %d degrees of freedom and an error of at least %v", got, solution.AtVec(0),
			df, classical)
	}
}

func TestSlopeOfAConfoundedFactorIsUnknown(t *testing.T) {
	if got := Slope([]float64{0, 1, 0, 1, 0, 1}, []float64{1, 5, 2, 6, 1, 7},
		[]int{0, 1, 0, 1, 0, 1}); !math.IsNaN(got.P()) {
		t.Errorf("got %+v", got)
	}
}
