package energy

import (
	"errors"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/results"
)

const (
	// mostMissing is the share of a window that may be without readings.
	mostMissing = 0.02
	// A gap is a time without readings of over gapSteps of the sensor's usual steps.
	gapSteps = 5
)

// These classes of doubt decide whether another sensor is tried.
const (
	errUncovered results.Fault = "the readings do not cover it"
	errDisagree  results.Fault = "the sensors disagree"
)

// A window is the spans that marksS starts and ends in turn, as far as they lie between fromS and toS.
type window struct {
	marksS     []float64
	fromS, toS float64
	// parts are those spans, and span is from the first of them to the last.
	parts []span
	span
	// marked says that the marks are a program's own, and so lie where its load changes.
	marked bool
	// The card's power stays in the range that is seen in and next to the window, or in the wider one that is possible.
	possible powerRange
}

// unmarked is a window that a user has chosen.
func unmarked(startS, endS float64) window {
	whole := span{startS, endS}
	return window{[]float64{startS, endS}, startS, endS, []span{whole}, whole, false, powerRange{math.Inf(1), 0}}
}

// estimate gives the mean power of a window under any load, and the most that its edges can move its energy.
//
// clearS is how far a mark must be from others for the load on that side of it to be known. If it is 0, the marks
// need not be where the load changes.
func (c curve) estimate(w window, clearS float64) Estimate {
	parts, startS, endS := w.parts, w.startS, w.endS
	e := Estimate{Method: c.method}
	earlyS, lateS := max(0, c.read.startS-startS), max(0, endS-c.read.endS)
	switch {
	case len(c.points) < 2:
		e.Doubt = errUncovered.Errorf("the sensor was not read on both sides of it")
	case max(earlyS, lateS) > 1.5*c.intervalS || earlyS+lateS > mostMissing*(endS-startS):
		e.Doubt = errUncovered.Errorf("the readings cover only %.9g to %.9g s; check that both files are on one clock",
			c.read.startS, c.read.endS)
	case slices.ContainsFunc(c.faults, span{startS - clearS, endS + clearS}.overlaps):
		e.Doubt = errors.New("the energy counter fell, leapt or stood still")
	case c.sensor == counter && c.guessedS(startS)+c.guessedS(endS) > (endS-startS)/20:
		e.Doubt = errUncovered.Errorf("the readings have a gap at an end of it; give windows on either side")
	}
	if e.Doubt != nil {
		return e
	}
	limits := c.powerRange(startS-c.stepS-c.intervalS, endS+c.stepS+c.intervalS)
	limits = powerRange{min(limits.lowW, w.possible.lowW), max(limits.highW, w.possible.highW)}
	energyJ := c.within(w, clearS, limits)
	e.PowerW, e.Ticks = results.Some(energyJ/totalS(parts)), c.ticks(parts)

	leastJ, mostJ := c.bounds(parts, limits)
	errorJ := max(math.Abs(mostJ-energyJ), math.Abs(energyJ-leastJ))
	if c.sensor == counter {
		nearW := func(atS float64) float64 { return c.powerRange(atS-c.unsureS, atS+2*c.unsureS).highW }
		e.EdgeErrorJ = results.Some(errorJ + c.unsureS*max(nearW(startS), nearW(endS)))
		if c.guessedS(startS)+c.guessedS(endS) > 0 {
			e.Doubt = errors.New("an end of it lies in a gap of the readings, so it may hold a little of the load next to it")
		}
		return e
	}
	// Unlike a counter, a power sensor knows nothing of the time in which it was not read.
	gaps := c.gaps(startS, endS)
	missingS := totalS(gaps)
	if missingS > mostMissing*(endS-startS) {
		e.Doubt = errUncovered.Errorf("the readings have a gap: power was not read for %.3g s of it, first from %.9g s "+
			"on; give windows on either side", missingS, gaps[0].startS)
	}
	if clearS == 0 {
		errorJ += math.Abs(c.meanW(startS+c.unsureS, endS+c.unsureS)-c.meanW(startS, endS)) * (endS - startS)
	}
	e.EdgeErrorJ = results.Some(errorJ + missingS*(limits.highW-limits.lowW))
	return e
}

// gaps returns the parts of a window that lie in gaps.
func (c curve) gaps(startS, endS float64) (gaps []span) {
	for i, last := c.points.step(startS), c.points.step(endS); i <= last; i++ {
		fromS, toS := c.points[i].atS, c.points[i+1].atS
		if toS-fromS > gapSteps*max(c.intervalS, updateS) && toS > startS && fromS < endS {
			gaps = append(gaps, span{max(fromS, startS), min(toS, endS)})
		}
	}
	return gaps
}

// guessedS is how far a time that lies in a gap is from a reading. A counter needs readings only near a window's ends.
func (c curve) guessedS(atS float64) float64 {
	if c.gaps(atS, atS) == nil {
		return 0
	}
	return c.offS(atS)
}

// offS is how far a time lies from the nearest point.
func (c curve) offS(atS float64) float64 {
	i := c.points.step(atS)
	return min(math.Abs(atS-c.points[i].atS), math.Abs(c.points[i+1].atS-atS))
}
