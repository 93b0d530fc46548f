// Package energy turns a trace of sensor samples into the power of windows of time.
//
// A run, a measured program and a log all become a Trace, which has two estimators for any sensor. Settled gives the power
// of a steady load, from the readings that lie wholly inside its window. Spans gives the energy of any load, from the
// readings that enclose its windows.
package energy

import (
	"errors"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/ticks"
	"github.com/flipwatt/flipwatt/results"
)

const (
	leastTicks = 2
	// leastCounterWindowS allows for the sampler, which does not read a fast counter at every step.
	leastCounterWindowS = 0.4
	// On a counter that steps faster than this, a busy host's delays can hide which step a poll has read.
	fastPeriodS = 0.05
)

var errNoSensor = errors.New(
	"the samples have no power readings, and too few close polls of the counter to find its ticks")

// A Trace turns sensor samples into the energy of windows of time. The zero value is ready.
type Trace struct {
	readings [anyPower + 1]readings // by sensor
	curves   [anyPower + 1]curve    // what wholeCurve has made of those
	// counter has the times before and after each read of the counter, which only flipwatt's own samples tell.
	counter []ticks.Poll
	grid    ticks.Grid
	tempsC  readings
	judgement
}

// An Estimate is the mean power of a window.
type Estimate struct {
	// PowerW is unknown if the samples cannot give it.
	PowerW results.Float
	// Method is the energy_method, and Ticks the number of whole counter ticks used.
	Method string
	Ticks  int
	// EdgeErrorJ is the most that the window's ends and any gaps can move its energy. A steady load has none.
	EdgeErrorJ results.Float
	// Doubt says why the power is unknown or should not be trusted. It is nil for a sound estimate.
	Doubt error
}

// Add takes samples in order of time.
func (t *Trace) Add(samples ...results.Sample) {
	clear(t.curves[:])
	for _, s := range samples {
		if s.SampledS.Known { // such a row holds nothing else
			if s.SampledMW.Value > 0 {
				t.addReading(driverSamples, s.SampledS.Value, s.SampledMW)
			}
			continue
		}
		if t.admit(counter, s.CallEndS, s.EnergyMJ) {
			p := ticks.Poll{StartS: s.CallStartS, EndS: s.CallEndS, EnergyMJ: s.EnergyMJ.Value}
			t.counter = append(t.counter, p)
			t.grid.Add(p)
			t.addReading(counter, s.CallStartS, s.EnergyMJ)
		}
		if t.admit(instant, s.CallEndS, s.PowerInstantMW) {
			t.addReading(instant, s.CallEndS, s.PowerInstantMW)
		}
		if t.admit(average, s.CallEndS, s.PowerAvgMW) {
			t.addReading(average, s.CallEndS, s.PowerAvgMW)
		}
		if s.TempC.Known {
			t.tempsC = append(t.tempsC, reading{s.CallEndS, s.TempC.Float64()})
		}
		if t.nowS = s.CallEndS; s.Reasons.Value&powerCapReason != 0 {
			t.cappedS = s.CallEndS
		}
	}
}

func (t *Trace) addReading(s sensor, atS float64, thousandths results.Int) {
	t.readings[s] = append(t.readings[s], reading{atS, thousandths.Float64() / 1000})
}

// Forget frees the samples before a time, so that a long run takes no more memory than a short one.
func (t *Trace) Forget(beforeS float64) {
	t.counter = slices.DeleteFunc(t.counter, func(p ticks.Poll) bool { return p.EndS < beforeS })
	old := func(r reading) bool { return r.atS < beforeS }
	for s := range t.readings {
		t.readings[s] = slices.DeleteFunc(t.readings[s], old)
	}
	t.tempsC = slices.DeleteFunc(t.tempsC, old)
	t.grid.Forget(beforeS)
	clear(t.curves[:])
}

// PeriodS is the fitted time between the counter's steps, if the samples show one.
func (t *Trace) PeriodS() results.Float {
	return results.Float{Value: t.grid.PeriodS(), Known: t.grid.PeriodS() > 0}
}

// Method returns the best energy_method that the samples allow, and the shortest window that it can
// measure. The name is empty if there is no power sensor at all.
func (t *Trace) Method() (name string, leastWindowS float64) {
	switch t.best() {
	case counter:
		if t.grid.PeriodS() == 0 {
			return results.MethodCounter, leastCounterWindowS
		}
		// One period goes to the part ticks at the ends, and one allows for the polls after them.
		return results.MethodTicks, max(leastCounterWindowS, counterLeadInS+(leastTicks+1.5)*t.grid.PeriodS())
	case instant:
		return results.MethodInstant, instantLeadInS + 0.3
	case average:
		return results.MethodAverage, averageLeadInS + 0.4
	}
	return "", 0
}

// having returns those of some sensors that have readings.
func (t *Trace) having(sensors []sensor) []sensor {
	return lists.Filter(sensors, func(s sensor) bool { return len(t.readings[s]) > 1 })
}

// best is the sensor that estimates use during a run. It is anyPower, which a run never has, if there is none.
func (t *Trace) best() sensor {
	// A stepped counter that is polled too rarely to be seen standing still is not a continuous one.
	const closeS = 0.04
	switch n := len(t.counter); {
	case t.grid.PeriodS() > 0,
		t.grid.Continuous() && n > 1 && (t.counter[n-1].StartS-t.counter[0].StartS)/float64(n-1) < closeS:
		return counter
	case len(t.readings[instant]) > 0:
		return instant
	case len(t.readings[average]) > 0:
		return average
	}
	return anyPower
}

// BestStartS returns the first time from earliestS on at which a steady window wastes nothing, because
// its lead-in ends just before a step.
func (t *Trace) BestStartS(earliestS float64) float64 {
	const lateS = 0.01 // a start may come this much too late
	return t.grid.NextS(earliestS+counterLeadInS+lateS) - counterLeadInS - lateS
}

// Steady estimates a window of constant load that began with the window.
func (t *Trace) Steady(startS, endS float64) Estimate { return t.Settled(startS, startS, endS) }

// Settled estimates a window of a constant load that has run since loadS. Readings that may still show the load before
// that are left out. A short window is taken from the driver's own power samples, where the trace has sound ones, and
// any other from the whole ticks inside it.
// It uses no reading from after the window, so it gives the same answer during a run and later.
func (t *Trace) Settled(loadS, startS, endS float64) Estimate {
	// Each sensor leaves out its lead-in, of which the time since loadS has served some or all.
	from := func(s sensor) float64 { return max(loadS, startS-traits[s].leadInS) }
	method, leastS := t.Method()
	if endS-startS < max(leastS, LongestSampledS) && len(t.readings[driverSamples].in(startS, endS)) > 0 {
		// If they stand still, the counter may have stopped with them, too lately to show it.
		if e := t.sampled(from(driverSamples), endS); e.Doubt == nil || errors.Is(e.Doubt, errStill) || endS-startS < leastS {
			return e
		}
	}
	switch t.best() {
	case counter:
		e := t.steadyCounter(from(counter), endS)
		if !errors.Is(e.Doubt, errTooFewTicks) || t.grid.PeriodS() >= fastPeriodS || len(t.readings[instant]) == 0 ||
			endS-startS < leastCounterWindowS {
			e.Method = method
			return t.check(counter, e, from(counter), endS, t.compare(from(counter), endS))
		}
		fallthrough
	case instant:
		return t.check(instant, t.steadyPower(instant, from(instant), endS), from(instant), endS, nil)
	case average:
		return t.check(average, t.steadyPower(average, from(average), endS), startS, endS, nil)
	}
	return Estimate{Doubt: errNoSensor}
}

// steadyPower is the mean of a power sensor's readings after its lead-in.
func (t *Trace) steadyPower(s sensor, startS, endS float64) Estimate {
	e := Estimate{Method: traits[s].method, PowerW: results.Some(t.meanW(s, startS+traits[s].leadInS, endS))}
	if !e.PowerW.Known {
		e.Doubt = errors.New("too few power readings fall inside the window")
	}
	return e
}

// Course returns the readings between two times of the quickest sound sensor, which is the driver's own samples only
// if they are asked for and have no gap.
func (t *Trace) Course(fromS, toS float64, sampled bool) (powersW []float64) {
	if sampled && t.sampledThroughout(fromS, toS) {
		return t.course(driverSamples, fromS, toS)
	}
	for _, s := range []sensor{instant, counter, average} {
		if powersW = t.course(s, fromS, toS); powersW != nil {
			break
		}
	}
	return powersW
}

func (t *Trace) course(s sensor, fromS, toS float64) (powersW []float64) {
	if s == counter {
		return t.stepsW(fromS, toS)
	}
	for _, r := range t.readings[s].in(fromS, toS) {
		powersW = append(powersW, r.value)
	}
	return powersW
}

// SensorW is the mean reading of the power sensor in a window of constant load, without the counter.
func (t *Trace) SensorW(startS, endS float64) results.Float {
	if len(t.readings[instant]) > 0 {
		return t.steadyPower(instant, startS, endS).PowerW
	}
	return t.steadyPower(average, startS, endS).PowerW
}
