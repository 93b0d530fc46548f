package energy

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

var errCounterFault = errors.New("the energy counter fell, leapt or stood still")

// A sensorLog is one sensor's readings, taken at any rate. Unlike a Trace, it has to tell from the readings themselves
// what the sensor is, and which windows it can serve.
type sensorLog struct {
	series
	// The curve has only its sensor until unpack, and then no points if that is of no use.
	curve
	unpacked bool
	faults   []span // where a counter fell or leapt, or stood still although it moves with every reading
}

func (s *sensorLog) unpack() (usable bool) {
	if !s.unpacked && s.sensor == counter {
		s.unpackCounter()
	} else if !s.unpacked {
		s.unpackPower()
	}
	s.unpacked, s.packed = true, nil
	return len(s.points) > 1
}

// unpackCounter keeps the readings at which the counter had moved.
func (s *sensorLog) unpackCounter() {
	polls, points := make(readings, 0, s.n), make(readings, 0, s.n)
	for atS, energyJ := range s.all() {
		if n, i := len(points), len(polls); n == 0 || energyJ != points[n-1].value && atS != points[n-1].atS {
			points = append(points, reading{atS, energyJ})
		} else if i > 1 && energyJ == polls[i-2].value && atS-points[n-1].atS > gapSteps*updateS {
			s.faults = append(s.faults, span{polls[i-1].atS, atS})
		}
		polls = append(polls, reading{atS, energyJ})
	}
	pollS, intervalS := polls.medianGapS(nil), points.medianGapS(nil)
	staleS := min(pollS, updateS)
	if len(points) > 2 && intervalS > 1.5*pollS {
		points, staleS = points[1:], pollS // the first row came somewhere inside a step
		if intervalS > 2*updateS {
			s.faults = nil // a coarse counter rests under a light load
		}
	}
	// A counter that falls has been reset or has wrapped. One that leaps has changed its origin, or its card.
	for i := 1; i < len(points); i++ {
		a, b := points[i-1], points[i]
		if riseJ := b.value - a.value; riseJ < 0 || riseJ > mostW*max(1, b.atS-a.atS) {
			s.faults = append(s.faults, span{a.atS, b.atS})
		}
	}
	s.curve = newCurve(counter, points)
	s.read, s.unsureS = s.span, staleS
}

// unpackPower joins the readings that have one time stamp, as they do if it has only whole seconds.
func (s *sensorLog) unpackPower() {
	s.powers = make(readings, 0, s.n)
	joined := 0.0
	for atS, powerW := range s.all() {
		if last := len(s.powers) - 1; last >= 0 && s.powers[last].atS == atS {
			joined++
			s.powers[last].value += (powerW - s.powers[last].value) / joined
		} else {
			s.powers, joined = append(s.powers, reading{atS, powerW}), 1
		}
	}
	if len(s.powers) < 2 {
		return
	}
	averages, jumps := s.sensor == average, false
	if s.sensor == anyPower {
		averages, jumps = s.pace()
	}
	if averages {
		s.sensor = average
	}
	s.curve = newCurve(s.sensor, s.powers)
	if jumps {
		s.unsureS = instantLeadInS
	}
	if !averages { // a sensor that is read more often than it changes repeats itself
		s.stepS = min(updateS, s.powers.medianGapS(func(i int) bool { return s.powers[i].value == s.powers[i-1].value }))
	}
}

// pace tells from the readings whether they are a one-second average, which takes that second to cross its range, or
// jump faster. It reports neither if they are too far apart, or the load never changes fast enough to show it.
func (s *sensorLog) pace() (averages, jumps bool) {
	swingW := s.powers.spread()
	if (s.endS-s.startS)/float64(len(s.powers)) > gapSteps*updateS || swingW < 0.2*s.powers.mean() {
		return false, false
	}
	for i, r := range s.powers[1:] {
		if before := s.powers[i]; math.Abs(r.value-before.value) > swingW*(r.atS-before.atS+3*updateS) {
			return false, true
		}
		averages = averages || math.Abs(r.value-s.powerAt(r.atS-1)) > 0.7*swingW
	}
	return averages, false
}

// powerAt interpolates the readings, and holds the first and the last.
func (s *sensorLog) powerAt(atS float64) float64 { return s.powers.at(min(max(atS, s.startS), s.endS)) }

func (s *sensorLog) window(startS, endS float64) result {
	// A window from one reading to another needs no more than those two.
	seconds, leastS := endS-startS, 2*max(s.intervalS, s.stepS)
	onReading := func(atS float64) bool { return s.offS(atS-s.read.startS+s.points[0].atS) <= seconds/100 }
	if seconds < leastS*0.999 && (seconds < 2*s.stepS || seconds == 0 || !onReading(startS) || !onReading(endS)) {
		return failed(fmt.Errorf("readings at this rate need a window of at least %.3g s", leastS))
	}
	clearS := 0.0
	if s.sensor != counter && s.returnsToRest(startS, endS) {
		clearS = averageLeadInS
	}
	r := resultOf(s.estimate([]float64{startS, endS}, startS, endS, clearS, asSeen))
	inside := func(fault span) bool { return fault.endS > startS && fault.startS < endS }
	switch {
	case errors.Is(r.Doubt, errOutside):
		return failed(fmt.Errorf("the readings cover only %.9g to %.9g s; check that both files are on one clock",
			s.startS, s.endS))
	case slices.ContainsFunc(s.faults, inside):
		return failed(errCounterFault)
	case errors.Is(r.Doubt, errGap):
		return failed(fmt.Errorf("%w; give windows on either side", r.Doubt))
	case s.sensor != counter:
		r.Doubt = s.snapshotDoubt(startS, endS, r.PowerW.Value)
	}
	return r
}

// returnsToRest recognises a job on a card that is otherwise at rest. A sensor that lags or averages still shows the
// job after its end, falling back within a second to the level before its start. That tail is the job's.
func (s *sensorLog) returnsToRest(startS, endS float64) bool {
	const leastS, fallS, tolerance = 2, 1.5, 0.1
	if endS-startS < leastS || endS+averageLeadInS > s.endS || (s.sensor != average && s.intervalS > gapSteps*updateS) {
		return false
	}
	restW := s.powerAt(startS)
	slackW, tailW := tolerance*(s.meanW(startS, endS)-restW), s.powerAt(endS)-restW
	for _, r := range s.powers.in(endS, endS+averageLeadInS+2*s.intervalS) {
		if math.Abs(r.value-restW) > tailW*max(0, 1-(r.atS-endS)/fallS)+slackW {
			return false
		}
	}
	return tailW > slackW && math.Abs(s.powerAt(startS-2*s.intervalS)-restW) < slackW &&
		math.Abs(s.powerAt(endS+averageLeadInS+s.intervalS)-restW) < slackW
}

// snapshotDoubt reports readings that are too few for a load that changes between them.
func (s *sensorLog) snapshotDoubt(startS, endS, powerW float64) error {
	const allowed = 0.05
	if s.sensor == average && s.intervalS < 2 {
		return nil
	}
	var squares float64
	for i, last := s.points.step(startS), s.points.step(endS); i <= last; i++ {
		a, b := s.powers[i], s.powers[i+1]
		changeJ := (b.value - a.value) * max(0, min(b.atS, endS)-max(a.atS, startS))
		squares += changeJ * changeJ
	}
	// Twice the standard error, with the variance taken from neighbours so that a trend adds little.
	if share := 2 * math.Sqrt(squares/2) / (powerW * (endS - startS)); share > allowed {
		return fmt.Errorf("the load changes between its readings, so its energy may be off by %.0f%%; "+
			"use a longer window, or log more often", 100*share)
	}
	return nil
}
