package energy

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

// marked is a card that draws insideW between the marks and 120 W otherwise. Its counter lags by lagS.
func marked(marksS []float64, insideW, lagS float64) *Trace {
	trace := Trace{judgement: judgement{limitW: 700}}
	random := rand.New(rand.NewPCG(1, 2))
	for atS := 0.0; atS < marksS[len(marksS)-1]+2; atS += 0.004 * (1 + random.Float64()) {
		stepS := math.Floor(atS*10)/10 - lagS
		energyJ := 1e6 + 120*stepS + (insideW-120)*totalS(clip(marksS, 0, stepS))
		trace.Add(results.Sample{CallStartS: atS, CallEndS: atS + 0.001, EnergyMJ: results.Some(int64(1000 * energyJ))})
	}
	return &trace
}

func repeats(n int, onS, offS float64) (marksS []float64) {
	for i := range n {
		startS := 2.013 + float64(i)*(onS+offS)
		marksS = append(marksS, startS, startS+onS)
	}
	return marksS
}

func TestSpansAddUp(t *testing.T) {
	for _, c := range []struct {
		n                           int
		onS, offS                   float64
		mostOff, mostClaimed, least float64 // shares of the true energy; least is that of the stated error
	}{
		{n: 1, onS: 10, mostOff: 0.001, mostClaimed: 0.015},
		{n: 2, onS: 5, offS: 1e-5, mostOff: 0.001, mostClaimed: 0.015},
		{n: 500, onS: 0.02, offS: 2e-5, mostOff: 0.003, mostClaimed: 0.015},
		{n: 500, onS: 0.02, mostOff: 0.003, mostClaimed: 0.015},
		{n: 10, onS: 1, offS: 0.73, mostOff: 0.005, mostClaimed: 0.15},
		{n: 10, onS: 1, offS: 0.057, mostOff: 0.005, mostClaimed: 0.06},
		{n: 30, onS: 0.02, offS: 0.517, mostOff: 0.02, mostClaimed: 1},
		// Here no step lies wholly on one side, and the error must say so.
		{n: 300, onS: 0.02, offS: 0.017, mostOff: 0.4, mostClaimed: 0.5, least: 0.3},
	} {
		for _, lagS := range []float64{0, 0.02} {
			marksS, seconds := repeats(c.n, c.onS, c.offS), float64(c.n)*c.onS
			e := marked(marksS, 600, lagS).Spans(marksS, 0, math.Inf(1), 120)
			off, claimed := math.Abs(e.PowerW.Float64()/600-1), e.EdgeErrorJ.Value/(600*seconds)
			if e.Doubt != nil || !(off <= c.mostOff && off <= claimed+0.002) || claimed > c.mostClaimed ||
				claimed < c.least {
				t.Errorf("%+v, lag %g: %+v, with an error of %.4f", c, lagS, e, claimed)
			}
		}
	}
}

func TestStretchesOfSpansAddUp(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		marksS := []float64{2}
		for range 39 {
			marksS = append(marksS, marksS[len(marksS)-1]+math.Pow(10, 3*random.Float64()-3))
		}
		trace := marked(marksS, 600, 0)
		energyJ := func(fromS, toS float64) (float64, float64) {
			e := trace.Spans(marksS, fromS, toS, 120)
			return e.PowerW.Value * totalS(clip(marksS, fromS, toS)), e.EdgeErrorJ.Value
		}
		wholeJ, errorJ := energyJ(0, math.Inf(1))
		cutS := 2 + random.Float64()*(marksS[39]-2)
		firstJ, _ := energyJ(0, cutS)
		secondJ, _ := energyJ(cutS, math.Inf(1))
		trueJ := 600 * totalS(clip(marksS, 0, math.Inf(1)))
		if math.Abs(firstJ+secondJ-wholeJ) > 0.002*wholeJ || math.Abs(wholeJ-trueJ) > errorJ {
			t.Errorf("cut at %g s: %g + %g J, against %g ± %g J in one go and truly %g J",
				cutS, firstJ, secondJ, wholeJ, errorJ, trueJ)
		}
	}
}
