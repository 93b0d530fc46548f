package energy

import (
	"math"
	"sort"
)

// A curve is a card's energy against time: a counter's steps, or the running sum of power readings.
type curve struct {
	sensor sensor
	response
	method string
	// points has the joules, and powers a power sensor's reading for each of them.
	points, powers readings
	// read is from the sensor's first reading to its last, and intervalS the usual time between two points.
	read      span
	intervalS float64
	// periodS is the time between a counter's steps, if they are regular.
	periodS float64
	// faults are where a counter fell or leapt, or stood still although it moves with every reading.
	faults []span
}

// A span is a stretch of time.
type span struct{ startS, endS float64 }

func (s span) overlaps(other span) bool { return other.endS > s.startS && other.startS < s.endS }

// A powerRange is the least and the most that a card draws.
type powerRange struct{ lowW, highW float64 }

// newCurve takes a sensor's readings, whose times must differ. Those of power are summed by the trapezoid rule, and
// moved back by the sensor's lag.
func newCurve(s sensor, rs readings) curve {
	c := curve{sensor: s, response: traits[s].response, method: traits[s].method, points: rs, read: rs.span()}
	if s != counter {
		c.points, c.powers = make(readings, len(rs)), rs
		for i, r := range rs {
			if c.points[i].atS = r.atS - c.earlyS; i > 0 {
				c.points[i].value = c.points[i-1].value + rs.area(i-1)
			}
		}
	}
	c.intervalS = c.points.medianGapS(nil)
	return c
}

// clip returns the parts between two times of the spans that marksS starts and ends in turn.
func clip(marksS []float64, fromS, toS float64) (parts []span) {
	for i := 1; i < len(marksS); i += 2 {
		if part := (span{max(marksS[i-1], fromS), min(marksS[i], toS)}); part.endS > part.startS {
			parts = append(parts, part)
		}
	}
	return parts
}

func totalS(parts []span) (seconds float64) {
	for _, part := range parts {
		seconds += part.endS - part.startS
	}
	return seconds
}

func (c curve) stepW(i int) float64 {
	powerW, _ := between(c.points[i], c.points[i+1], c.periodS)
	return powerW
}

// at is the energy at a time. Between two readings of power, power moves evenly from one to the other.
func (c curve) at(atS float64) float64 {
	energyJ := c.points.at(atS)
	if i := c.points.step(atS); c.sensor != counter {
		sinceS, untilS := max(0, atS-c.points[i].atS), max(0, c.points[i+1].atS-atS)
		energyJ -= (c.powers[i+1].value - c.powers[i].value) / (sinceS + untilS) * sinceS * untilS / 2
	}
	return energyJ
}

func (c curve) meanW(startS, endS float64) float64 {
	return (c.at(endS) - c.at(startS)) / (endS - startS)
}

// powerRange is that of the steps which lie, in whole or in part, between two times.
func (c curve) powerRange(fromS, toS float64) powerRange {
	r := powerRange{math.Inf(1), 0}
	for i, last := c.points.step(fromS), c.points.step(max(fromS, toS)); i <= last; i++ {
		r.lowW, r.highW = min(r.lowW, c.stepW(i)), max(r.highW, c.stepW(i))
	}
	return r
}

// ticks counts the regular steps that hold some of the spans.
func (c curve) ticks(parts []span) (n int) {
	counted := 0
	for _, part := range parts {
		first, end := max(counted, c.points.step(part.startS)), c.points.step(part.endS+c.lateS)+1
		_, ticks := between(c.points[first], c.points[end], c.periodS)
		n, counted = n+ticks, end
	}
	return n
}

// fromBefore is the energy at a time if the load before it went on until then.
func (c curve) fromBefore(atS float64) float64 {
	i := max(1, c.points.step(atS-c.earlyS))
	if c.points[i].atS > atS {
		return c.at(atS)
	}
	return c.points[i].value + (atS-c.points[i].atS)*c.stepW(i-1)
}

// fromAfter is the energy at a time if the load after it began then.
func (c curve) fromAfter(atS float64) float64 {
	i := min(len(c.points)-2, c.points.step(atS+c.lateS)+1)
	if c.points[i].atS < atS {
		return c.at(atS)
	}
	return c.points[i].value - (c.points[i].atS-atS)*c.stepW(i)
}

// within is the energy of a window.
//
// A mark with no other one for clearS on some side takes its place in a step from the load on that side, and from
// outside its span if both sides are clear. Any other mark splits its step by time.
func (c curve) within(w window, clearS float64, limits powerRange) (energyJ float64) {
	marksS, fromS, toS := w.marksS, w.fromS, w.toS
	first := sort.SearchFloat64s(marksS, w.startS-clearS) // no part needs a mark before this one
	var lastJ float64
	for i := first; i < len(marksS); i++ {
		atS, starts := marksS[i], i%2 == 0
		if starts && atS >= toS {
			break
		}
		clearBefore := i == 0 || atS-marksS[i-1] >= clearS
		clearAfter := i == len(marksS)-1 || marksS[i+1]-atS >= clearS
		atJ := c.at(min(atS, toS))
		switch {
		case atS > toS || clearS == 0:
		case clearBefore && (starts || !clearAfter):
			atJ = c.fromBefore(atS)
		case clearAfter:
			atJ = c.fromAfter(atS)
		}
		// Uneven load around a short span or pause must not give it more or less than it can hold.
		if i > first && !clearBefore && atS <= toS {
			sinceS := atS - marksS[i-1]
			atJ = min(max(atJ, lastJ+limits.lowW*sinceS), lastJ+limits.highW*sinceS)
		}
		if !starts && atS > fromS {
			if marksS[i-1] < fromS {
				lastJ = c.at(fromS)
			}
			energyJ += atJ - lastJ
		}
		lastJ = atJ
	}
	return energyJ
}

// bounds is the least and the most energy that spans can hold, given that of each step.
func (c curve) bounds(parts []span, limits powerRange) (leastJ, mostJ float64) {
	i, lastS := c.points.step(parts[0].startS-c.stepS/2), parts[len(parts)-1].endS
	// A cell is a step or, where the sensor is read more often than it changes, several.
	for cellS := min(c.points[i].atS, parts[0].startS); cellS < lastS; {
		fromS := cellS
		for i++; i < len(c.points)-1 && c.points[i].atS < fromS+c.stepS; {
			i++
		}
		if cellS = c.points[i].atS; i == len(c.points)-1 {
			cellS = max(cellS, lastS)
		}
		var inS float64
		for len(parts) > 0 && parts[0].startS < cellS {
			inS += min(parts[0].endS, cellS) - max(parts[0].startS, fromS)
			if parts[0].endS > cellS {
				break
			}
			parts = parts[1:]
		}
		cellJ, outS := c.at(cellS)-c.at(fromS), cellS-fromS-inS
		meanW := cellJ / (cellS - fromS)
		lowW, highW := min(limits.lowW, meanW), max(limits.highW, meanW)
		leastJ += max(lowW*inS, cellJ-highW*outS)
		mostJ += min(highW*inS, cellJ-lowW*outS)
	}
	return leastJ, mostJ
}
