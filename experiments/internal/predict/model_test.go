package predict

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/results"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.6g, want %.6g ± %.2g", what, got, want, tolerance)
	}
}

// planted has a cost of 30 points for the second statistic and of 50 for the third. The others are 0.
func planted(n int) Evidence {
	rng, e := rand.New(rand.NewPCG(3, 3)), Evidence{GPUName: "a card"}
	for i := range n {
		x := make([]float64, statisticCount)
		x[1], x[2] = rng.Float64(), rng.Float64()
		e.Points = append(e.Points, Point{string(rune('a' + i)), "1", 30*x[1] + 50*x[2], 10, x})
	}
	return e
}

func TestFitRecoversPlantedCostsAndDoubtsWhatItHasNotSeen(t *testing.T) {
	m, x := must(Fit(planted(40))), make([]float64, statisticCount)
	x[1], x[2] = 0.5, 0.1
	seen := m.cost(x)
	near(t, "the difference", seen.diffPct, 20, 0.2)
	near(t, "pJ/bit", copied(m, x).PJPerBit, 12, 0.02)
	x[9] = 0.5
	if unseen := m.cost(x); seen.outside || !unseen.outside || unseen.diffDoubt < 2*seen.diffDoubt {
		t.Errorf("data like the patterns gave %+v, and other data %+v", seen, unseen)
	}
}

// copied is the row for a copy of data with those statistics.
func copied(m *Model, statistics []float64) Row {
	return priced(m, copyTariff, 0, tensor.Uint8, statistics)
}

// priced is the row for the layer that decode was measured on, 14,336 × 4,096.
func priced(m *Model, with tariff, tokens float64, t *tensor.Type, statistics []float64) Row {
	s := &subject{}
	s.Pattern = must(pattern.Parse("zeros", ""))
	layer := tensor.New("", t, t.BytesFor(14336*4096), nil)
	layer.Shape = []uint64{14336, 4096}
	p := pricer{Model: m, tariff: with, tokens: uint64(tokens), baseline: s}
	return p.row(s, part{moved: tensor.List{layer}, statistics: statistics})
}

func TestTooFewPatternsAreRefused(t *testing.T) {
	e := planted(5)
	e.Points = append(e.Points, e.Points...)
	if _, err := Fit(e); !errors.Is(err, results.BadInput) || !strings.Contains(err.Error(), "and has 5") {
		t.Error(err)
	}
}

func TestAHungryCardIsNotTakenForCostlyData(t *testing.T) {
	e := planted(40)
	e.Points = append(e.Points, Point{"random", "1", 40, 10, ofRandomBits}, Point{"random", "2", 48, 12, ofRandomBits})
	for i := range 20 {
		e.Points[i].GPUUUID, e.Points[i].ZerosPJPerBit, e.Points[i].DiffPct = "2", 12, 1.2*e.Points[i].DiffPct
	}
	scaled, _ := onMeanCard(e.Points)
	for i, p := range planted(40).Points {
		near(t, "on the mean card, "+p.Pattern, scaled[i].DiffPct, 1.1*p.DiffPct, 1e-9)
	}
	// Two cards of 40 and 48 have a standard deviation of 5.7, and a third one of 6.9 about their mean.
	c := must(Fit(e)).cost(ofRandomBits)
	near(t, "random", c.diffPct, 44, 0.5)
	near(t, "its doubt, nearly all from the cards", c.diffDoubt, 2.02*6.93, 0.7)
	near(t, "pJ/bit", copied(must(Fit(e)), ofRandomBits).PJPerBit, 11*1.44, 0.1)
}

func TestRepeatsOfAPatternCountOnceForEachCard(t *testing.T) {
	got := merged([]Point{
		{"random", "1", 30, 10, ofRandomBits}, {"random", "2", 50, 10, ofRandomBits},
		{"random", "1", 40, 12, ofRandomBits},
	})
	if len(got) != 2 || got[0].DiffPct != 35 || got[0].ZerosPJPerBit != 11 || got[1].DiffPct != 50 {
		t.Error(got)
	}
}
