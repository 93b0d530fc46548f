package energy

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/flipwatt/flipwatt/results"
)

// anyLimitW stands in for a power limit that is not known. It is above that of any card.
const anyLimitW = 2000

// Emptied returns a trace that holds no samples, and distrusts the same sensors.
func (t *Trace) Emptied() Trace {
	return Trace{judgement: judgement{limitW: t.limitW, faults: t.faults}}
}

// MarginS is how long samples must run before and after a window for Spans.
func (t *Trace) MarginS() float64 { return t.marginS(t.best()) }

func (t *Trace) marginS(s sensor) float64 {
	if s == average {
		return averageLeadInS
	}
	return 3.2 * max(t.grid.PeriodS(), counterLeadInS)
}

// Spans estimates any number of windows, however short and of any load. It takes the whole ticks that enclose each,
// and takes off the parts outside it at the power of the ticks next to them. marksS has the start and the end of each,
// in order, and the last end may be infinite. The power is the mean of their parts between fromS and toS, so that the
// energies of adjoining stretches add up; the trace and the marks must reach MarginS beyond both.
//
// A sensor cannot tell on which side of a mark the energy of one of its steps was drawn. The edge error is the most
// that this can move the energy, on a card that draws no less than idleW and keeps near its power limit.
func (t *Trace) Spans(marksS []float64, fromS, toS, idleW float64) Estimate {
	return t.spans(t.best(), t.marked(marksS, fromS, toS, idleW))
}

// marked is the window of a program's marks.
func (t *Trace) marked(marksS []float64, fromS, toS, idleW float64) window {
	w := window{marksS: marksS, fromS: fromS, toS: toS, parts: clip(marksS, fromS, toS), marked: true}
	if w.possible = (powerRange{idleW, overLimit * cmp.Or(t.limitW, anyLimitW)}); len(w.parts) > 0 {
		w.span = span{w.parts[0].startS, w.parts[len(w.parts)-1].endS}
	}
	return w
}

// spans is Spans by one sensor. The counter's ticks come first, where they cover the window.
func (t *Trace) spans(s sensor, w window) Estimate {
	if len(w.parts) == 0 {
		return Estimate{Doubt: errors.New("the window is empty")}
	}
	c, marginS := curve{}, t.marginS(s)
	ticked := s == counter && t.best() == counter
	if ticked {
		var err error
		firstS := min(w.startS, w.marksS[sort.SearchFloat64s(w.marksS, w.startS-marginS)])
		if c, err = t.tickCurve(firstS-marginS, w.endS+marginS); err != nil {
			return Estimate{Method: c.method, Doubt: err}
		}
	}
	e := c.estimate(w, marginS)
	if errors.Is(e.Doubt, errUncovered) {
		if c = t.wholeCurve(s); w.marked {
			e = c.estimate(w, marginS)
		} else {
			e = c.estimateUnmarked(w)
		}
	}
	if !e.PowerW.Known {
		return e
	}
	// The other sensors can speak only of the whole stretch, pauses included.
	whole := Estimate{Method: c.method, PowerW: results.Some(c.meanW(w.startS, w.endS))}
	var comparisons []comparison
	if ticked {
		whole.Method, comparisons = results.MethodEnclosing, t.compareUnsteady(w.startS, w.endS)
	}
	if whole = t.check(s, whole, w.startS, w.endS, comparisons); !whole.PowerW.Known {
		e.PowerW, e.EdgeErrorJ = results.Float{}, results.Float{}
	}
	e.Doubt = cmp.Or(whole.Doubt, e.Doubt)
	return e
}

// tickCurve is the counter's energy between two times, at its ticks.
func (t *Trace) tickCurve(fromS, toS float64) (curve, error) {
	points, err := t.points(fromS, toS)
	c := newCurve(counter, points)
	c.method, c.periodS = results.MethodEnclosing, t.grid.PeriodS()
	return c, err
}

// level is Steady for a window whose load may not be. It reports whether the readings behind the estimate lie within 5%
// of their mean, which allows for a late step, and those that it leaves out at the ends do not contradict it.
func (t *Trace) level(startS, endS float64) (e Estimate, isLevel bool) {
	const level, lagS = 0.05, 0.03
	e = t.Steady(startS, endS)
	c, err := t.tickCurve(startS-t.MarginS(), endS+t.MarginS())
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
func (t *Trace) PreferLevel(startS, endS float64, e Estimate) Estimate {
	steady, isLevel := t.level(startS, endS)
	if !isLevel || e.Doubt != nil {
		return e
	}
	steady.EdgeErrorJ = results.Some(e.EdgeErrorJ.Value + math.Abs(steady.PowerW.Value-e.PowerW.Value)*(endS-startS))
	return steady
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
