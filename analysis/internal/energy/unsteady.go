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
	if t.best() == average {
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
	whole := t.check(c.sensor, Estimate{Method: c.method, PowerW: results.Some(c.meanW(startS, endS))}, startS, endS,
		t.compareUnsteady(startS, endS))
	if e.Doubt = cmp.Or(whole.Doubt, e.Doubt); !whole.PowerW.Known {
		e.PowerW, edgeErrorJ = results.Float{}, 0
	}
	return e, edgeErrorJ
}

// curve is the energy between two times according to the best sensor.
func (t *Trace) curve(fromS, toS float64) (curve, error) {
	if s := t.best(); s == instant || s == average {
		sameTime := func(a, b reading) bool { return a.atS == b.atS }
		return newCurve(s, slices.CompactFunc(slices.Clone(t.power[s].in(fromS, toS)), sameTime)), nil
	}
	points, err := t.points(fromS, toS)
	c := newCurve(counter, points)
	c.method, c.periodS = results.MethodEnclosing, t.grid.PeriodS()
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
	c := newCurve(counter, points)
	c.method, c.stepS, c.earlyS, c.lateS = results.MethodEnclosing, updateS, periodS, c.lateS+periodS
	return c, err
}

// level is Steady for a window whose load may not be. It reports whether the readings behind the estimate lie within 5%
// of their mean, which allows for a late step, and those that it leaves out at the ends do not contradict it.
func (t *Trace) level(startS, endS float64) (e Estimate, isLevel bool) {
	const level, lagS = 0.05, 0.03
	e = t.Steady(startS, endS)
	c, err := t.curve(startS-t.MarginS(), endS+t.MarginS())
	inside := t.stepsW(startS+counterLeadInS, endS)
	if e.Method == results.MethodSamples {
		inside = t.course(driverSamples, startS+sampledLeadInS, endS)
	}
	if e.Doubt != nil || err != nil || c.periodS == 0 || len(c.points) < 2 || len(inside) <= leastTicks {
		return e, false
	}
	around, powerW := c.powerRange(math.Inf(-1), math.Inf(1)), e.PowerW.Value
	leastJ, mostJ := c.bounds([]span{{startS, endS}}, around)
	slackJ := lagS*(around.highW-around.lowW) + agreement*powerW*(endS-startS)
	return e, max(slices.Max(inside)-powerW, powerW-slices.Min(inside)) < level*powerW &&
		powerW*(endS-startS) > leastJ-slackJ && powerW*(endS-startS) < mostJ+slackJ
}

// PreferLevel replaces what Spans has given for a phase that comes once by the estimate of run, if its load is level.
// The edge error then includes their difference.
func (t *Trace) PreferLevel(startS, endS float64, e Estimate, edgeErrorJ float64) (Estimate, float64) {
	if steady, isLevel := t.level(startS, endS); isLevel && e.Doubt == nil {
		return steady, edgeErrorJ + math.Abs(steady.PowerW.Value-e.PowerW.Value)*(endS-startS)
	}
	return e, edgeErrorJ
}

// PeakW is the highest power in a window: of any one tick or, without ticks, of any reading.
func (t *Trace) PeakW(startS, endS float64) results.Float {
	periodS := t.grid.PeriodS()
	peaks := t.stepsW(startS-periodS/2, endS+periodS)
	if periodS == 0 {
		peaks = append(t.course(instant, startS, endS), t.course(average, startS, endS)...)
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
