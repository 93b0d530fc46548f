package recorder

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

// A tally sums up the repeats of one phase, a stretch of time after another.
type tally struct {
	// Phase keeps the edges of those repeats that a later stretch may need.
	analysis.Phase
	sums
	// atLastEnd is what the sums were at the phase's last end, in case that is where it has to be cut.
	atLastEnd sums
}

type sums struct {
	// Estimate has the first doubt, and the sums of ticks and edge errors.
	// Its power is not kept; energyJ is NaN once a stretch has had none.
	analysis.Estimate
	parts                 int // repeats, and one more for each stretch that ends inside one
	startS, endS, seconds float64
	energyJ, twoReadJ     float64
	peakW, startC, endC   results.Float
	readings              readings
	// busyS is when the phase last began after a pause that the slow sensors could see.
	busyS float64
}

// settle takes in the job's next stretch, up to toS.
func (t *tally) settle(j *Job, toS float64) {
	fromS := j.settledS
	if t.Units.Known && fromS < t.LastEndS && t.LastEndS <= toS {
		t.add(j.r, fromS, t.LastEndS, j.gateC)
		t.atLastEnd, fromS = t.sums, t.LastEndS
	}
	t.add(j.r, fromS, toS, j.gateC)
	// One repeat before those in reach stays, to show how long the pause after it was.
	needed := sort.SearchFloat64s(t.EdgesS, toS-2*j.r.Trace.MarginS())
	t.EdgesS = slices.Clone(t.EdgesS[max(0, needed/2-1)*2:])
}

// finish takes in the job's last stretch.
func (t *tally) finish(j *Job, endS float64) {
	if untilS := t.Close(endS); untilS < endS && untilS <= j.settledS {
		t.sums = t.atLastEnd
	} else {
		t.add(j.r, j.settledS, endS, j.gateC)
	}
}

// add takes in the time from fromS to toS.
func (t *tally) add(r *Recorder, fromS, toS float64, gateC results.Float) {
	marksS, seconds := t.EdgesS, 0.0
	if len(marksS)%2 == 1 {
		marksS = append(slices.Clip(marksS), math.Inf(1))
	}
	for i := 1; i < len(marksS); i += 2 {
		if startS, endS := max(marksS[i-1], fromS), min(marksS[i], toS); endS > startS ||
			(endS == startS && t.parts == 0) {
			t.addPart(r, startS, endS, gateC)
			seconds += endS - startS
		}
	}
	if t.seconds += seconds; seconds > 0 {
		e := r.Trace.Spans(marksS, fromS, toS, r.idleW.Value)
		t.energyJ, t.EdgeErrorJ = t.energyJ+e.PowerW.Float64()*seconds, results.Some(t.EdgeErrorJ.Value+e.EdgeErrorJ.Value)
		t.Method, t.Ticks, t.Doubt = e.Method, t.Ticks+e.Ticks, cmp.Or(t.Doubt, e.Doubt)
	}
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
