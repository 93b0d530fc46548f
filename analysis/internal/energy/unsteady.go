package energy

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/flipwatt/flipwatt/analysis/internal/ticks"
	"github.com/flipwatt/flipwatt/results"
)

// anyLimitW stands in for a power limit that is not known. It is above that of any card.
const anyLimitW = 2000

// Emptied returns a trace that holds no samples, and distrusts the same sensors.
func (t *Trace) Emptied() Trace {
	return Trace{judgement: judgement{limitW: t.limitW, faults: t.faults}}
}

// MarginS is how long samples must run before and after a window for Spans.
func (t *Trace) MarginS() float64 {
	if method, _ := t.Method(); method == results.MethodAverage {
		return averageLeadInS
	}
	return 3.2 * max(t.grid.PeriodS(), counterLeadInS)
}

// Spans estimates any number of windows, however short and of any load. It takes the whole ticks that enclose each,
// and takes off the parts outside it at the power of the ticks next to them. marksS has the start and the end of each,
// in order, and the last end may be infinite. The power is the mean of their parts between fromS and toS, so that the
// energies of adjoining stretches add up; the trace and the marks must reach MarginS beyond both.
//
// A sensor cannot tell on which side of a mark the energy of one of its steps was drawn. edgeErrorJ is the most
// that this can move the energy, on a card that draws no less than idleW and keeps near its power limit.
func (t *Trace) Spans(marksS []float64, fromS, toS, idleW float64) (e Estimate, edgeErrorJ float64) {
	return t.spans(marksS, fromS, toS, powerRange{idleW, overLimit * cmp.Or(t.limitW, anyLimitW)})
}

func (t *Trace) spans(marksS []float64, fromS, toS float64, possible powerRange) (e Estimate, edgeErrorJ float64) {
	parts := clip(marksS, fromS, toS)
	if len(parts) == 0 {
		return Estimate{Doubt: errors.New("the window is empty")}, 0
	}
	startS, endS, marginS := parts[0].startS, parts[len(parts)-1].endS, t.MarginS()
	firstS := min(startS, marksS[sort.SearchFloat64s(marksS, startS-marginS)]) - marginS
	c, err := t.curve(firstS, endS+marginS)
	if err == nil && !c.encloses(startS, endS) && 0 < c.periodS && c.periodS < fastPeriodS {
		c, err = t.untimedCurve(firstS, endS+marginS)
	}
	if err != nil {
		return Estimate{Method: c.method, Doubt: err}, 0
	}
	if e, edgeErrorJ = c.estimate(marksS, fromS, toS, marginS, possible); !e.PowerW.Known {
		return e, 0
	}
	// The other sensors can speak only of the whole stretch, pauses included.
	whole := t.check(Estimate{Method: c.method, PowerW: results.Some(c.meanW(startS, endS))}, startS, endS,
		t.compareUnsteady(startS, endS))
	if e.Doubt = cmp.Or(whole.Doubt, e.Doubt); !whole.PowerW.Known {
		e.PowerW, edgeErrorJ = results.Float{}, 0
	}
	return e, edgeErrorJ
}

// curve is the energy between two times according to the best sensor.
func (t *Trace) curve(fromS, toS float64) (curve, error) {
	if method, _ := t.Method(); method == results.MethodInstant || method == results.MethodAverage {
		sensor := map[string]source{results.MethodInstant: instant, results.MethodAverage: average}[method]
		readings := slices.Clone(readingsIn(t.readings(sensor), fromS, toS))
		return powerCurve(sensor, slices.CompactFunc(readings, func(a, b powerReading) bool { return a.atS == b.atS })), nil
	}
	points, err := t.points(fromS, toS)
	c := counterCurve(points, t.grid.PeriodS())
	c.method = results.MethodEnclosing
	return c, err
}

// untimedCurve is for a fast counter whose steps cannot be told apart: each value is at most a period old.
func (t *Trace) untimedCurve(fromS, toS float64) (curve, error) {
	periodS, lastS := t.grid.PeriodS(), math.Inf(-1)
	points, err := t.pointsTimedBy(func(p ticks.Poll) (float64, bool) {
		atS, _ := whenRead(p)
		apart := atS-lastS > updateS // or a period more or less would show as a change of power
		if apart {
			lastS = atS
		}
		return atS - periodS/2, apart
	}, fromS, toS)
	c := counterCurve(points, 0)
	c.method, c.stepS, c.earlyS, c.lateS = results.MethodEnclosing, updateS, periodS, c.lateS+periodS
	return c, err
}

// Level is Steady for a window whose load may not be. It reports whether every tick in it is within 5% of their mean,
// which allows for a late step.
func (t *Trace) Level(startS, endS float64) (Estimate, bool) {
	steady := t.Steady(startS, endS)
	return steady, steady.Ticks > leastTicks && t.isSteady(steady, startS, endS)
}

// isSteady reports that the readings behind an estimate of Steady are level, and that those which it leaves out at
// the ends do not contradict it.
func (t *Trace) isSteady(e Estimate, startS, endS float64) bool {
	const level, lagS = 0.05, 0.03
	c, err := t.curve(startS-t.MarginS(), endS+t.MarginS())
	if e.Doubt != nil || err != nil || len(c.points) < 2 {
		return false
	}
	inside := c.powerRange(startS+counterLeadInS+c.earlyS+c.periodS, endS-c.earlyS-c.periodS)
	if c.periodS > 0 {
		steps := t.stepsW(startS+counterLeadInS, endS)
		inside = powerRange{slices.Min(steps), slices.Max(steps)}
	}
	around, powerW := c.powerRange(math.Inf(-1), math.Inf(1)), e.PowerW.Value
	leastJ, mostJ := c.bounds([]span{{startS, endS}}, around)
	slackJ := lagS*(around.highW-around.lowW) + agreement*powerW*(endS-startS)
	return max(inside.highW-powerW, powerW-inside.lowW) < level*powerW &&
		powerW*(endS-startS) > leastJ-slackJ && powerW*(endS-startS) < mostJ+slackJ
}

// PeakW is the highest power in a window: of any one tick or, without ticks, of any reading.
func (t *Trace) PeakW(startS, endS float64) results.Float {
	periodS := t.grid.PeriodS()
	peaks := t.stepsW(startS-periodS/2, endS+periodS)
	if periodS == 0 {
		peaks = nil
		for _, r := range slices.Concat(readingsIn(t.instant, startS, endS), readingsIn(t.average, startS, endS)) {
			peaks = append(peaks, r.powerW)
		}
	}
	if len(peaks) == 0 {
		return results.Float{}
	}
	return results.Some(slices.Max(peaks))
}

func (t *Trace) stepsW(fromS, toS float64) []float64 {
	points, _ := t.points(fromS, toS) // a faulty counter gives no points, and so no steps
	return t.powersW(points)
}
