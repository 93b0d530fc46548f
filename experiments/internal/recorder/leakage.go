package recorder

import (
	"math"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/flipwatt/flipwatt/results"
)

// MeasureLeakage heats the die in bursts and follows it as it cools at rest, where only its temperature changes the
// power. It returns the watts for each degree, which are unknown if the die did not cool or the sensors are too slow.
func (r *Recorder) MeasureLeakage(heat Load) (wPerC results.Float, err error) {
	// Idle power wanders by about as much as one burst changes it, so there are many short ones.
	const bursts, heatTime, leastFallC = 9, 400 * time.Millisecond, 0.3
	// A sensor whose power falls by more than mostShare for each degree is still shedding the burst.
	const mostShare = 0.03
	if method, _ := r.Trace.Method(); method == results.MethodAverage {
		return wPerC, nil
	}
	var fallsW, fallsC, idleW []float64
	for range bursts {
		if err := heat(heatTime); err != nil {
			return wPerC, err
		}
		powerW, tempC, err := r.cool()
		if err != nil {
			return wPerC, err
		}
		if fallW, fallC := powerW[0]-powerW[1], tempC[0]-tempC[1]; !math.IsNaN(fallW + fallC) {
			fallsW, fallsC, idleW = append(fallsW, fallW), append(fallsC, fallC), append(idleW, powerW[1])
		}
	}
	fallC := stat.Mean(fallsC, nil)
	if slope := stat.Mean(fallsW, nil) / fallC; fallC >= leastFallC && slope > 0 && slope < mostShare*stat.Mean(idleW, nil) {
		wPerC = results.Some(slope)
	}
	return wPerC, nil
}

// cool rests after a load, and gives the mean power and temperature in an early window and in a late one. The early one
// starts as soon as the sensor has shed the load, since an H100's die sheds most of its heat within 0.3 s.
func (r *Recorder) cool() (powerW, tempC [2]float64, err error) {
	// The thermometer is updated every 100 ms, so it is read far more often than that.
	const windowS, readEvery = 0.15, 10 * time.Millisecond
	// Its readings are lagS older than the driver's samples on average, and as old as the other power sensors'.
	shedS, lagS := 0.1, 0.08
	if !r.short {
		shedS, lagS = 0.3, 0
	}
	startsS := [2]float64{r.NowS() + shedS, r.NowS() + shedS + 0.25}
	err = r.Quietly(func() error {
		for i, startS := range startsS {
			var read sum
			for r.NowS() < startS+lagS+windowS {
				if reading := r.sensor.TempC(); r.NowS() >= startS+lagS {
					read.add(reading)
				}
				if err := r.Rest(readEvery); err != nil {
					return err
				}
			}
			tempC[i] = read.mean().Float64()
		}
		r.fetch()
		return nil
	})
	for i, startS := range startsS {
		powerW[i] = stat.Mean(r.Trace.Course(startS, startS+windowS, r.short), nil)
	}
	return powerW, tempC, err
}
