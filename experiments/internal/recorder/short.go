package recorder

import (
	"math"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/flipwatt/flipwatt/results"
)

const (
	// ShortWindow is the least that the driver's own power samples measure: ten of them.
	ShortWindow = 200 * time.Millisecond
	// fallTime is how long they are followed after a load, to judge them.
	fallTime = 360 * time.Millisecond
)

// AllowShortWindows lets Record use the driver's own power samples, if they are quick enough: on some
// cards they are an average that would show the trial before. A steady load must just have ended.
func (r *Recorder) AllowShortWindows() error {
	stopS := r.NowS()
	return r.hold(func() error {
		err := r.Rest(fallTime)
		r.short = true
		r.fetch()
		window := r.Trace.Steady(stopS, r.NowS()) // which holds them against the other sources
		r.short = window.Method == results.MethodSamples && window.Doubt == nil &&
			followsAFall(func(fromS, toS float64) float64 {
				return stat.Mean(r.Trace.Course(stopS+fromS, stopS+toS, true), nil)
			})
		return err
	})
}

// followsAFall judges the samples by their means over times that count from the end of a load.
func followsAFall(meanW func(fromS, toS float64) float64) bool {
	busyW, lateW := meanW(-0.15, 0), meanW(0.25, fallTime.Seconds())
	left := func(fromS, toS float64) float64 { return math.Abs(meanW(fromS, toS)-lateW) / (busyW - lateW) }
	// Next to none of the step may be left in the first samples that a window would use. But an H100 really does
	// take 0.2 s to shed its last 8 W, which is much of a small step. The fall before then shows that this is no lag.
	quick := left(0.1, 0.18) < 0.02 || (left(0.05, 0.1) < 0.13 && left(0.1, 0.18) < 0.1)
	return quick && busyW > 1.1*lateW
}

// LeastTrial is the shortest window that Record can measure, wherever it starts.
func (r *Recorder) LeastTrial() time.Duration {
	if r.short {
		return ShortWindow
	}
	return r.leastUnaligned()
}

// leastUnaligned allows for a slow read at the end of a window that is not in step with the counter.
func (r *Recorder) leastUnaligned() time.Duration { return r.LeastWindow() + r.LeastWindow()/9 }
