// Package energy turns a trace of sensor samples into the power of windows of time.
package energy

import (
	"errors"
	"fmt"
	"math"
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
	// The counter and the power sensor may differ by these shares before a window is flagged, and
	// before it gets no energy.
	flaggedDisagreement  = 0.05
	unusableDisagreement = 0.25
)

var errNoSensor = errors.New(
	"the samples have no power readings, and too few close polls of the counter to find its ticks")

// A Trace turns sensor samples into the energy of windows of time. The zero value is ready.
type Trace struct {
	grid             ticks.Grid
	counter          []ticks.Poll
	instant, average []powerReading
	samples          []powerReading // the driver's own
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
		if s.EnergyMJ.Known && s.EnergyMJ.Value > 0 {
			p := ticks.Poll{StartS: s.CallStartS, EndS: s.CallEndS, EnergyMJ: s.EnergyMJ.Value}
			t.counter = append(t.counter, p)
			t.grid.Add(p)
		}
		t.instant = appendPower(t.instant, s.CallEndS, s.PowerInstantMW)
		t.average = appendPower(t.average, s.CallEndS, s.PowerAvgMW)
		if s.SampledS.Known {
			t.samples = appendPower(t.samples, s.SampledS.Value, s.SampledMW)
		}
	}
}

func appendPower(readings []powerReading, atS float64, mw results.Int) []powerReading {
	if !mw.Known || mw.Value <= 0 {
		return readings
	}
	return append(readings, powerReading{atS, mw.Float64() / 1000})
}

// Forget frees the samples before a time, so that a long run takes no more memory than a short one.
func (t *Trace) Forget(beforeS float64) {
	t.counter = slices.DeleteFunc(t.counter, func(p ticks.Poll) bool { return p.EndS < beforeS })
	old := func(r powerReading) bool { return r.atS < beforeS }
	t.instant, t.average = slices.DeleteFunc(t.instant, old), slices.DeleteFunc(t.average, old)
	t.samples = slices.DeleteFunc(t.samples, old)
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
		return results.MethodTicks, counterLeadInS + (leastTicks+1.5)*t.grid.PeriodS()
	case t.grid.Continuous() && t.pollsAreClose():
		return results.MethodCounter, 4 * counterLeadInS
	case len(t.instant) > 0:
		return results.MethodInstant, instantLeadInS + 0.3
	case len(t.average) > 0:
		return results.MethodAverage, averageLeadInS + 0.4
	default:
		return "", 0
	}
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

// Steady estimates a window of constant load, from the whole ticks inside it after a lead-in.
// If it is too short for that, the driver's own power samples serve, where the trace has them.
// It uses no reading from after the window, so it gives the same answer during a run and later.
func (t *Trace) Steady(startS, endS float64) Estimate {
	if _, leastS := t.Method(); endS-startS < leastS && len(readingsIn(t.samples, startS, endS)) > 0 {
		return t.sampled(startS, endS)
	}
	switch method, _ := t.Method(); method {
	case results.MethodTicks, results.MethodCounter:
		e := t.steadyCounter(startS, endS)
		e.Method = method
		return t.crossCheck(e, startS, endS)
	case results.MethodInstant:
		return meanPower(method, t.instant, startS+instantLeadInS, endS)
	case results.MethodAverage:
		return meanPower(method, t.average, startS+averageLeadInS, endS)
	default:
		return Estimate{Doubt: errNoSensor}
	}
}

// crossCheck holds the counter against the power sensor, where that has a reading for the window.
func (t *Trace) crossCheck(e Estimate, startS, endS float64) Estimate {
	sensorW := t.SensorW(startS, endS)
	if off := math.Abs(e.PowerW.Float64()/sensorW.Float64() - 1); off > flaggedDisagreement {
		e.Doubt = fmt.Errorf("the energy counter gives %.0f W and the power sensor %.0f W", e.PowerW.Value, sensorW.Value)
		if off > unusableDisagreement {
			e.PowerW = results.Float{}
		}
	}
	return e
}

// meanPower integrates readings, which need not be evenly spaced, by the trapezoid rule.
func meanPower(method string, readings []powerReading, fromS, toS float64) Estimate {
	if readings = readingsIn(readings, fromS, toS); len(readings) < 2 {
		return Estimate{Method: method, Doubt: errors.New("too few power readings fall inside the window")}
	}
	var energyJ float64
	for i := 1; i < len(readings); i++ {
		energyJ += (readings[i].atS - readings[i-1].atS) * (readings[i].powerW + readings[i-1].powerW) / 2
	}
	return Estimate{Method: method, PowerW: results.Some(energyJ / (readings[len(readings)-1].atS - readings[0].atS))}
}

// SensorW is the mean reading of the power sensor in a window of constant load, without the counter.
func (t *Trace) SensorW(startS, endS float64) results.Float {
	if len(t.instant) > 0 {
		return meanPower("", t.instant, startS+instantLeadInS, endS).PowerW
	}
	return meanPower("", t.average, startS+averageLeadInS, endS).PowerW
}
