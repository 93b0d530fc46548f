package energy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/results"
)

// The energy methods that only integrate has.
const (
	methodCounterReadings = "counter_readings"
	methodPowerReadings   = "power_readings"
	methodPowerEnclosing  = "power_enclosing"
)

// anyPower is a log's power sensor that may or may not average.
const anyPower source = -1

// mostMissing is the share of a window that may be without readings.
const mostMissing = 0.02

var (
	errGap          = errors.New("the log has a gap there")
	errCounterFault = errors.New("the energy counter fell or stood still")
)

// A sensorLog is one sensor's readings, taken at any rate.
type sensorLog struct {
	source source
	curve
	span              // from its first reading to its last
	intervalS float64 // the usual time between two points
	staleS    float64 // how long a counter may have had a value before it was read
	readings  []powerReading
	stills    []span // where a counter that moves with every reading did not
}

// counterLog keeps the readings at which the counter had moved. It is nil for one that never does.
func counterLog(readings []counterValue) *sensorLog {
	s := &sensorLog{source: counter, curve: curve{method: methodCounterReadings}}
	for i, r := range readings {
		if n := len(s.points); n > 0 && r.atS == s.points[n-1].atS {
			continue
		} else if n == 0 || r.energyJ != s.points[n-1].energyJ {
			s.points = append(s.points, r)
		} else if i > 1 && r.energyJ == readings[i-2].energyJ && r.atS-s.points[n-1].atS > 5*updateS {
			s.stills = append(s.stills, span{readings[i-1].atS, r.atS})
		}
	}
	if len(s.points) < 2 {
		return nil
	}
	s.span, s.intervalS = span{readings[0].atS, readings[len(readings)-1].atS}, medianGapS(s.points, nil)
	pollS := medianGapS(readings, nil)
	if s.staleS = min(pollS, updateS); len(s.points) > 2 && s.intervalS > 1.5*pollS {
		s.staleS = pollS
		s.points = s.points[1:] // the first row came somewhere inside a step
		if s.intervalS > 2*updateS {
			s.stills = nil // a coarse counter rests under a light load
		}
	}
	return s
}

// powerLog is nil without two readings.
func powerLog(kind source, readings []powerReading) *sensorLog {
	readings = meanByTime(readings)
	if len(readings) < 2 {
		return nil
	}
	s := &sensorLog{source: kind, readings: readings, span: span{readings[0].atS, readings[len(readings)-1].atS}}
	s.curve = curve{method: methodPowerReadings, points: accumulate(readings, 0)}
	s.intervalS = medianGapS(s.points, nil)
	// A sensor that is read more often than it changes repeats itself.
	s.stepS = min(updateS, medianGapS(s.points, func(i int) bool { return readings[i].powerW == readings[i-1].powerW }))
	if kind == anyPower {
		s.source = s.kind()
	}
	if s.source == average {
		s.stepS = 1
	}
	return s
}

// kind tells from the readings whether they are a one-second average, which takes that second to cross its range.
// It stays anyPower if they are too far apart, or the load never changes fast enough to show it.
func (s *sensorLog) kind() source {
	swingW, steep := rangeW(s.readings), false
	if s.intervalS > 5*updateS || swingW < 0.2*s.meanW(s.startS, s.endS) {
		return anyPower
	}
	for i, r := range s.readings[1:] {
		if before := s.readings[i]; math.Abs(r.powerW-before.powerW) > swingW*(r.atS-before.atS+3*updateS) {
			return instant
		}
		steep = steep || math.Abs(r.powerW-s.powerAt(r.atS-1)) > 0.7*swingW
	}
	if steep {
		return average
	}
	return anyPower
}

// meanByTime joins the readings that have one time stamp, as they do if it has only whole seconds.
// It leaves the readings as they are if there are none such.
func meanByTime(readings []powerReading) []powerReading {
	if slices.IsSortedFunc(readings, func(a, b powerReading) int { return cmp.Or(cmp.Compare(a.atS, b.atS), -1) }) {
		return readings
	}
	joined, n := make([]powerReading, 0, len(readings)), 0.0
	for _, r := range readings {
		if last := len(joined) - 1; last >= 0 && joined[last].atS == r.atS {
			n++
			joined[last].powerW += (r.powerW - joined[last].powerW) / n
		} else {
			joined, n = append(joined, r), 1
		}
	}
	return joined
}

// medianGapS is the usual time between the points that are not to be skipped. It is infinite without two such.
func medianGapS(points []counterValue, skip func(i int) bool) float64 {
	gapsS, lastS := make([]float64, 0, len(points)), points[0].atS
	for i, p := range points {
		if p.atS > lastS && (skip == nil || !skip(i)) {
			gapsS, lastS = append(gapsS, p.atS-lastS), p.atS
		}
	}
	if slices.Sort(gapsS); len(gapsS) == 0 {
		return math.Inf(1)
	}
	return gapsS[(len(gapsS)-1)/2]
}

// gaps returns the steps that reach into a window and are longer than leastS.
func (s *sensorLog) gaps(startS, endS, leastS float64) (gaps []span) {
	for i, last := s.step(startS), s.step(endS); i <= last; i++ {
		if gap := (span{s.points[i].atS, s.points[i+1].atS}); gap.endS-gap.startS > leastS &&
			gap.endS > startS && gap.startS < endS {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

func (s *sensorLog) longestGapS(startS, endS float64) (longestS float64) {
	for _, gap := range s.gaps(startS, endS, updateS) {
		longestS = max(longestS, gap.endS-gap.startS)
	}
	return longestS
}

func (s *sensorLog) errOutside() error {
	return fmt.Errorf("the readings cover only %.9g to %.9g s; check that both files are on one clock", s.startS,
		s.endS)
}

func (s *sensorLog) estimate(startS, endS float64) (r result) {
	seconds, earlyS, lateS := endS-startS, max(0, s.startS-startS), max(0, endS-s.endS)
	if max(earlyS, lateS) > 1.5*s.intervalS || earlyS+lateS > mostMissing*seconds {
		return failed(s.errOutside())
	}
	// A window from one reading to another needs no more than those two.
	leastS, onReading := max(2*s.intervalS, 2*s.stepS), func(atS float64) bool { return s.offS(atS) <= seconds/100 }
	if seconds < leastS*0.999 && (seconds < 2*s.stepS || seconds == 0 || !onReading(startS) || !onReading(endS)) {
		return failed(fmt.Errorf("readings at this rate need a window of at least %.3g s", leastS))
	}
	gaps := s.gaps(startS, endS, max(5*s.intervalS, 5*updateS))
	if s.source == counter {
		r = s.byCounter(startS, endS, gaps)
	} else {
		r = s.byPower(startS, endS, gaps)
	}
	r.edgeErrorJ = s.windowErrorJ(startS, endS, r.PowerW.Value)
	if s.staleS > 0 {
		nearW := func(atS float64) float64 { return s.powerRange(atS-s.staleS, atS+2*s.staleS).highW }
		r.edgeErrorJ.Value += s.staleS * max(nearW(startS), nearW(endS))
	}
	if r.Method == methodPowerReadings {
		lagS := averageLagS // unless the readings are known not to be an average
		if s.source == instant {
			lagS = instantLeadInS
		}
		r.edgeErrorJ.Value += math.Abs(s.sumJ(startS+lagS, endS+lagS) - s.sumJ(startS, endS))
	}
	return r
}

// offS is how far a time lies from the nearest point.
func (c curve) offS(atS float64) float64 {
	i := c.step(atS)
	return min(math.Abs(atS-c.points[i].atS), math.Abs(c.points[i+1].atS-atS))
}

// windowErrorJ is edgeErrorJ for one window, on a card whose power stays in the range seen in and next to it.
func (c curve) windowErrorJ(startS, endS, powerW float64) results.Float {
	i, k := max(0, c.step(startS-c.stepS)-1), min(len(c.points)-2, c.step(endS+c.stepS)+1)
	limits := c.powerRange(c.points[i].atS, c.points[k].atS)
	errorJ := c.edgeErrorJ([]span{{startS, endS}}, limits, powerW*(endS-startS))
	return results.Some(errorJ)
}

// byCounter needs readings only near the window's ends.
func (s *sensorLog) byCounter(startS, endS float64, gaps []span) (r result) {
	r.Method, r.PowerW = s.method, results.Some(s.meanW(startS, endS))
	stood := slices.ContainsFunc(s.stills, func(still span) bool { return still.endS > startS && still.startS < endS })
	if stood || s.powerRange(startS, math.Nextafter(endS, startS)).lowW < 0 {
		return failed(errCounterFault)
	}
	var guessedS float64
	for _, atS := range []float64{startS, endS} {
		inGap := slices.ContainsFunc(gaps, func(gap span) bool { return gap.startS < atS && atS < gap.endS })
		if offS := s.offS(atS); inGap || offS > 5*s.intervalS {
			guessedS += offS
		}
	}
	if guessedS > (endS-startS)/20 {
		return failed(errGap)
	} else if guessedS > 0 {
		r.Doubt = errors.New("an end of it lies in a gap of the log, so it may hold a little of the load next to it")
	}
	return r
}

// byPower knows nothing of the time in which the sensor was not read.
func (s *sensorLog) byPower(startS, endS float64, gaps []span) (r result) {
	var missingS float64
	for _, gap := range gaps {
		missingS += min(gap.endS, endS) - max(gap.startS, startS)
	}
	if missingS > mostMissing*(endS-startS) {
		return failed(fmt.Errorf("power was not read for %.3g s of it, first from %.9g to %.9g s; "+
			"give windows on either side", missingS, gaps[0].startS, gaps[0].endS))
	} else if missingS > 0 {
		r.Doubt = fmt.Errorf("power was not read for %.3g s of it, which is filled in from both sides", missingS)
	}
	r.Method, r.PowerW = s.method, results.Some(s.sumJ(startS, endS)/(endS-startS))
	if restW, ok := s.returnsToRest(startS, endS); ok {
		energyJ := s.sumJ(startS, endS+averageLeadInS) - restW*averageLeadInS
		r.Method, r.PowerW = methodPowerEnclosing, results.Some(energyJ/(endS-startS))
	} else if s.source == average && (span{startS, endS}) != s.span { // the whole log has nothing to shift in
		energyJ := s.sumJ(startS+averageLagS, endS+averageLagS)
		r.Method, r.PowerW = results.MethodAverage, results.Some(energyJ/(endS-startS))
	}
	r.Doubt = cmp.Or(r.Doubt, s.snapshotDoubt(startS, endS, r.PowerW.Value))
	return r
}

// powerAt interpolates the readings, and holds the first and the last.
func (s *sensorLog) powerAt(atS float64) float64 {
	a, b := s.readings[s.step(atS)], s.readings[s.step(atS)+1]
	return a.powerW + (b.powerW-a.powerW)*min(1, max(0, (atS-a.atS)/(b.atS-a.atS)))
}

// sumJ is the integral of powerAt.
func (s *sensorLog) sumJ(startS, endS float64) float64 {
	at := func(atS float64) float64 {
		i := s.step(atS)
		if atS > s.endS {
			i++
		}
		return s.points[i].energyJ + (atS-s.points[i].atS)*(s.readings[i].powerW+s.powerAt(atS))/2
	}
	return at(endS) - at(startS)
}

// returnsToRest recognises a job on a card that is otherwise at rest. A sensor that lags or averages still shows the
// job after its end, falling back within a second to the level before its start. That tail is the job's.
func (s *sensorLog) returnsToRest(startS, endS float64) (restW float64, ok bool) {
	const leastS, fallS, tolerance = 2, 1.5, 0.1
	if endS-startS < leastS || endS+averageLeadInS > s.endS || (s.source != average && s.intervalS > 5*updateS) {
		return 0, false
	}
	beforeW, afterW := s.powerAt(startS), s.powerAt(endS+averageLeadInS)
	slackW, tailW := tolerance*(s.meanW(startS, endS)-beforeW), s.powerAt(endS)-afterW
	for _, r := range readingsIn(s.readings, endS, endS+averageLeadInS) {
		if math.Abs(r.powerW-afterW) > tailW*(1-(r.atS-endS)/fallS)+slackW {
			return 0, false
		}
	}
	return (beforeW + afterW) / 2, math.Abs(beforeW-afterW) < slackW && tailW > slackW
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
		changeJ := (b.powerW - a.powerW) * (min(b.atS, endS) - max(a.atS, startS))
		squares += changeJ * changeJ
	}
	// Twice the standard error, with the variance taken from neighbours so that a trend adds little.
	if share := 2 * math.Sqrt(squares/2) / (powerW * (endS - startS)); share > allowed {
		return fmt.Errorf("the load changes between its readings, so its energy may be off by %.0f%%; "+
			"use a longer window, or log more often", 100*share)
	}
	return nil
}
