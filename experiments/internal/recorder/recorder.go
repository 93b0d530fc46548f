// Package recorder follows a card's sensors, keeps their trace, and gives the power of a window.
package recorder

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

// keptS is how much of the past stays in memory: more than any estimate reaches back from its window.
const keptS = 5

// A Recorder has no thread of its own: whatever lets time pass calls Tick.
type Recorder struct {
	// Trace holds the last few seconds and, during a measurement, all of that.
	Trace analysis.Trace
	// Save, once it is set, is given every sample, outside measurements.
	Save func([]results.Sample) error

	sensor gpu.Sensor
	clock  gpu.Clock
	opts   Options

	// Times in files are the clock's plus offsetS, which carries on from earlier sessions.
	offsetS         float64
	epoch           time.Time // the UTC time at which the clock read 0
	opened          time.Duration
	lastPoll        time.Duration
	recent, unsaved []results.Sample
	lost            error
	short           bool // the driver's own power samples, which recent leaves out, can measure short windows
	fetching        bool // a window may need them
	fetchedAt       time.Duration
	holding         bool          // nothing is written or forgotten during a measurement
	neededS         results.Float // a job needs the samples from then on
	idleW           results.Float
	fullMHz         results.Float // the highest SM clock
	lastW, lastEndS float64       // of the latest window
	health
}

// Options connect a Recorder with the session that it serves.
type Options struct {
	// LastSampleS is the time of the last sample of an earlier session, if there was one.
	LastSampleS results.Float
	// Ahead is added to the time of day.
	Ahead time.Duration
	// OwnProcesses is 1 if this process holds a context on the card.
	OwnProcesses int64
	// Stop returns the reason to end the session, if there is one, given how long it has lasted.
	Stop func(elapsed time.Duration) error
	// Observe is given the latest sample several times a second.
	Observe func(results.Sample)
	// Doubt is given each finding that bears on the whole session, once.
	Doubt func(results.Doubt) error
}

// New starts recording an open sensor, whose samples are on the given clock.
func New(sensor gpu.Sensor, clock gpu.Clock, opts Options) *Recorder {
	now := clock.Now()
	r := &Recorder{sensor: sensor, clock: clock, opts: opts, opened: now, epoch: time.Now().Add(opts.Ahead - now)}
	if r.offsetS = -now.Seconds(); opts.LastSampleS.Known {
		// Whole seconds apart from the last sample, so that no window can span two sessions.
		r.offsetS += opts.LastSampleS.Value + 2*keptS
	}
	return r
}

// Now is the time on the card's clock.
func (r *Recorder) Now() time.Duration { return r.clock.Now() }

// NowS is the time as the files have it.
func (r *Recorder) NowS() float64 { return microseconds(r.clock.Now().Seconds() + r.offsetS) }

func microseconds(seconds float64) float64 { return float64(int64(seconds*1e6)) / 1e6 }

// Duration converts seconds.
func Duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// Tick is called from every loop that lets time pass. It fails if the session has to end.
func (r *Recorder) Tick() error {
	const pollEvery = 200 * time.Millisecond
	now := r.clock.Now()
	if err := r.opts.Stop(now - r.opened); err != nil || now-r.lastPoll < pollEvery {
		return err
	}
	r.lastPoll = now
	if r.fetching && now-r.fetchedAt > time.Second { // the driver keeps two seconds of its samples
		r.fetch()
	}
	err := r.Collect()
	if len(r.recent) > 0 {
		r.opts.Observe(r.recent[len(r.recent)-1])
	}
	return err
}

// fetch brings the trace up to date, with the driver's own samples if they are of use. A failure shows again in Collect.
func (r *Recorder) fetch() {
	if r.fetchedAt = r.Now(); r.short {
		r.sensor.FetchPowerSamples()
	}
	r.lost = cmp.Or(r.lost, r.Collect())
}

// Collect takes the sampler's new samples and, outside a measurement, saves them.
func (r *Recorder) Collect() error {
	samples, lost := r.sensor.Drain()
	for i := range samples {
		s := &samples[i]
		s.CallStartS, s.CallEndS = microseconds(s.CallStartS+r.offsetS), microseconds(s.CallEndS+r.offsetS)
		if s.SampledS.Known {
			s.SampledS.Value = microseconds(s.SampledS.Value + r.offsetS)
		} else {
			r.recent = append(r.recent, *s)
		}
	}
	r.Trace.Add(samples...)
	lost = cmp.Or(r.lost, lost, r.review())
	r.unsaved = append(r.unsaved, samples...)
	if r.holding || r.Save == nil || len(r.unsaved) == 0 {
		return lost
	}
	oldS := r.NowS() - keptS
	if r.neededS.Known {
		oldS = min(oldS, r.neededS.Value)
	}
	r.Trace.Forget(oldS)
	r.recent = slices.DeleteFunc(r.recent, func(sample results.Sample) bool { return sample.CallEndS < oldS })
	unsaved := r.unsaved
	r.unsaved = r.unsaved[:0]
	return errors.Join(lost, r.Save(unsaved))
}

// hold keeps all samples in memory while work runs.
func (r *Recorder) hold(work func() error) error {
	r.holding = true
	defer func() { r.holding = false }()
	return work()
}

// Quietly runs a measurement, during which the sampler keeps clear of the ticks and all samples stay in memory.
func (r *Recorder) Quietly(measure func() error) error {
	r.sensor.Quiet(true)
	defer r.sensor.Quiet(false)
	return r.hold(measure)
}

// Rest lets time pass with nothing queued.
func (r *Recorder) Rest(d time.Duration) error {
	const slice = 50 * time.Millisecond
	for end := r.clock.Now() + d; r.clock.Now() < end; {
		r.clock.Sleep(min(slice, end-r.clock.Now()))
		if err := r.Tick(); err != nil {
			return err
		}
	}
	return r.Collect()
}

// UntilStart returns the shortest wait, of at least the given one, that lines a trial up with the
// counter, so that each holds the most whole ticks, and the same ones.
func (r *Recorder) UntilStart(least time.Duration) time.Duration {
	nowS := r.NowS()
	return max(least, Duration(r.Trace.BestStartS(nowS+least.Seconds())-nowS))
}
