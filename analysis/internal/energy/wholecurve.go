package energy

import (
	"math"

	"github.com/flipwatt/flipwatt/results"
)

// wholeCurve is the energy according to all of a sensor's readings, each at the time when it was read.
func (t *Trace) wholeCurve(s sensor) curve {
	switch {
	case t.curves[s].method != "":
	case s == counter:
		t.curves[s] = t.pollCurve()
	default:
		t.readings[s] = t.readings[s].joined()
		t.curves[s] = powerCurve(s, t.readings[s])
	}
	return t.curves[s]
}

// pollCurve is for a counter that is read too rarely or too slowly to tell its ticks. It has the polls at which the
// counter had moved.
func (t *Trace) pollCurve() curve {
	periodS, apartS := t.grid.PeriodS(), 0.0
	if 0 < periodS && periodS < fastPeriodS {
		apartS = updateS // or a period more or less would show as a change of power
	}
	polls := t.readings[counter]
	points := make(readings, 0, len(polls))
	var faults []span
	for i, r := range polls {
		if n := len(points); n == 0 || r.value != points[n-1].value && r.atS-points[n-1].atS > apartS {
			points = append(points, r)
		} else if i > 1 && r.value == polls[i-2].value && r.atS-points[n-1].atS > gapSteps*updateS {
			faults = append(faults, span{polls[i-1].atS, r.atS})
		}
	}
	pollS, intervalS := polls.medianGapS(nil), points.medianGapS(nil)
	staleS := min(pollS, updateS)
	if len(points) > 2 && intervalS > 1.5*pollS {
		points, staleS = points[1:], pollS // the first row came somewhere inside a step
		if intervalS > 2*updateS {
			faults = nil // a coarse counter rests under a light load
		}
	}
	// A counter that falls has been reset or has wrapped. One that leaps has changed its origin, or its card.
	for i := 1; i < len(points); i++ {
		a, b := points[i-1], points[i]
		if riseJ := b.value - a.value; riseJ < 0 || riseJ > mostW*max(1, b.atS-a.atS) {
			faults = append(faults, span{a.atS, b.atS})
		}
	}
	c := newCurve(counter, points)
	if c.read, c.unsureS, c.faults = polls.span(), staleS, faults; apartS > 0 { // each value is at most a period old
		c.method, c.response = results.MethodEnclosing, response{periodS, c.lateS + periodS, 0, apartS}
	}
	return c
}

// powerCurve tells from the readings of a log's own sensor how that responds.
func powerCurve(s sensor, powers readings) curve {
	averages, jumps := s == average, false
	if s == anyPower {
		averages, jumps = pace(powers)
	}
	if averages {
		return newCurve(average, powers)
	}
	c := newCurve(s, powers)
	if jumps {
		c.unsureS = instantLeadInS
	}
	if s == anyPower { // a sensor that is read more often than it changes repeats itself
		c.stepS = min(updateS, powers.medianGapS(func(i int) bool { return powers[i].value == powers[i-1].value }))
	}
	return c
}

// pace tells whether readings are a one-second average, which takes that second to cross its range, or jump faster.
// It reports neither if they are too far apart, or the load never changes fast enough to show it.
func pace(powers readings) (averages, jumps bool) {
	swingW, read := powers.spread(), powers.span()
	if len(powers) < 2 || (read.endS-read.startS)/float64(len(powers)) > gapSteps*updateS || swingW < 0.2*powers.mean() {
		return false, false
	}
	for i, r := range powers[1:] {
		if before := powers[i]; math.Abs(r.value-before.value) > swingW*(r.atS-before.atS+3*updateS) {
			return false, true
		}
		averages = averages || math.Abs(r.value-powers.held(r.atS-1)) > 0.7*swingW
	}
	return averages, false
}
