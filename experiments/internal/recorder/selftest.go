package recorder

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/results"
)

// SelfTest finds out how energy can be measured on this card. load keeps the card busy for a time.
func (r *Recorder) SelfTest(load func(time.Duration) error) (*results.SelfTest, error) {
	const least, most, slice = 1200 * time.Millisecond, 7 * time.Second, 200 * time.Millisecond
	start, startS := r.clock.Now(), r.NowS()
	for {
		if err := cmp.Or(load(slice), r.Collect()); err != nil {
			return nil, err
		}
		elapsed := r.clock.Now() - start
		hasCounter := slices.ContainsFunc(r.recent, func(s results.Sample) bool { return s.EnergyMJ.Known })
		method, leastWindowS := r.Trace.Method()
		decided := method == results.MethodTicks || method == results.MethodCounter || !hasCounter
		if elapsed > most || (decided && elapsed > least && elapsed.Seconds() > 1.5*leastWindowS) {
			break
		}
	}
	test := &results.SelfTest{TickPeriodS: r.Trace.PeriodS(), PowerW: r.Trace.SensorW(startS, r.NowS())}
	if test.Method, _ = r.Trace.Method(); test.Method == "" {
		return nil, results.Unsupported.Errorf("%s has no working power sensor or energy counter, so energy cannot be "+
			"measured. Use another card; perf, dispatch, validate and bench still work here", r.sensor.Card().Name)
	}
	if test.Method == results.MethodTicks || test.Method == results.MethodCounter {
		test.CounterW, test.ReadS = r.Trace.Steady(startS, r.NowS()).PowerW, medianReadS(r.recent)
	}
	return test, nil
}

func medianReadS(samples []results.Sample) results.Float {
	reads := make([]float64, len(samples))
	for i, sample := range samples {
		reads[i] = sample.CallEndS - sample.CallStartS
	}
	slices.Sort(reads)
	return results.Some(microseconds(reads[len(reads)/2]))
}

// LeastWindow is the shortest window that this card's sensor can measure, rounded up to 50 ms.
func (r *Recorder) LeastWindow() time.Duration {
	const step = 50 * time.Millisecond
	_, seconds := r.Trace.Method()
	return time.Duration(math.Ceil(seconds/step.Seconds()-0.1)) * step
}

// CheckWindow refuses a window that is shorter than LeastWindow.
func (r *Recorder) CheckWindow(window time.Duration) error {
	if method, _ := r.Trace.Method(); window < r.LeastWindow() {
		return results.BadInput.Errorf("a window of %v is too short for this card's sensor (energy method %s); "+
			"use --window %v or more", window, method, r.LeastWindow())
	}
	return nil
}

// MeasureIdle takes the power of the card at rest, at the temperature it has been warmed to.
func (r *Recorder) MeasureIdle() error {
	const windDown = 150 * time.Millisecond
	return r.Quietly(func() error {
		startS := r.NowS() + windDown.Seconds()
		err := r.Rest(windDown + r.LeastWindow())
		r.idleW = r.Trace.Steady(startS, r.NowS()).PowerW
		return err
	})
}
