package recorder

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

// A tally sums up the repeats of one phase, a stretch of time after another.
type tally struct {
	// marksS has the start and the end of each repeat that a later stretch may need.
	marksS []float64

	// Estimate has the first doubt. Its power is not kept; energyJ is NaN once a stretch has had none.
	analysis.Estimate
	parts                         int // repeats, and one more for each stretch that ends inside one
	startS, endS, seconds         float64
	energyJ, edgeErrorJ, twoReadJ float64
	peakW, startC, endC           results.Float
	readings                      readings
	// busyS is when the phase last began after a pause that the slow sensors could see.
	busyS float64
}

// add takes in the time from fromS to toS.
func (t *tally) add(r *Recorder, fromS, toS float64, gateC results.Float) {
	marksS, seconds := t.marksS, 0.0
	if len(marksS)%2 == 1 {
		marksS = append(slices.Clip(marksS), math.Inf(1))
	}
	for i := 1; i < len(marksS); i += 2 {
		if startS, endS := max(marksS[i-1], fromS), min(marksS[i], toS); endS >= startS {
			t.addPart(r, startS, endS, gateC)
			seconds += endS - startS
		}
	}
	if t.seconds += seconds; seconds > 0 {
		e, edgeErrorJ := r.Trace.Spans(marksS, fromS, toS, r.idleW.Value)
		t.energyJ, t.edgeErrorJ = t.energyJ+e.PowerW.Float64()*seconds, t.edgeErrorJ+edgeErrorJ
		t.Method, t.Ticks, t.Doubt = e.Method, t.Ticks+e.Ticks, cmp.Or(t.Doubt, e.Doubt)
	}
	// One repeat before those in reach stays, to show how long the pause after it was.
	needed := sort.SearchFloat64s(t.marksS, toS-2*r.Trace.MarginS())
	t.marksS = slices.Clone(t.marksS[max(0, needed/2-1)*2:])
}

func (t *tally) addPart(r *Recorder, startS, endS float64, gateC results.Float) {
	if t.parts++; t.parts == 1 {
		// Until the job's first sample, the gate's reading is the latest.
		t.startS, t.busyS, t.startC = startS, startS, r.LastTempC(startS-keptS, startS, gateC)
	} else if startS-t.endS > sensorLeadInS {
		t.busyS = startS
	}
	t.endS, t.endC = endS, r.LastTempC(t.startS, endS, t.endC)
	t.twoReadJ += r.Trace.TwoReadsJ(startS, endS).Value
	if peakW := r.Trace.PeakW(startS, endS); peakW.Value > t.peakW.Value {
		t.peakW = peakW
	}
	// A read counts for the part in which it ends.
	const longestReadS = 0.05
	for _, sample := range r.samplesIn(startS-longestReadS, endS) {
		if sample.CallEndS > startS && sample.CallStartS >= t.busyS+sensorLeadInS {
			t.readings.add(sample, sample.CallStartS >= t.busyS+memPowerLeadInS)
		}
	}
}

// describe leaves the energy empty if the repeats together took less than leastS.
func (t *tally) describe(r *Recorder, row *results.Trial, leastS float64) {
	e := t.Estimate
	if e.PowerW = results.Some(t.energyJ / t.seconds); t.seconds < leastS {
		e = analysis.Estimate{Doubt: errors.New("too short")}
	} else if !(e.PowerW.Value > 0) {
		e.PowerW, e.Doubt = results.Float{}, cmp.Or(e.Doubt, errors.New("the sensors show no energy"))
	}
	row.Flags = slices.Clone(row.Flags)
	r.describeEnergy(row, t.startS, microseconds(t.endS), microseconds(t.seconds), e)
	row.EnergyCounterJ, row.PeakPowerW = results.Float{Value: t.twoReadJ, Known: t.twoReadJ > 0}, t.peakW
	row.TempEndC = t.endC
	t.readings.describe(row)
}
