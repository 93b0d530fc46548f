package energy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// anyPower is a log's power sensor that may or may not average.
const anyPower source = -1

var errCounterFault = errors.New("the energy counter fell or stood still")

// A sensorLog is one sensor's readings, taken at any rate. Unlike a Trace, it has to tell from the readings themselves
// what the sensor is, and which windows it can serve.
type sensorLog struct {
	source source
	series

	// These are filled by unpack. The curve has no points if the sensor is of no use.
	unpacked bool
	curve
	stills []span // where a counter that moves with every reading did not
}

func (s *sensorLog) unpack() (usable bool) {
	if !s.unpacked && s.source == counter {
		s.unpackCounter()
	} else if !s.unpacked {
		s.unpackPower()
	}
	s.unpacked, s.packed = true, nil
	return len(s.points) > 1
}

// unpackCounter keeps the readings at which the counter had moved.
func (s *sensorLog) unpackCounter() {
	readings, points := make([]counterValue, 0, s.n), make([]counterValue, 0, s.n)
	for atS, energyJ := range s.all() {
		if n, i := len(points), len(readings); n == 0 || energyJ != points[n-1].energyJ && atS != points[n-1].atS {
			points = append(points, counterValue{atS, energyJ})
		} else if i > 1 && energyJ == readings[i-2].energyJ && atS-points[n-1].atS > gapSteps*updateS {
			s.stills = append(s.stills, span{readings[i-1].atS, atS})
		}
		readings = append(readings, counterValue{atS, energyJ})
	}
	pollS, intervalS := medianGapS(readings, nil), medianGapS(points, nil)
	staleS := min(pollS, updateS)
	if len(points) > 2 && intervalS > 1.5*pollS {
		points, staleS = points[1:], pollS // the first row came somewhere inside a step
		if intervalS > 2*updateS {
			s.stills = nil // a coarse counter rests under a light load
		}
	}
	s.curve = counterCurve(points, 0)
	s.read, s.unsureS = s.span, staleS
}

// unpackPower joins the readings that have one time stamp, as they do if it has only whole seconds.
func (s *sensorLog) unpackPower() {
	s.readings = make([]powerReading, 0, s.n)
	joined := 0.0
	for atS, powerW := range s.all() {
		if last := len(s.readings) - 1; last >= 0 && s.readings[last].atS == atS {
			joined++
			s.readings[last].powerW += (powerW - s.readings[last].powerW) / joined
		} else {
			s.readings, joined = append(s.readings, powerReading{atS, powerW}), 1
		}
	}
	if len(s.readings) < 2 {
		return
	}
	averages, jumps := s.source == average, false
	if s.source == anyPower {
		averages, jumps = s.pace()
	}
	if averages {
		s.source = average
	}
	s.curve = powerCurve(s.source, s.readings)
	if jumps {
		s.unsureS = instantLeadInS
	}
	if !averages { // a sensor that is read more often than it changes repeats itself
		s.stepS = min(updateS, medianGapS(s.points, func(i int) bool { return s.readings[i].powerW == s.readings[i-1].powerW }))
	}
}

// pace tells from the readings whether they are a one-second average, which takes that second to cross its range, or
// jump faster. It reports neither if they are too far apart, or the load never changes fast enough to show it.
func (s *sensorLog) pace() (averages, jumps bool) {
	swingW := rangeW(s.readings)
	if (s.endS-s.startS)/float64(len(s.readings)) > gapSteps*updateS || swingW < 0.2*meanOf(s.readings) {
		return false, false
	}
	for i, r := range s.readings[1:] {
		if before := s.readings[i]; math.Abs(r.powerW-before.powerW) > swingW*(r.atS-before.atS+3*updateS) {
			return false, true
		}
		averages = averages || math.Abs(r.powerW-s.powerAt(r.atS-1)) > 0.7*swingW
	}
	return averages, false
}

// powerAt interpolates the readings, and holds the first and the last.
func (s *sensorLog) powerAt(atS float64) float64 {
	i, _ := slices.BinarySearchFunc(s.readings[1:len(s.readings)-1], atS,
		func(r powerReading, atS float64) int { return cmp.Compare(r.atS, atS) })
	a, b := s.readings[i], s.readings[i+1]
	return a.powerW + (b.powerW-a.powerW)*min(1, max(0, (atS-a.atS)/(b.atS-a.atS)))
}

func (s *sensorLog) window(startS, endS float64) result {
	// A window from one reading to another needs no more than those two.
	seconds, leastS := endS-startS, 2*max(s.intervalS, s.stepS)
	onReading := func(atS float64) bool { return s.offS(atS-s.read.startS+s.points[0].atS) <= seconds/100 }
	if seconds < leastS*0.999 && (seconds < 2*s.stepS || seconds == 0 || !onReading(startS) || !onReading(endS)) {
		return failed(fmt.Errorf("readings at this rate need a window of at least %.3g s", leastS))
	}
	clearS := 0.0
	if !s.counts && s.returnsToRest(startS, endS) {
		clearS = averageLeadInS
	}
	r := resultOf(s.estimate([]float64{startS, endS}, startS, endS, clearS, asSeen))
	stood := func(still span) bool { return still.endS > startS && still.startS < endS }
	switch {
	case errors.Is(r.Doubt, errOutside):
		return failed(fmt.Errorf("the readings cover only %.9g to %.9g s; check that both files are on one clock",
			s.startS, s.endS))
	case s.counts && (slices.ContainsFunc(s.stills, stood) || s.powerRange(startS, math.Nextafter(endS, startS)).lowW < 0):
		return failed(errCounterFault)
	case errors.Is(r.Doubt, errGap):
		return failed(fmt.Errorf("%w; give windows on either side", r.Doubt))
	case !s.counts:
		r.Doubt = s.snapshotDoubt(startS, endS, r.PowerW.Value)
	}
	return r
}

// returnsToRest recognises a job on a card that is otherwise at rest. A sensor that lags or averages still shows the
// job after its end, falling back within a second to the level before its start. That tail is the job's.
func (s *sensorLog) returnsToRest(startS, endS float64) bool {
	const leastS, fallS, tolerance = 2, 1.5, 0.1
	if endS-startS < leastS || endS+averageLeadInS > s.endS || (s.source != average && s.intervalS > gapSteps*updateS) {
		return false
	}
	restW := s.powerAt(startS)
	slackW, tailW := tolerance*(s.meanW(startS, endS)-restW), s.powerAt(endS)-restW
	for _, r := range readingsIn(s.readings, endS, endS+averageLeadInS+2*s.intervalS) {
		if math.Abs(r.powerW-restW) > tailW*max(0, 1-(r.atS-endS)/fallS)+slackW {
			return false
		}
	}
	return tailW > slackW && math.Abs(s.powerAt(startS-2*s.intervalS)-restW) < slackW &&
		math.Abs(s.powerAt(endS+averageLeadInS+s.intervalS)-restW) < slackW
}

// snapshotDoubt reports readings that are too few for a load that changes between them.
func (s *sensorLog) snapshotDoubt(startS, endS, powerW float64) error {
	const allowed = 0.05
	if s.source == average && s.intervalS < 2 {
		return nil
	}
	var squares float64
	for i, last := s.step(startS), s.step(endS); i <= last; i++ {
		a, b := s.readings[i], s.readings[i+1]
		changeJ := (b.powerW - a.powerW) * max(0, min(b.atS, endS)-max(a.atS, startS))
		squares += changeJ * changeJ
	}
	// Twice the standard error, with the variance taken from neighbours so that a trend adds little.
	if share := 2 * math.Sqrt(squares/2) / (powerW * (endS - startS)); share > allowed {
		return fmt.Errorf("the load changes between its readings, so its energy may be off by %.0f%%; "+
			"use a longer window, or log more often", 100*share)
	}
	return nil
}
