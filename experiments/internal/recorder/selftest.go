package recorder

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/results"
)

// A Load keeps the card busy for a time.
type Load func(time.Duration) error

// SelfTest finds out how energy can be measured on this card, under a steady load.
// If no sensor moves under it, a heavy one shows whether they are stuck. That may be nil.
func (r *Recorder) SelfTest(load, heavy Load) (*results.SelfTest, error) {
	const slice = 100 * time.Millisecond
	card, startS := r.sensor.Card(), r.NowS()
	test := &results.SelfTest{}
	for judged := false; !judged; {
		if err := cmp.Or(load(slice), r.Collect()); err != nil {
			return nil, err
		}
		test.TickPeriodS = r.Trace.PeriodS()
		judged = r.Trace.Judge(startS, r.NowS(), card.PowerLimitW)
	}
	endS := r.NowS()
	if heavy != nil && r.Trace.Motionless(startS) {
		if err := r.checkStuck(heavy, card.PowerLimitW); err != nil {
			return nil, err
		}
	}
	test.PowerW = r.Trace.SensorW(startS, endS)
	if test.Method, _ = r.Trace.Method(); test.Method == "" {
		return nil, results.Unsupported.Errorf("%s has no working power sensor or energy counter%s, so energy cannot "+
			"be measured. Use another card; perf, dispatch, validate and bench still work here", card.Name, r.faults())
	}
	if test.Method == results.MethodTicks || test.Method == results.MethodCounter {
		test.CounterW, test.ReadS = r.Trace.Steady(startS, endS).PowerW, medianReadS(r.recent)
	}
	r.tested, r.limitW, r.fullMHz = test.Method, card.PowerLimitW, card.MaxSMMHz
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

// checkStuck rests the card and then loads it. The trace sets aside the sources that stand still while the die warms.
func (r *Recorder) checkStuck(heavy Load, limitW results.Float) error {
	const rest, work = 300 * time.Millisecond, time.Second
	startS := r.NowS()
	if err := cmp.Or(r.Rest(rest), heavy(work), r.Collect()); err != nil {
		return err
	}
	r.Trace.Review(limitW)
	if !r.Trace.Motionless(startS) {
		return nil
	}
	if !r.TempC().Known {
		return results.Unsupported.Errorf("the power sensors of %s are stuck: they read the same at rest and under load, "+
			"so energy cannot be measured. Use another card", r.sensor.Card().Name)
	}
	return r.opts.Doubt(results.Doubt{
		Message: "neither the power nor the temperature moved between rest and a heavy load",
		Remedy:  "Check with nvidia-smi that they are readings of this card, before you use the results",
	})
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
