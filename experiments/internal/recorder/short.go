package recorder

import (
	"math"
	"time"

	"github.com/flipwatt/flipwatt/results"
)

// shortWindow is the least that the driver's own power samples measure: a lead-in, and seven of them.
const shortWindow = 250 * time.Millisecond

// AllowShortWindows lets Record use the driver's own power samples, if they are quick enough: on some
// cards they are an average that would show the trial before. A steady load must just have ended.
func (r *Recorder) AllowShortWindows() error {
	stopS := r.NowS()
	return r.hold(func() error {
		err := r.Rest(shortWindow + shortWindow/2)
		r.sensor.FetchPowerSamples()
		if err == nil {
			err = r.Collect()
		}
		window := r.Trace.Steady(stopS, stopS+shortWindow.Seconds())
		quick := followsAFall(func(fromS, toS float64) float64 { return r.sampledW(stopS+fromS, stopS+toS) })
		r.short = quick && window.Method == results.MethodSamples && window.Doubt == nil
		return err
	})
}

// followsAFall judges the samples by their means over times that count from the end of a load.
func followsAFall(meanW func(fromS, toS float64) float64) bool {
	busyW, lateW := meanW(-0.15, 0), meanW(0.25, math.Inf(1))
	left := func(fromS, toS float64) float64 { return math.Abs(meanW(fromS, toS)-lateW) / (busyW - lateW) }
	// Next to none of the step may be left in the first samples that a window would use. But an H100 really does
	// take 0.2 s to shed its last 8 W, which is much of a small step. The fall before then shows that this is no lag.
	return busyW > 1.1*lateW && (left(0.1, 0.18) < 0.02 || (left(0.05, 0.1) < 0.13 && left(0.1, 0.18) < 0.1))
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
