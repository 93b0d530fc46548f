package recorder

import (
	"cmp"
	"fmt"
	"time"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

// MeasureIdle takes the power of the card at rest, at the temperature it has been warmed to. Every row's energy above
// idle rests on it, so a doubtful value is not used.
func (r *Recorder) MeasureIdle() error {
	const windDown, tries = 150 * time.Millisecond, 3
	return r.Quietly(func() error {
		var idle analysis.Estimate
		for range tries {
			startS := r.NowS() + windDown.Seconds()
			err := r.Rest(windDown + min(r.LeastTrial(), r.LeastWindow()))
			r.fetch()
			if err = cmp.Or(err, r.Collect(), r.AwaitSensor()); err != nil {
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
