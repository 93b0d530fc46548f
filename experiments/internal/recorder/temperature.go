package recorder

import (
	"cmp"

	"github.com/flipwatt/flipwatt/results"
)

// TempC reads the die temperature, allowing for a read that fails now and then.
func (r *Recorder) TempC() results.Float {
	const tries = 10
	for range tries {
		if tempC := r.sensor.TempC(); tempC.Known {
			return results.Some(tempC.Float64())
		}
	}
	return results.Float{}
}

// MeanTempC runs a load, and returns the mean die temperature under it.
func (r *Recorder) MeanTempC(load func() error) (results.Float, error) {
	startS := r.NowS()
	err := r.hold(func() error { return cmp.Or(load(), r.Collect()) })
	return r.meanTempC(startS, r.NowS()), err
}

func (r *Recorder) meanTempC(fromS, toS float64) results.Float {
	var tempC sum
	for _, sample := range r.samplesIn(fromS, toS) {
		tempC.add(sample.TempC)
	}
	return tempC.mean()
}

// LastTempC is the die temperature in the last sample of a window.
func (r *Recorder) LastTempC(startS, endS float64, ifNone results.Float) results.Float {
	if samples := r.samplesIn(startS, endS); len(samples) > 0 {
		return results.Some(samples[len(samples)-1].TempC.Float64())
	}
	return ifNone
}
