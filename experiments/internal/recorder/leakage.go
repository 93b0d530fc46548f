package recorder

import (
	"cmp"
	"math"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/flipwatt/flipwatt/results"
)

// A cooling is the rest after a burst of heat, in which only the die's temperature changes the power.
type cooling struct{ fromS, toS float64 }

// MeasureLeakage heats the die in bursts and follows it as it cools. It returns the watts for each degree, which are
// unknown if the die did not cool or the sensors are too slow.
func (r *Recorder) MeasureLeakage(heat Load) (wPerC results.Float, err error) {
	// Idle power wanders by about as much as one burst changes it, so there are many. They get shorter, so that the
	// heat sink cools and the thermometer's rounding differs between them.
	const longest, shortest, step = 600 * time.Millisecond, 200 * time.Millisecond, 50 * time.Millisecond
	// The odd 11 ms spread the nine coolings over the 100 ms between two readings.
	rest := Duration(r.shedS()) + 611*time.Millisecond
	if method, _ := r.Trace.Method(); method == results.MethodAverage {
		return wPerC, nil
	}
	err = r.Quietly(func() error {
		var coolings []cooling
		for burst := longest; burst >= shortest; burst -= step {
			err := heat(burst)
			fromS := r.NowS()
			if err = cmp.Or(err, r.Rest(rest)); err != nil {
				return err
			}
			coolings = append(coolings, cooling{fromS, r.NowS()})
			r.fetch()
		}
		wPerC = r.leakage(coolings)
		return nil
	})
	return wPerC, err
}

// shedS is how long the power sensor goes on showing a load that has ended.
func (r *Recorder) shedS() float64 {
	if r.short {
		return 0.1
	}
	return 0.3
}

// leakage compares an early window of each cooling with a late one. The early one starts as soon as the power sensor has
// shed the load, since an H100's die sheds most of its heat within 0.2 s.
func (r *Recorder) leakage(coolings []cooling) results.Float {
	const windowS, leastFallC = 0.15, 0.3
	// A sensor whose power falls by more than mostShare for each degree is still shedding the burst.
	const mostShare = 0.03
	delayS := 0.0 // the polled power sensors are as late as the thermometer
	if r.short {
		delayS = r.thermometerDelayS(coolings)
	}
	read := func(atS float64) (powerW, tempC float64) {
		return stat.Mean(r.Trace.Course(atS, atS+windowS, r.short), nil), r.meanTempC(atS+delayS, atS+delayS+windowS).Float64()
	}
	var fallsW, fallsC, idleW []float64
	for _, c := range coolings {
		earlyW, earlyC := read(c.fromS + r.shedS())
		lateW, lateC := read(c.toS - delayS - windowS)
		if fallW, fallC := earlyW-lateW, earlyC-lateC; !math.IsNaN(fallW + fallC) {
			fallsW, fallsC, idleW = append(fallsW, fallW), append(fallsC, fallC), append(idleW, lateW)
		}
	}
	fallC := stat.Mean(fallsC, nil)
	if slope := stat.Mean(fallsW, nil) / fallC; fallC >= leastFallC && slope > 0 && slope < mostShare*stat.Mean(idleW, nil) {
		return results.Some(slope)
	}
	return results.Float{}
}

// thermometerDelayS is how much older its readings are than the driver's power samples. On an H100 that is 0.07 s in
// some processes and 0.17 s in others, which would halve the leakage. The earliest reading that has fallen shows it.
func (r *Recorder) thermometerDelayS(coolings []cooling) float64 {
	// An H100's die takes 0.01 s to cool by fallenC, and the samples lag by 0.016 s themselves. A die that takes 0.05 s
	// gets a leakage that is a quarter too high.
	const fallenC, ownS, mostS = 2, 0.026, 0.25
	delayS := mostS
	for _, c := range coolings {
		var peakC int64
		for _, s := range r.samplesIn(c.fromS-sensorLeadInS, c.toS) {
			if peakC = max(peakC, s.TempC.Value); s.TempC.Known && s.TempC.Value <= peakC-fallenC {
				delayS = min(delayS, s.CallEndS-c.fromS-ownS)
			}
		}
	}
	return max(0, delayS)
}
