package energy

import (
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/flipwatt/flipwatt/results"
)

// MarginS is how long samples must run before and after a window for Enclosing.
func (t *Trace) MarginS() float64 {
	if method, _ := t.Method(); method == results.MethodAverage {
		return averageLeadInS
	}
	return 3.2 * max(t.grid.PeriodS(), counterLeadInS)
}

// Enclosing estimates a window of any load. It takes the whole ticks that enclose the window, and
// takes off the parts outside it at the power of the ticks next to them.
func (t *Trace) Enclosing(startS, endS float64) Estimate {
	e := t.check(t.enclosing(startS, endS), startS, endS, t.compareUnsteady(startS, endS))
	if e.Doubt == nil && e.Method != results.MethodEnclosing &&
		t.longestGapS(startS, endS) > max(0.5, (endS-startS)/50) {
		// Unlike the counter, a power sensor knows nothing of the time in which it was not read.
		e.Doubt = errors.New("the power sensor was not read during a part of the window")
	}
	return e
}

func (t *Trace) longestGapS(startS, endS float64) (longestS float64) {
	readings := t.instant
	if len(readings) == 0 {
		readings = t.average
	}
	for _, r := range readingsIn(readings, startS, endS) {
		longestS, startS = max(longestS, r.atS-startS), r.atS
	}
	return max(longestS, endS-startS)
}

func (t *Trace) enclosing(startS, endS float64) Estimate {
	switch method, _ := t.Method(); method {
	case results.MethodInstant:
		return meanPower(method, t.instant, startS+instantLeadInS/2, endS+instantLeadInS/2)
	case results.MethodAverage:
		return t.enclosingAverage(startS, endS)
	}
	e := Estimate{Method: results.MethodEnclosing}
	points, err := t.points(startS-t.MarginS(), endS+t.MarginS())
	first := sort.Search(len(points), func(i int) bool { return points[i].atS > startS }) - 1
	// The counter lags, so the window's last joules come a little after its end.
	last := sort.Search(len(points), func(i int) bool { return points[i].atS >= endS+counterLeadInS/2 })
	if e.Doubt = err; err != nil {
		return e
	}
	if first < 1 || last+1 >= len(points) {
		e.Doubt = errors.New("the counter was not read on both sides of the window")
		return e
	}
	energyJ := points[last].energyJ - points[first].energyJ -
		(startS-points[first].atS)*t.between(points[first-1], points[first]).PowerW.Value -
		(points[last].atS-endS)*t.between(points[last], points[last+1]).PowerW.Value
	e.Ticks = t.between(points[first], points[last]).Ticks
	if e.PowerW = results.Some(energyJ / (endS - startS)); e.PowerW.Value <= 0 {
		e.PowerW, e.Doubt = results.Float{}, errTooFewTicks
	}
	return e
}

// enclosingAverage follows a one-second average until the window has left it, and takes off that
// extra second, half of which shows the load before the window and half the load after it.
func (t *Trace) enclosingAverage(startS, endS float64) Estimate {
	const edgeS = 0.1
	e := meanPower(results.MethodAverage, t.average, startS, endS+averageLeadInS)
	beforeW := meanPower("", t.average, startS-edgeS, startS).PowerW.Float64()
	afterW := meanPower("", t.average, endS+averageLeadInS-edgeS, endS+averageLeadInS).PowerW.Float64()
	energyJ := e.PowerW.Float64()*(endS-startS+averageLeadInS) - 0.5*beforeW - (averageLeadInS-0.5)*afterW
	if e.PowerW = results.Some(energyJ / (endS - startS)); e.PowerW.Value <= 0 {
		e.PowerW, e.Doubt = results.Float{}, errors.New("too few power readings fall around the window")
	}
	return e
}

// Phase estimates a window whose load may or may not be steady: as Steady if every tick in it is
// within 5% of their mean, which allows for a late step, and as Enclosing otherwise.
func (t *Trace) Phase(startS, endS float64) Estimate {
	steady, steps := t.Steady(startS, endS), t.stepsW(startS+counterLeadInS, endS)
	if steady.Doubt == nil && len(steps) > leastTicks &&
		max(slices.Max(steps)-steady.PowerW.Value, steady.PowerW.Value-slices.Min(steps)) < 0.05*steady.PowerW.Value {
		return steady
	}
	return t.Enclosing(startS, endS)
}

// PeakW is the highest power in a window: of any one tick or, without ticks, of any reading.
func (t *Trace) PeakW(startS, endS float64) results.Float {
	periodS := t.grid.PeriodS()
	peaks := t.stepsW(startS-periodS/2, endS+periodS)
	if periodS == 0 {
		peaks = nil
		for _, r := range slices.Concat(t.instant, t.average) {
			if r.atS > startS && r.atS <= endS {
				peaks = append(peaks, r.powerW)
			}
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

// acrossGap estimates a window in which the counter was not polled, from the steps next to its
// ends, provided that they add or miss no more than a twentieth of it.
func (t *Trace) acrossGap(startS, endS float64) (Estimate, bool) {
	reachS := (endS - startS) / 20
	points, _ := t.points(startS-reachS, endS+reachS+t.grid.PeriodS())
	if len(points) < 2 {
		return Estimate{}, false
	}
	nearest := func(timeS float64) counterValue {
		return slices.MinFunc(points, func(a, b counterValue) int {
			return int(math.Copysign(1, math.Abs(a.atS-timeS)-math.Abs(b.atS-timeS)))
		})
	}
	first, last := nearest(startS), nearest(endS)
	return t.between(first, last), math.Abs(first.atS-startS)+math.Abs(last.atS-endS) <= reachS
}
