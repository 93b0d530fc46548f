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
	const cycles, heatTime, coolTime, leastSpreadC = 4, 825 * time.Millisecond, 700 * time.Millisecond, 0.5
	// The sensors have shed the load after afterS. The thermometer is updated every 100 ms, so it is read far more often
	// than that, and its readings are then lagS old on average.
	const afterS, lagS, nearS, readEvery = 0.3, 0.08, 0.06, 10 * time.Millisecond
	var tempsC, powersW []float64
	for range cycles {
		if err := heat(heatTime); err != nil {
			return wPerC, err
		}
		startS := r.NowS()
		var timesS, readC []float64
		err := r.Quietly(func() (err error) {
			for ; r.NowS() < startS+coolTime.Seconds() && err == nil; err = r.Rest(readEvery) {
				if tempC := r.sensor.TempC(); tempC.Known && r.NowS() >= startS+afterS {
					timesS, readC = append(timesS, r.NowS()), append(readC, tempC.Float64())
				}
			}
			r.fetch()
			return err
		})
		if err != nil {
			return wPerC, err
		}
		for i, atS := range timesS {
			if r.short { // the other power sensors are as old as the thermometer
				atS -= lagS
			}
			if powerW := stat.Mean(r.Trace.Course(atS-nearS, atS+nearS, r.short), nil); powerW > 0 {
				tempsC, powersW = append(tempsC, readC[i]), append(powersW, powerW)
			}
		}
	}
	if len(tempsC) >= leastReadings && stat.StdDev(tempsC, nil) >= leastSpreadC {
		_, slope := stat.LinearRegression(tempsC, powersW, nil, false)
		wPerC = results.Some(max(0, slope))
	}
	return wPerC, nil
}
