package energy

import (
	"errors"
	"fmt"
	"math"
	"sort"

	"github.com/flipwatt/flipwatt/results"
)

const (
	// mostMissing is the share of a window that may be without readings.
	mostMissing = 0.02
	// A gap is a time without readings of over gapSteps of the sensor's usual steps.
	gapSteps = 5
)

var (
	errOutside = errors.New("the sensor was not read on both sides of it")
	errGap     = errors.New("the readings have a gap")
)

// asSeen leaves a card's power in the range that the curve shows in and next to a window.
var asSeen = powerRange{math.Inf(1), 0}

// estimate is the estimator for any load and any sensor. It gives the mean power of the spans that marksS starts and
// ends in turn, as far as they lie between fromS and toS, and the most that their edges can move their energy if the
// card's power stays in the range that was seen, or in the wider one that is possible.
//
// clearS is how far a mark must be from others for the load on that side of it to be known. If it is 0, the marks
// need not be where the load changes.
func (c curve) estimate(marksS []float64, fromS, toS, clearS float64, possible powerRange) (e Estimate, errorJ float64) {
	parts := clip(marksS, fromS, toS)
	startS, endS := parts[0].startS, parts[len(parts)-1].endS
	if e.Method = c.method; len(c.points) < 2 {
		return Estimate{Method: c.method, Doubt: errOutside}, 0
	}
	earlyS, lateS := max(0, c.read.startS-startS), max(0, endS-c.read.endS)
	if max(earlyS, lateS) > 1.5*c.intervalS || earlyS+lateS > mostMissing*(endS-startS) {
		return Estimate{Method: c.method, Doubt: errOutside}, 0
	}
	limits := c.powerRange(startS-c.stepS-c.intervalS, endS+c.stepS+c.intervalS)
	limits = powerRange{min(limits.lowW, possible.lowW), max(limits.highW, possible.highW)}
	energyJ := c.within(marksS, sort.SearchFloat64s(marksS, startS-clearS), fromS, toS, clearS, limits)
	e.PowerW, e.Ticks = results.Some(energyJ/totalS(parts)), c.ticks(parts)

	leastJ, mostJ := c.bounds(parts, limits)
	errorJ = max(math.Abs(mostJ-energyJ), math.Abs(energyJ-leastJ))
	if c.sensor == counter {
		nearW := func(atS float64) float64 { return c.powerRange(atS-c.unsureS, atS+2*c.unsureS).highW }
		e.Doubt = c.edgesInGaps(startS, endS)
		return e, errorJ + c.unsureS*max(nearW(startS), nearW(endS))
	}
	// Unlike a counter, a power sensor knows nothing of the time in which it was not read.
	gaps := c.gaps(startS, endS)
	missingS := totalS(gaps)
	if missingS > mostMissing*(endS-startS) {
		e.Doubt = fmt.Errorf("%w: power was not read for %.3g s of it, first from %.9g s on", errGap, missingS, gaps[0].startS)
	}
	if clearS == 0 {
		errorJ += math.Abs(c.meanW(startS+c.unsureS, endS+c.unsureS)-c.meanW(startS, endS)) * (endS - startS)
	}
	return e, errorJ + missingS*(limits.highW-limits.lowW)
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

// edgesInGaps judges a counter, which needs readings only near a window's ends.
func (c curve) edgesInGaps(startS, endS float64) error {
	var guessedS float64
	for _, atS := range []float64{startS, endS} {
		if c.gaps(atS, atS) != nil {
			guessedS += c.offS(atS)
		}
	}
	if guessedS > (endS-startS)/20 {
		return fmt.Errorf("%w at an end of it", errGap)
	} else if guessedS > 0 {
		return errors.New("an end of it lies in a gap of the readings, so it may hold a little of the load next to it")
	}
	return nil
}

// offS is how far a time lies from the nearest point.
func (c curve) offS(atS float64) float64 {
	i := c.points.step(atS)
	return min(math.Abs(atS-c.points[i].atS), math.Abs(c.points[i+1].atS-atS))
}
