package recorder

import (
	"cmp"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
)

// A Patience says how steady a load has to be.
type Patience struct {
	// Span is the stretch of time that is judged. A load that differs from the one before by bigStep or more takes
	// AfterStep instead, and smaller steps lie in between. Most is the longest wait.
	Span, AfterStep, Most time.Duration
	// Tolerance is the standard deviation, as a share of the mean, that counts as none.
	Tolerance float64
}

var (
	// Usual outlasts the die's warming or cooling after a step, which takes most of a second.
	Usual = Patience{200 * time.Millisecond, 750 * time.Millisecond, 3 * time.Second, 0.0025}
	// Quick outlasts only the card's regulation of its voltage, which rings for 0.3 s.
	Quick = Patience{320 * time.Millisecond, 320 * time.Millisecond, 3 * time.Second, 0.0025}
	// Brief waits only for the sensor and the clock, so that the die is still as warm as it was made.
	Brief = Patience{120 * time.Millisecond, 120 * time.Millisecond, 3 * time.Second, 0.01}
	// AtLimit replaces them at the power limit. After a step into it the limiter swings with a period of 0.9 s, and takes
	// about 10 s to calm down. Only a span of several periods shows that the swing is still shrinking.
	AtLimit = Patience{1800 * time.Millisecond, 6300 * time.Millisecond, 20 * time.Second, 0.0025}
)

const (
	// A load has met the power limit if it draws onLimit of it, or nearLimit at less than fullClock of the highest clock.
	onLimit, nearLimit, fullClock = 0.98, 0.93, 0.99
	// bigStep is a share of the power.
	bigStep = 0.25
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
	const longestGapS = 0.1 // after more, the card has begun to cool and the limiter to forget
	if r.NowS() > r.lastEndS+longestGapS {
		r.lastW = 0
	}
	return &Watch{AtLimit: atLimit, r: r, patience: p, startS: r.NowS()}
}

// Done takes the true clock in the latest chunk of a load that has run for a time. It reports whether the wait is over.
func (w *Watch) Done(ran time.Duration, mhz float64) bool {
	if mhz > 0 {
		w.ran, w.mhz = append(w.ran, ran), append(w.mhz, mhz)
	}
	// The other sensors are read ten times a second, and lag.
	var least time.Duration
	if !w.r.short {
		least = max(2*Quick.Span, w.r.LeastWindow())
	}
	span := max(least, w.patience.Span)
	if ran < span {
		return false
	}
	w.r.fetch()
	course := func() []float64 {
		return w.r.Trace.Course(w.startS+(ran-span).Seconds(), w.startS+ran.Seconds(), w.r.short)
	}
	p, nowW := w.patience, latest(course())
	if w.AtLimit = w.AtLimit || w.r.atLimit(nowW, mhz); w.AtLimit {
		p, nowW = AtLimit, cmp.Or(w.r.limitW.Value, nowW)
	}
	step := 1.0
	if share := math.Abs(nowW-w.r.lastW) / nowW / bigStep; share < 1 {
		step = share
	}
	if w.AtLimit && !w.r.nearLimit(w.r.lastW) {
		step = 1
	}
	if span = max(least, p.Span+time.Duration(step*float64(p.AfterStep-p.Span))); ran < span {
		return false
	}
	first, _ := slices.BinarySearch(w.ran, ran-span+1)
	if steady(course(), p.Tolerance) && steady(w.mhz[first:], p.Tolerance) {
		return true
	}
	w.Unsettled = ran >= max(p.Most, 2*span)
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

// latest is the mean of the later half of a load's readings, since the first may show the load before. It is NaN if
// there are none.
func latest(powersW []float64) float64 { return stat.Mean(powersW[len(powersW)/2:], nil) }

func (r *Recorder) nearLimit(powerW float64) bool { return powerW >= nearLimit*r.limitW.Float64() }

// atLimit takes an unknown clock for a lowered one.
func (r *Recorder) atLimit(powerW, mhz float64) bool {
	unhindered := mhz >= fullClock*r.fullMHz.Float64() && powerW < onLimit*r.limitW.Float64()
	return r.nearLimit(powerW) && !unhindered
}

// Glance runs a load, which returns its true clock, for just long enough to tell whether it takes the card to its limit.
func (r *Recorder) Glance(load func(time.Duration) (mhz float64, err error)) (atLimit bool, err error) {
	startS, mhz := r.NowS(), 0.0
	err = r.hold(func() (err error) {
		mhz, err = load(r.LeastTrial() / 2)
		return err
	})
	r.fetch()
	return r.atLimit(latest(r.Trace.Course(startS, r.NowS(), r.short)), mhz), err
}

// ReportedMHz is the SM clock in the latest reading, or NaN.
func (r *Recorder) ReportedMHz() float64 {
	if len(r.recent) == 0 {
		return math.NaN()
	}
	return r.recent[len(r.recent)-1].SMMHz.Float64()
}

// NearLimit reports that the latest reading is close to the power limit.
func (r *Recorder) NearLimit() bool {
	const latestS = 0.2
	return r.nearLimit(latest(r.Trace.Course(r.NowS()-latestS, r.NowS(), false)))
}
