package recorder

import (
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
)

// A Patience says how steady a load has to be.
type Patience struct {
	// Span is the stretch of time that is judged, and Most the longest wait.
	Span, Most time.Duration
	// Tolerance is the standard deviation, as a share of the mean, that counts as none.
	Tolerance float64
}

var (
	// Usual outlasts the card's regulation of its voltage, which rings for 0.3 s after a change of load.
	Usual = Patience{320 * time.Millisecond, 3 * time.Second, 0.0025}
	// Brief waits only for the sensor and the clock, so that the die is still as warm as it was made.
	Brief = Patience{120 * time.Millisecond, 3 * time.Second, 0.01}
	// AtLimit has two of the limiter's swings in each half of its span. They take up to 8 s to die down.
	AtLimit = Patience{3600 * time.Millisecond, 12 * time.Second, 0.0025}
)

const (
	// A load that draws nearLimit of the power limit has met it, or soon will.
	nearLimit = 0.93
	// sameSpread is how much more a whole span may scatter than its calmer half, by chance.
	sameSpread = 1.2
	// leastReadings give each half of a span a spread.
	leastReadings = 4
)

// A Watch follows a load from its start, until it is steady.
type Watch struct {
	// AtLimit is set once the load has met the power limit, and Unsettled if the wait has ended before it was steady.
	AtLimit, Unsettled bool

	r        *Recorder
	patience Patience
	startS   float64
	ran      []time.Duration
	mhz      []float64 // in the chunks that ended then
}

// Watch is for a load that starts now, inside Record, and is known or not to meet the power limit.
func (r *Recorder) Watch(p Patience, atLimit bool) *Watch {
	return &Watch{AtLimit: atLimit, r: r, patience: p, startS: r.NowS()}
}

// Done takes the true clock in the latest chunk of a load that has run for a time. It reports whether the wait is over.
func (w *Watch) Done(ran time.Duration, mhz float64) bool {
	if mhz > 0 {
		w.ran, w.mhz = append(w.ran, ran), append(w.mhz, mhz)
	}
	span := w.patience.Span
	if !w.r.short { // the other sensors are read ten times a second, and lag
		span = max(2*span, w.r.LeastWindow())
	}
	if ran < span {
		return false
	}
	w.r.fetch()
	course := func() []float64 {
		return w.r.Trace.Course(w.startS+(ran-span).Seconds(), w.startS+ran.Seconds(), w.r.short)
	}
	most := w.patience.Most
	if w.AtLimit = w.AtLimit || w.r.atLimit(course()); w.AtLimit {
		span, most = max(span, AtLimit.Span), AtLimit.Most
	}
	first, _ := slices.BinarySearch(w.ran, ran-span+1)
	tolerance := w.patience.Tolerance
	if ran >= span && steady(course(), tolerance) && steady(w.mhz[first:], tolerance) {
		return true
	}
	w.Unsettled = ran >= max(most, 2*span)
	return w.Unsettled
}

// steady reports that readings scatter by no more than the tolerance, or no more than the calmer half of them does by
// itself. So a noisy load can be steady, and one that drifts, steps or swings less and less cannot.
// Too few readings show nothing against it.
func steady(readings []float64, tolerance float64) bool {
	if len(readings) < leastReadings {
		return true
	}
	half := len(readings) / 2
	mean, spread := stat.MeanStdDev(readings, nil)
	calmer := min(stat.StdDev(readings[:half], nil), stat.StdDev(readings[half:], nil))
	return spread <= max(tolerance*mean, sameSpread*calmer)
}

// atLimit goes by the later half of a load's readings, since the first may show the load before.
func (r *Recorder) atLimit(powersW []float64) bool {
	return len(powersW) > 0 && stat.Mean(powersW[len(powersW)/2:], nil) >= nearLimit*r.limitW.Float64()
}

// MeetsLimit runs a load for just long enough to tell whether it takes the card to its power limit.
func (r *Recorder) MeetsLimit(load Load) (bool, error) {
	startS := r.NowS()
	err := r.hold(func() error { return load(r.LeastTrial() / 2) })
	r.fetch()
	return r.atLimit(r.Trace.Course(startS, r.NowS(), r.short)), err
}

// NearLimit reports that the latest reading is close to the power limit.
func (r *Recorder) NearLimit() bool {
	const latestS = 0.2
	return r.atLimit(r.Trace.Course(r.NowS()-latestS, r.NowS(), false))
}
