package engine

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/results"
)

// testSensor finds out how energy can be measured on this card. load keeps the card busy for a time.
func (s *session) testSensor(load func(time.Duration) error) error {
	const least, most, slice = 1200 * time.Millisecond, 7 * time.Second, 200 * time.Millisecond
	s.enter("testing the sensors")
	start, startS := s.clock.Now(), s.nowS()
	for {
		if err := cmp.Or(load(slice), s.collect()); err != nil {
			return err
		}
		elapsed := s.clock.Now() - start
		hasCounter := slices.ContainsFunc(s.recent, func(sample results.Sample) bool { return sample.EnergyMJ.Known })
		method, leastWindowS := s.trace.Method()
		decided := method == results.MethodTicks || method == results.MethodCounter || !hasCounter
		if elapsed > most || (decided && elapsed > least && elapsed.Seconds() > 1.5*leastWindowS) {
			break
		}
	}
	test := &results.SelfTest{TickPeriodS: s.trace.PeriodS(), PowerW: s.trace.SensorW(startS, s.nowS())}
	s.record.SelfTest = test
	if test.Method, _ = s.trace.Method(); test.Method == "" {
		return results.Unsupported.Errorf("%s has no working power sensor or energy counter, so energy cannot be measured. "+
			"Use another card; perf, dispatch, validate and bench still work here", s.record.Card.Name)
	}
	if test.Method == results.MethodTicks || test.Method == results.MethodCounter {
		test.CounterW, test.ReadS = s.trace.Steady(startS, s.nowS()).PowerW, medianReadS(s.recent)
	}
	return nil
}

func medianReadS(samples []results.Sample) results.Float {
	reads := make([]float64, len(samples))
	for i, sample := range samples {
		reads[i] = sample.CallEndS - sample.CallStartS
	}
	slices.Sort(reads)
	return results.Some(microseconds(reads[len(reads)/2]))
}

// leastWindow is the shortest window that this card's sensor can measure, rounded up to 50 ms.
func (s *session) leastWindow() time.Duration {
	const step = 50 * time.Millisecond
	_, seconds := s.trace.Method()
	return time.Duration(math.Ceil(seconds/step.Seconds()-0.1)) * step
}

func (s *session) checkWindow(window time.Duration) error {
	if least := s.leastWindow(); window < least {
		return results.BadInput.Errorf("a window of %v is too short for this card's sensor (energy method %s); use --window %v or more",
			window, s.record.SelfTest.Method, least)
	}
	return nil
}

// measureIdle takes the power of the card at rest, at the temperature it has been warmed to.
func (s *session) measureIdle() error {
	const windDown = 150 * time.Millisecond
	s.enter("measuring idle power")
	return s.inQuiet(func() error {
		startS := s.nowS() + windDown.Seconds()
		err := s.rest(windDown + s.leastWindow())
		s.idleW = s.trace.Steady(startS, s.nowS()).PowerW
		return err
	})
}
