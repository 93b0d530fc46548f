package recorder

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

// SelfTest finds out how energy can be measured on this card. load keeps the card busy for a time.
func (r *Recorder) SelfTest(load func(time.Duration) error) (*results.SelfTest, error) {
	const slice = 200 * time.Millisecond
	card, startS := r.sensor.Card(), r.NowS()
	test := &results.SelfTest{}
	for judged := false; !judged; judged = r.Trace.Judge(startS, r.NowS(), card.PowerLimitW) {
		if err := cmp.Or(load(slice), r.Collect()); err != nil {
			return nil, err
		}
		test.TickPeriodS = r.Trace.PeriodS()
	}
	test.PowerW = r.Trace.SensorW(startS, r.NowS())
	if test.Method, _ = r.Trace.Method(); test.Method == "" {
		return nil, results.Unsupported.Errorf("%s has no working power sensor or energy counter%s, so energy cannot "+
			"be measured. Use another card; perf, dispatch, validate and bench still work here", card.Name, r.faults())
	}
	if test.Method == results.MethodTicks || test.Method == results.MethodCounter {
		test.CounterW, test.ReadS = r.Trace.Steady(startS, r.NowS()).PowerW, medianReadS(r.recent)
	}
	r.tested, r.limitW = test.Method, card.PowerLimitW
	if !r.sensor.Processes().Known {
		err := r.opts.Doubt(results.Doubt{
			Message: "the driver does not list the card's processes, so another one would go unnoticed",
			Remedy:  "Make sure that you have the card to yourself",
		})
		if err != nil {
			return nil, err
		}
	}
	return test, r.review()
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

// A WindowError is a window that is too short for the card's sensor.
type WindowError struct {
	Window, Least time.Duration
	why           string
}

func (e WindowError) Error() string {
	return fmt.Sprintf("a window of %v is too short for this card's sensor, with %s; use --window %v or more",
		e.Window, e.why, e.Least)
}

// CheckWindow refuses a window that is shorter than LeastWindow, now and whenever the energy method changes.
func (r *Recorder) CheckWindow(window time.Duration) error {
	r.window = window
	if method, _ := r.Trace.Method(); window < r.LeastWindow() {
		return results.BadInput.Errorf("%w", WindowError{window, r.LeastWindow(),
			"energy method " + method + r.faults()})
	}
	return nil
}

// MeasureIdle takes the power of the card at rest, at the temperature it has been warmed to. Every row's energy above
// idle rests on it, so a doubtful value is not used.
func (r *Recorder) MeasureIdle() error {
	const windDown, tries = 150 * time.Millisecond, 3
	return r.Quietly(func() error {
		var idle analysis.Estimate
		for range tries {
			startS := r.NowS() + windDown.Seconds()
			if err := cmp.Or(r.Rest(windDown+r.LeastWindow()), r.AwaitSensor()); err != nil {
				return err
			}
			if idle = r.Trace.Steady(startS, r.NowS()); idle.Doubt == nil {
				r.idleW = idle.PowerW
				return nil
			}
		}
		r.idleW = results.Float{}
		return r.opts.Doubt(results.Doubt{
			Message: fmt.Sprintf("idle power and energy above idle are left empty, because at rest %v", idle.Doubt),
			Remedy:  checkSensors,
		})
	})
}
