package energy

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/flipwatt/flipwatt/results"
)

func integrated(t *testing.T, recording string) (patterns []string, powersW []float64, warnings []string) {
	t.Helper()
	in, err := Integrate("testdata/"+recording+"/samples.csv", "testdata/"+recording+"/windows.csv", columns{})
	rows, warnings := in.Rows, in.Warnings
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		powerW, err := strconv.ParseFloat(row[slices.Index(rows[0], "power_w")], 64)
		if err != nil {
			powerW = math.NaN()
		}
		patterns, powersW = append(patterns, row[0]), append(powersW, powerW)
	}
	return patterns, powersW, warnings
}

func TestRecordedRoundsAreTight(t *testing.T) {
	patterns, powersW, _ := integrated(t, "h100-patterns")
	byPattern := map[string][]float64{}
	for i := len(patterns) - 31; i < len(patterns)-1; i++ {
		byPattern[patterns[i]] = append(byPattern[patterns[i]], powersW[i])
	}
	for pattern, wantW := range map[string]float64{"ones": 378.5, "zeros": 370.2, "random": 511.7} {
		meanW, spreadW := stat.MeanStdDev(byPattern[pattern], nil)
		t.Logf("%s: %.1f W, spread %.2f%%", pattern, meanW, 100*spreadW/meanW)
		if len(byPattern[pattern]) != 10 || !(math.Abs(meanW/wantW-1) <= 0.003 && spreadW/meanW <= 0.0035) {
			t.Errorf("%s: %v, want ten of %g W", pattern, byPattern[pattern], wantW)
		}
	}
}

func TestRecordedGapsAreBridgedAndSaidSo(t *testing.T) {
	patterns, powersW, warnings := integrated(t, "h100-counter")
	for i, pattern := range patterns {
		if pattern != "unpolled" {
			continue
		}
		if !(math.Abs(powersW[i]/powersW[i-1]-1) < 0.015) {
			t.Errorf("window %d has %g W after %g W of the same load", i+1, powersW[i], powersW[i-1])
		}
		prefix := fmt.Sprintf("window %d ", i+1)
		if !slices.ContainsFunc(warnings, func(w string) bool { return strings.HasPrefix(w, prefix) }) {
			t.Errorf("no warning for window %d in %q", i+1, warnings)
		}
	}
	if !slices.Contains(patterns, "unpolled") {
		t.Error("the recording has no gap")
	}
}

// A meter is a counter that steps each period. The card draws 100 W, and 400 W more from 5 s until offS.
type meter struct {
	periodS, offS float64
	lateS         map[int]float64 // by tick
}

func (m meter) trace() *Trace {
	var trace Trace
	random := rand.New(rand.NewPCG(1, 2))
	for atS := 0.0; atS < m.offS+5; atS += m.periodS / 40 * (1 + random.Float64()) {
		tick := int(atS / m.periodS)
		stepS := float64(tick)*m.periodS + m.lateS[tick]
		energyJ := 1e6 + 100*stepS + 400*(min(max(stepS, 5), m.offS)-5)
		energyMJ := results.Some(int64(1000 * energyJ))
		trace.Add(results.Sample{CallStartS: atS, CallEndS: atS + m.periodS/100, EnergyMJ: energyMJ})
	}
	return &trace
}

func wantPower(t *testing.T, e Estimate, wantW, tolerance float64) {
	t.Helper()
	if e.Doubt != nil || !(math.Abs(e.PowerW.Float64()/wantW-1) <= tolerance) {
		t.Errorf("got %+v, want %g W", e, wantW)
	}
}

func TestAnyTickPeriodIsFound(t *testing.T) {
	for _, periodS := range []float64{0.02, 0.0473, 0.1, 0.25, 1} {
		trace := meter{periodS: periodS, offS: 15}.trace()
		if got := trace.PeriodS().Float64(); !(math.Abs(got/periodS-1) < 1e-3) {
			t.Errorf("period %g, want %g", got, periodS)
		}
		wantPower(t, trace.Steady(5, 15), 500, 1e-3)
	}
}

func TestALateStepChangesNothing(t *testing.T) {
	// The window holds ticks 51 to 55.
	for tick := 51; tick <= 55; tick++ {
		trace := meter{periodS: 0.1, offS: 15, lateS: map[int]float64{tick: 0.003}}.trace()
		wantPower(t, trace.Steady(4.99, 5.59), 500, 2e-4)
	}
}

func TestBestStartHoldsTheMostTicks(t *testing.T) {
	trace := meter{periodS: 0.1, offS: 15}.trace()
	for earliestS := 6.0; earliestS < 6.2; earliestS += 0.013 {
		startS := trace.BestStartS(earliestS)
		if e := trace.Steady(startS, startS+0.55); startS < earliestS || startS > earliestS+0.1 || e.Ticks != 4 {
			t.Errorf("from %g: start %g, %+v", earliestS, startS, e)
		}
	}
}

func TestEnclosingCountsAllOfABurst(t *testing.T) {
	for _, offS := range []float64{5.23, 5.5, 7.77} {
		trace := meter{periodS: 0.1, offS: offS}.trace()
		startS, endS := 4.96, offS+0.02
		wantPower(t, trace.enclosing(startS, endS), 100+400*(offS-5)/(endS-startS), 2e-3)
	}
}

func TestOnlyASteadyPhaseGetsTheSteadyEstimate(t *testing.T) {
	trace := meter{periodS: 0.1, offS: 7}.trace()
	steady, level := trace.level(5, 7)
	wantPower(t, steady, 500, 1e-3)
	if _, mixed := trace.level(4, 8); !level || mixed {
		t.Errorf("the steady window is level: %v, and the mixed one: %v", level, mixed)
	}
}

func TestAShortWindowHasNoPower(t *testing.T) {
	if e := (meter{periodS: 0.1, offS: 7}).trace().Steady(5, 5.25); e.PowerW.Known || e.Doubt == nil {
		t.Errorf("got %+v", e)
	}
}
