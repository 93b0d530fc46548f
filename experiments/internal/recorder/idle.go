package recorder

import (
	"cmp"
	"fmt"
	"time"

	"gonum.org/v1/gonum/stat"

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

// MeasureLeakage heats the die a few times and follows it as it cools at rest, where only its temperature changes the
// power. It returns the watts for each degree, which are unknown if the die did not cool or the sensors are too slow.
func (r *Recorder) MeasureLeakage(heat Load) (wPerC results.Float, err error) {
	const cycles, heatTime, coolTime, leastSpreadC = 3, 900 * time.Millisecond, 700 * time.Millisecond, 0.5
	// The sensors have shed the load after afterS, and the thermometer shows the die of lagS before.
	const afterS, lagS, nearS = 0.22, 0.08, 0.04
	var tempsC, powersW []float64
	for range cycles {
		if err := heat(heatTime); err != nil {
			return wPerC, err
		}
		startS := r.NowS()
		err := r.Quietly(func() error {
			err := r.Rest(coolTime)
			r.fetch()
			return err
		})
		if err != nil {
			return wPerC, err
		}
		for _, s := range r.samplesIn(startS+afterS, r.NowS()) {
			powerW := s.PowerInstantMW.Float64() / 1000
			if atS := s.CallEndS - lagS; r.short {
				powerW = stat.Mean(r.Trace.Course(atS-nearS, atS+nearS, true), nil)
			}
			if s.TempC.Known && powerW > 0 {
				tempsC, powersW = append(tempsC, s.TempC.Float64()), append(powersW, powerW)
			}
		}
	}
	if len(tempsC) >= leastReadings && stat.StdDev(tempsC, nil) >= leastSpreadC {
		_, slope := stat.LinearRegression(tempsC, powersW, nil, false)
		wPerC = results.Some(max(0, slope))
	}
	return wPerC, nil
}
