package recorder

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flipwatt/flipwatt/results"
)

const checkSensors = "Check the sensors with flipwatt doctor"

// health is what the recorder keeps in order to act on the trace's judgement of the sensors.
type health struct {
	tested string        // the energy method that the self-test chose; empty before it
	window time.Duration // that the method must be able to measure
	told   []string      // the faults that have been passed on
	silent bool          // the source in use failed in the latest poll
	// failedShort counts the latest windows in a row that the driver's own samples could not measure.
	failedShort int
	limitW      results.Float
}

// review passes on the sensors that have been set aside, and fails once no sound one is left.
func (r *Recorder) review() error {
	if r.tested == "" {
		return nil
	}
	// Before a sensor is blamed for passing the limit, the limit may have been raised.
	if n := len(r.recent); n > 0 &&
		cmp.Or(r.recent[n-1].PowerAvgMW, r.recent[n-1].PowerInstantMW).Float64()/1000 > 1.1*r.limitW.Float64() {
		r.PowerLimitW()
	}
	r.silent = r.Trace.Review(r.limitW)
	faults := r.Trace.Faults()
	if faults == nil {
		return nil
	}
	method, _ := r.Trace.Method()
	if method == "" || (method != r.tested && r.LeastWindow() > r.window && r.window > 0) {
		return fmt.Errorf("no sensor is left that can measure the trials%s. Finished rows are kept. "+
			"Check the card with nvidia-smi and 'flipwatt doctor', and then run the command again", r.faults())
	}
	fresh := slices.DeleteFunc(slices.Clone(faults), func(fault string) bool { return slices.Contains(r.told, fault) })
	if r.told = faults; len(fresh) == 0 {
		return nil
	}
	doubt := results.Doubt{
		Message: fmt.Sprintf("%s, so it is not used: energy_method is %s, or power_samples in short trials",
			strings.Join(fresh, " and "), method),
		Remedy: checkSensors,
	}
	if method == results.MethodInstant || method == results.MethodAverage {
		doubt.Remedy = "That is less precise: use longer windows and more rounds"
	}
	return r.opts.Doubt(doubt)
}

// PowerLimitW reads the card's power limit, which its administrator can change at any time.
func (r *Recorder) PowerLimitW() results.Float {
	r.limitW = cmp.Or(r.sensor.PowerLimitW(), r.limitW)
	return r.limitW
}

// countShort gives up the driver's own samples once they have failed in many windows in a row.
func (r *Recorder) countShort(measured bool) error {
	const mostFailed = 3
	if r.failedShort++; measured {
		r.failedShort = 0
	}
	if r.failedShort < mostFailed {
		return nil
	}
	r.short = false
	return r.opts.Doubt(results.Doubt{
		Message: "the driver's power samples stopped, or disagreed with the other sensors, so they are no longer used",
		Remedy:  "Later trials take longer and scatter more: add rounds",
	})
}

// faults is a parenthesis for a message, or nothing.
func (r *Recorder) faults() string {
	if faults := r.Trace.Faults(); faults != nil {
		return " (" + strings.Join(faults, "; ") + ")"
	}
	return ""
}

// changedMethod reports that trials are no longer measured as the session's first were, and so may not pair with them.
func (r *Recorder) changedMethod() bool {
	method, _ := r.Trace.Method()
	return r.tested != "" && method != r.tested && r.Trace.Faults() != nil
}

// AwaitSensor waits, if the source in use has just failed, until it answers again or is set aside. A run whose
// sensors die in its last trial thus breaks off like any other, and measures that trial again when it resumes.
func (r *Recorder) AwaitSensor() (err error) {
	for r.silent && err == nil {
		err = r.Rest(50 * time.Millisecond)
	}
	return err
}
