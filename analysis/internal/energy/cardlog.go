package energy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/results"
)

// A cardLog is one card's rows of a log. It chooses the estimator for a window.
type cardLog struct {
	name string
	// trace is filled only from a samples.csv. resumed says that it is of several sessions.
	trace   Trace
	resumed bool

	counter                 []counterValue
	instant, average, power []powerReading
	// zeros are the readings of 0 W, which some loggers write for a failed one.
	zeros []powerReading
	// sensors has those that answered, in order of preference for a long window.
	sensors []*sensorLog
}

// A result is an estimate for one window of a log.
type result struct {
	Estimate
	edgeErrorJ results.Float
}

func failed(err error) result { return result{Estimate: Estimate{Doubt: err}} }

func (c *cardLog) add(r results.Reading) {
	if r.Sample != (results.Sample{}) {
		c.trace.Add(r.Sample)
		return
	}
	if r.EnergyJ.Known {
		c.counter = append(c.counter, counterValue{r.AtS, r.EnergyJ.Value})
	}
	add := func(readings *[]powerReading, powerW results.Float) {
		if powerW.Known {
			*readings = append(*readings, powerReading{r.AtS, powerW.Value})
		}
		if powerW == results.Some(0.0) {
			c.zeros = append(c.zeros, powerReading{atS: r.AtS})
		}
	}
	add(&c.instant, r.InstantW)
	add(&c.average, r.AverageW)
	add(&c.power, r.PowerW)
}

func (c *cardLog) finish() {
	for _, p := range c.trace.counter {
		c.counter = append(c.counter, counterValue{p.StartS, float64(p.EnergyMJ) / 1000})
	}
	if len(c.trace.instant)+len(c.trace.average) > 0 {
		c.instant, c.average = c.trace.instant, c.trace.average
	}
	c.sensors = slices.DeleteFunc([]*sensorLog{
		counterLog(c.counter), powerLog(average, c.average), powerLog(anyPower, c.power), powerLog(instant, c.instant),
	}, func(s *sensorLog) bool { return s == nil })
	c.counter = nil
}

// whole is the window from the card's first reading to its last.
func (c *cardLog) whole() results.Window {
	w := results.Window{StartS: math.Inf(1), EndS: math.Inf(-1)}
	for _, s := range c.sensors {
		w.StartS, w.EndS = min(w.StartS, s.startS), max(w.EndS, s.endS)
	}
	if w.Cells = []string{results.Some(w.StartS).String(), results.Some(w.EndS).String()}; len(c.sensors) == 0 {
		w.StartS, w.EndS = 0, 0
	}
	return w
}

func (c *cardLog) estimate(startS, endS float64) result {
	if len(c.sensors) == 0 {
		return failed(errors.New("the card has no readings"))
	}
	r, ok := c.byTrace(startS, endS)
	if !ok {
		r = c.bySensors(startS, endS)
	}
	if c.resumed && c.sensors[0].longestGapS(startS, endS) > sessionGapS {
		r = failed(errors.New("the run was resumed inside it, and the trace does not say how much time passed"))
	}
	if !r.PowerW.Known {
		return failed(r.Doubt)
	}
	r.edgeErrorJ.Value = math.Round(r.edgeErrorJ.Value*1e6) / 1e6 // so that none is 0, and not 1e-13
	if r.PowerW.Value < leastLikelyW || r.PowerW.Value > mostLikelyW {
		r.Doubt = fmt.Errorf("no card draws %.3g W; check the units of time and readings, that energy is a running "+
			"total, and that failed readings are left empty", r.PowerW.Value)
	}
	if zeros := readingsIn(c.zeros, startS, endS); len(zeros) > 0 && r.Method != methodCounterReadings {
		r.Doubt = cmp.Or(r.Doubt, fmt.Errorf("it holds readings of 0 W, the first at %.9g s, which count as such; "+
			"if they are failed ones, leave those cells empty", zeros[0].atS))
	}
	if share := r.edgeErrorJ.Value / (r.PowerW.Value * (endS - startS)); r.Doubt == nil && share > mostEdgeShare {
		r.Doubt = fmt.Errorf("its ends fall between readings, which can move its energy by %.0f%%; "+
			"use a longer window", 100*share)
	}
	return r
}

const (
	// sessionGapS is just under the time that a resumed run leaves between its sessions' samples.
	sessionGapS = 9.9
	// mostEdgeShare is the edge error, as a share of the energy, that passes without a warning.
	mostEdgeShare = 0.1
	// A mean power outside this range, which holds a whole machine too, comes from a wrong unit.
	leastLikelyW, mostLikelyW = 1, 15e3
)

// byTrace applies the estimators of run and measure, if the samples are as close together as theirs.
func (c *cardLog) byTrace(startS, endS float64) (r result, ok bool) {
	t := &c.trace
	method, leastS := t.Method()
	if method == "" || (!t.countsEnergy() && (c.sensors[0].source == counter || c.sensors[0].intervalS > 2*updateS)) {
		return r, false
	}
	sensor, steady := c.sensors[0], t.Steady(startS, endS)
	stepS := max(updateS, t.grid.PeriodS())
	switch {
	case steady.Method == results.MethodSamples:
		readings := readingsIn(t.samples, startS+sampledLeadInS, endS)
		if steady.Doubt == nil && rangeW(readings) > 0.2*steady.PowerW.Value {
			steady.Doubt = errors.New("it is too short for anything but a steady load, and the load changes")
		}
		return result{Estimate: steady}, true
	case startS < sensor.startS-1.5*stepS || endS > sensor.endS+1.5*stepS:
		return failed(sensor.errOutside()), true
	case endS-startS < leastS && (steady.Doubt != nil || !t.countsEnergy()):
		return failed(fmt.Errorf("this sensor needs a window of at least %.2f s", leastS)), true
	case sensor.longestGapS(startS+stepS, endS-stepS) < 5*stepS && t.isSteady(steady, startS, endS):
		return result{Estimate: steady}, true
	case !t.countsEnergy():
		return r, false
	}
	reachS := t.MarginS() + (endS-startS)/20
	around, err := t.curve(startS-reachS, endS+reachS)
	if err != nil || len(around.points) < 2 {
		return failed(cmp.Or(err, errGap)), true
	}
	steps := sensorLog{source: counter, curve: around, span: sensor.span, intervalS: stepS}
	steps.method = methodCounterReadings
	polled := func(atS float64) bool { return steps.longestGapS(atS-stepS, atS+stepS) < 5*stepS }
	if polled(startS) && polled(endS) {
		if r.Estimate = t.Enclosing(startS, endS); !errors.Is(r.Doubt, errNotEnclosed) {
			r.edgeErrorJ = around.windowErrorJ(startS, endS, r.PowerW.Value)
			return r, true
		}
	}
	if r = steps.estimate(startS, endS); r.PowerW.Known {
		r.Estimate = t.check(r.Estimate, startS, endS, t.compareUnsteady(startS, endS))
	}
	return r, true
}

// bySensors takes the first sensor that covers a window. A counter misses nothing between its readings and an
// average little, but only instant power resolves a few seconds.
func (c *cardLog) bySensors(startS, endS float64) (r result) {
	const shortS = 5
	sensors := slices.Clone(c.sensors)
	if last := len(sensors) - 1; sensors[last].source == instant && sensors[last].intervalS < 2*updateS &&
		endS-startS < shortS {
		firstPower := slices.IndexFunc(sensors, func(s *sensorLog) bool { return s.source != counter })
		sensors[firstPower], sensors[last] = sensors[last], sensors[firstPower]
	}
	var firstErr error
	for i, s := range sensors {
		if r = s.estimate(startS, endS); !r.PowerW.Known {
			firstErr = cmp.Or(firstErr, r.Doubt)
			continue
		}
		if errors.Is(firstErr, errCounterFault) {
			r.Doubt = fmt.Errorf("%w, so the power readings are used", firstErr)
		} else if s.source == counter && i+1 < len(sensors) {
			r.Doubt = cmp.Or(r.disagreement(sensors[i+1].estimate(startS, endS), endS-startS), r.Doubt)
		}
		return r
	}
	return failed(firstErr)
}

// disagreement holds the counter's result against a power sensor's.
func (r result) disagreement(power result, seconds float64) error {
	const allowed = 0.1
	apartW := math.Abs(r.PowerW.Value-power.PowerW.Value) - (r.edgeErrorJ.Value+power.edgeErrorJ.Value)/seconds
	if power.Doubt != nil || apartW <= allowed*power.PowerW.Value {
		return nil
	}
	return fmt.Errorf("the energy counter gives %.4g W and the power readings %.4g W; check their units, "+
		"and choose one with --energy or --power", r.PowerW.Value, power.PowerW.Value)
}
