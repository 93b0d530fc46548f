package recorder

import (
	"math"
	"time"

	"github.com/flipwatt/flipwatt/results"
)

const (
	// shortWindow is the least that the driver's own power samples measure: a lead-in, and seven of them.
	shortWindow = 250 * time.Millisecond
	// Beside a fall of less than clearFallW, the last watts that a card sheds can look like a lag of the samples.
	clearFallW = 150
)

// AllowShortWindows lets Record use the driver's own power samples, if they are quick enough: on some
// cards they are an average that would show the trial before. A steady load must just have ended.
// If it was too light to tell, they are judged again after the heavy one, unless that is nil.
func (r *Recorder) AllowShortWindows(heavy func(time.Duration) error) error {
	fallW, err := r.judgeSamples()
	if err == nil && !r.short && fallW < clearFallW && heavy != nil {
		if err = heavy(shortWindow); err == nil {
			_, err = r.judgeSamples()
		}
	}
	return err
}

// judgeSamples rests the card, and returns how far the samples fell, or NaN if there are none.
func (r *Recorder) judgeSamples() (fallW float64, err error) {
	stopS := r.NowS()
	err = r.hold(func() error {
		err := r.Rest(shortWindow + shortWindow/2)
		r.sensor.FetchPowerSamples()
		if err == nil {
			err = r.Collect()
		}
		window := r.Trace.Steady(stopS, stopS+shortWindow.Seconds())
		var quick bool
		fallW, quick = followsAFall(func(fromS, toS float64) float64 { return r.sampledW(stopS+fromS, stopS+toS) })
		r.short = quick && window.Method == results.MethodSamples && window.Doubt == nil
		return err
	})
	return fallW, err
}

// followsAFall judges the samples by their means over times that count from the end of a load.
func followsAFall(meanW func(fromS, toS float64) float64) (fallW float64, quick bool) {
	busyW, lateW := meanW(-0.15, 0), meanW(0.25, math.Inf(1))
	left := func(fromS, toS float64) float64 { return math.Abs(meanW(fromS, toS)-lateW) / (busyW - lateW) }
	// Next to none of the step may be left in the first samples that a window would use. But an H100 really does
	// take 0.2 s to shed its last 8 W, which is much of a small step. The fall before then shows that this is no lag.
	quick = left(0.1, 0.18) < 0.02 || (left(0.05, 0.1) < 0.13 && left(0.1, 0.18) < 0.1)
	return busyW - lateW, quick && busyW > 1.1*lateW
}

// sampledW is the mean of the driver's power samples in a window, or NaN if it has none.
func (r *Recorder) sampledW(fromS, toS float64) float64 {
	return mean(r.fetched, func(s results.Sample) results.Int {
		return results.Int{Value: s.SampledMW.Value, Known: s.SampledS.Value >= fromS && s.SampledS.Value <= toS}
	}).Float64() / 1000
}

// LeastTrial is the shortest window that Record can measure, wherever it starts.
func (r *Recorder) LeastTrial() time.Duration {
	if r.short {
		return shortWindow
	}
	return r.leastUnaligned()
}

// leastUnaligned allows for a slow read at the end of a window that is not in step with the counter.
func (r *Recorder) leastUnaligned() time.Duration { return r.LeastWindow() + r.LeastWindow()/9 }
