// Package energy turns a trace of sensor samples into the power of windows of time.
package energy

import (
	"errors"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/ticks"
	"github.com/flipwatt/flipwatt/results"
)

// A sensor's readings show the load before a window for this long into it. The counter of an H100
// lags by about 20 ms, instant power is one update old, and average power spans a second.
const (
	counterLeadInS = 0.1
	instantLeadInS = 0.2
	averageLeadInS = 1.1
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
	grid             ticks.Grid
	counter          []ticks.Poll
	instant, average []powerReading
	samples          []powerReading // the driver's own
	warmth           []tempReading
	judgement
}

type powerReading struct{ atS, powerW float64 }

// An Estimate is the mean power of a window.
type Estimate struct {
	// PowerW is unknown if the samples cannot give it.
	PowerW results.Float
	// Method is the energy_method, and Ticks the number of whole counter ticks used.
	Method string
	Ticks  int
	// Doubt says why the power is unknown or should not be trusted. It is nil for a sound estimate.
	Doubt error
}

// Add takes samples in order of time.
func (t *Trace) Add(samples ...results.Sample) {
	for _, s := range samples {
		if s.SampledS.Known { // such a row holds nothing else
			if s.SampledMW.Value > 0 {
				t.samples = append(t.samples, powerReading{s.SampledS.Value, s.SampledMW.Float64() / 1000})
			}
			continue
		}
		if t.admit(counter, s.CallEndS, s.EnergyMJ) {
			p := ticks.Poll{StartS: s.CallStartS, EndS: s.CallEndS, EnergyMJ: s.EnergyMJ.Value}
			t.counter = append(t.counter, p)
			t.grid.Add(p)
		}
		if t.admit(instant, s.CallEndS, s.PowerInstantMW) {
			t.instant = append(t.instant, powerReading{s.CallEndS, s.PowerInstantMW.Float64() / 1000})
		}
		if t.admit(average, s.CallEndS, s.PowerAvgMW) {
			t.average = append(t.average, powerReading{s.CallEndS, s.PowerAvgMW.Float64() / 1000})
		}
		if s.TempC.Known {
			t.warmth = append(t.warmth, tempReading{s.CallEndS, s.TempC.Float64()})
		}
		if t.nowS = s.CallEndS; s.Reasons.Value&powerCapReason != 0 {
			t.cappedS = s.CallEndS
		}
	}
}

// Forget frees the samples before a time, so that a long run takes no more memory than a short one.
func (t *Trace) Forget(beforeS float64) {
	t.counter = slices.DeleteFunc(t.counter, func(p ticks.Poll) bool { return p.EndS < beforeS })
	old := func(r powerReading) bool { return r.atS < beforeS }
	t.instant, t.average = slices.DeleteFunc(t.instant, old), slices.DeleteFunc(t.average, old)
	t.samples = slices.DeleteFunc(t.samples, old)
	t.warmth = slices.DeleteFunc(t.warmth, func(r tempReading) bool { return r.atS < beforeS })
	t.grid.Forget(beforeS)
}

// PeriodS is the fitted time between the counter's steps, if the samples show one.
func (t *Trace) PeriodS() results.Float {
	return results.Float{Value: t.grid.PeriodS(), Known: t.grid.PeriodS() > 0}
}

// Method returns the best energy_method that the samples allow, and the shortest window that it can
// measure. The name is empty if there is no power sensor at all.
func (t *Trace) Method() (name string, leastWindowS float64) {
	switch {
	case t.grid.PeriodS() > 0:
		// One period goes to the part ticks at the ends, and one allows for the polls after them.
		return results.MethodTicks, max(leastCounterWindowS, counterLeadInS+(leastTicks+1.5)*t.grid.PeriodS())
	case t.grid.Continuous() && t.pollsAreClose():
		return results.MethodCounter, leastCounterWindowS
	case len(t.instant) > 0:
		return results.MethodInstant, instantLeadInS + 0.3
	case len(t.average) > 0:
		return results.MethodAverage, averageLeadInS + 0.4
	default:
		return "", 0
	}
}

func (t *Trace) countsEnergy() bool {
	method, _ := t.Method()
	return method == results.MethodTicks || method == results.MethodCounter
}

// BestStartS returns the first time from earliestS on at which a steady window wastes nothing, because
// its lead-in ends just before a step.
func (t *Trace) BestStartS(earliestS float64) float64 {
	const lateS = 0.01 // a start may come this much too late
	return t.grid.NextS(earliestS+counterLeadInS+lateS) - counterLeadInS - lateS
}

// pollsAreClose tells a continuous counter from a stepped one that was polled too rarely to see it stand still.
func (t *Trace) pollsAreClose() bool {
	n := len(t.counter)
	return n > 1 && (t.counter[n-1].StartS-t.counter[0].StartS)/float64(n-1) < 0.04
}

// Steady estimates a window of constant load that began with the window.
func (t *Trace) Steady(startS, endS float64) Estimate { return t.Settled(startS, startS, endS) }

// Settled estimates a window of a constant load that has run since loadS. Readings that may still show the load before
// that are left out. A short window is taken from the driver's own power samples, where the trace has sound ones, and
// any other from the whole ticks inside it.
// It uses no reading from after the window, so it gives the same answer during a run and later.
func (t *Trace) Settled(loadS, startS, endS float64) Estimate {
	// Each estimator leaves out its lead-in, of which the time since loadS has served some or all.
	from := func(leadInS float64) float64 { return max(loadS, startS-leadInS) }
	method, leastS := t.Method()
	if endS-startS < max(leastS, LongestSampledS) && len(readingsIn(t.samples, startS, endS)) > 0 {
		// If they stand still, the counter may have stopped with them, too lately to show it.
		if e := t.sampled(from(sampledLeadInS), endS); e.Doubt == nil || errors.Is(e.Doubt, errStill) ||
			endS-startS < leastS {
			return e
		}
	}
	switch method {
	case results.MethodTicks, results.MethodCounter:
		fromS := from(counterLeadInS)
		e := t.steadyCounter(fromS, endS)
		if errors.Is(e.Doubt, errTooFewTicks) && t.grid.PeriodS() < fastPeriodS && len(t.instant) > 0 &&
			endS-startS >= leastCounterWindowS {
			return t.steadyInstant(from(instantLeadInS), endS)
		}
		e.Method = method
		return t.check(e, fromS, endS, t.compare(fromS, endS))
	case results.MethodInstant:
		return t.steadyInstant(from(instantLeadInS), endS)
	case results.MethodAverage:
		return t.check(meanPower(method, t.average, from(averageLeadInS)+averageLeadInS, endS), startS, endS, nil)
	default:
		return Estimate{Doubt: errNoSensor}
	}
}

// Course returns the readings between two times of the quickest sound source, which is the driver's own samples only
// if they are asked for and have no gap.
func (t *Trace) Course(fromS, toS float64, sampled bool) (powersW []float64) {
	if sampled && unbroken(t.samples, fromS, toS) {
		return t.course(driverSamples, fromS, toS)
	}
	for _, s := range []source{instant, counter, average} {
		if powersW = t.course(s, fromS, toS); powersW != nil {
			break
		}
	}
	return powersW
}

func (t *Trace) course(s source, fromS, toS float64) (powersW []float64) {
	if s == counter {
		return t.stepsW(fromS, toS)
	}
	for _, r := range readingsIn(t.readings(s), fromS, toS) {
		powersW = append(powersW, r.powerW)
	}
	return powersW
}

func (t *Trace) steadyInstant(startS, endS float64) Estimate {
	return t.check(meanPower(results.MethodInstant, t.instant, startS+instantLeadInS, endS), startS, endS, nil)
}

// meanPower integrates readings, which need not be evenly spaced, by the trapezoid rule.
func meanPower(method string, readings []powerReading, fromS, toS float64) Estimate {
	inside := readingsIn(readings, fromS, toS)
	if len(inside) < 2 {
		return Estimate{Method: method, Doubt: errors.New("too few power readings fall inside the window")}
	}
	var energyJ float64
	for i, r := range inside[1:] {
		energyJ += (r.atS - inside[i].atS) * (r.powerW + inside[i].powerW) / 2
	}
	return Estimate{Method: method, PowerW: results.Some(energyJ / (inside[len(inside)-1].atS - inside[0].atS))}
}

// SensorW is the mean reading of the power sensor in a window of constant load, without the counter.
func (t *Trace) SensorW(startS, endS float64) results.Float {
	if len(t.instant) > 0 {
		return meanPower("", t.instant, startS+instantLeadInS, endS).PowerW
	}
	return meanPower("", t.average, startS+averageLeadInS, endS).PowerW
}
