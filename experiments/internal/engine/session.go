package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/thermal"
	"github.com/flipwatt/flipwatt/results"
)

// keptS is how much of the past stays in memory: more than any estimate reaches back from its window.
const keptS = 5

// A session is one process's hold on a card and a run directory.
type session struct {
	ctx context.Context
	Options
	maxTime time.Duration

	dev     gpu.Device // nil if there is no CUDA context
	sensor  gpu.Sensor
	clock   gpu.Clock
	heater  *heater
	out     *results.Writer // nil until there is a directory
	began   bool            // the manifest lists this session
	closers []func() error

	// Times in files are the clock's plus offsetS, which carries on from earlier sessions.
	offsetS  float64
	epoch    time.Time // the UTC time at which the clock read 0
	opened   time.Duration
	lastPoll time.Duration
	trace    analysis.Trace
	recent   []results.Sample
	unsaved  []results.Sample
	inWindow bool // nothing is written or forgotten during a measurement

	record  results.Session
	setting string        // the temp_setting in force
	gate    *thermal.Gate // nil with --temp off
	idleW   results.Float

	progress Progress
	pacing   pacing
}

func newSession(ctx context.Context, opts Options, maxTime time.Duration) *session {
	p := opts.Card.Properties
	return &session{ctx: ctx, Options: opts, maxTime: maxTime, progress: Progress{Card: p.Ordinal, Simulated: p.Simulated}}
}

func (s *session) openDevice() error {
	dev, err := s.Card.OpenDevice()
	if err == nil {
		s.dev, s.closers = dev, append(s.closers, dev.Close)
	}
	return err
}

func (s *session) openSensor() (err error) {
	if s.sensor, s.clock, err = s.Card.OpenSensor(s.dev); err != nil {
		return err
	}
	s.closers = append(s.closers, s.sensor.Close)
	s.epoch, s.offsetS = time.Now().Add(-s.clock.Now()), -s.clock.Now().Seconds()
	s.opened = s.clock.Now()
	if s.out != nil {
		// Whole seconds apart from the last sample, so that no window can span two sessions.
		s.offsetS += s.out.LastSampleS + 2*keptS
	}
	card := s.sensor.Card()
	card.Name, card.UUID = s.Card.Properties.Name, s.Card.Properties.UUID
	s.record = results.NewSession(s.ToolVersion, card)
	if card.MIG {
		return results.Unsupported.Errorf("%s is split into MIG slices, and its power belongs to the whole card, so energy cannot be measured. "+
			"Ask for a whole card; perf, dispatch, validate and bench still work here", card.Name)
	}
	return nil
}

// nowS is the time as the files have it.
func (s *session) nowS() float64 { return microseconds(s.clock.Now().Seconds() + s.offsetS) }

func microseconds(seconds float64) float64 { return float64(int64(seconds*1e6)) / 1e6 }

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// tick is called from every loop that lets time pass. It fails if the session has to end.
func (s *session) tick() error {
	const pollEvery = 200 * time.Millisecond
	if s.ctx.Err() != nil {
		return results.Stopped.Errorf("stopped (%w)", context.Cause(s.ctx))
	}
	now := s.clock.Now()
	if s.maxTime > 0 && now-s.opened > s.maxTime {
		return results.Stopped.Errorf("stopped at --max-time")
	}
	if now-s.lastPoll < pollEvery {
		return nil
	}
	s.lastPoll = now
	err := s.collect()
	s.report()
	return err
}

// collect takes the sampler's new samples and, outside a window, writes them.
func (s *session) collect() error {
	samples, lost := s.sensor.Drain()
	for i := range samples {
		sample := &samples[i]
		sample.CallStartS, sample.CallEndS = microseconds(sample.CallStartS+s.offsetS), microseconds(sample.CallEndS+s.offsetS)
	}
	s.trace.Add(samples...)
	s.recent, s.unsaved = append(s.recent, samples...), append(s.unsaved, samples...)
	if s.inWindow || !s.began || len(s.unsaved) == 0 {
		return lost
	}
	oldS := s.nowS() - keptS
	s.trace.Forget(oldS)
	s.recent = slices.DeleteFunc(s.recent, func(sample results.Sample) bool { return sample.CallEndS < oldS })
	unsaved := s.unsaved
	s.unsaved = s.unsaved[:0]
	return errors.Join(lost, s.out.AppendSamples(unsaved))
}

// inQuiet runs a measurement, during which the sampler keeps clear of the ticks and all samples stay in memory.
func (s *session) inQuiet(measure func() error) error {
	s.inWindow = true
	s.sensor.Quiet(true)
	defer func() {
		s.inWindow = false
		s.sensor.Quiet(false)
	}()
	return measure()
}

// rest lets time pass with nothing queued.
func (s *session) rest(d time.Duration) error {
	const slice = 50 * time.Millisecond
	for end := s.clock.Now() + d; s.clock.Now() < end; {
		s.clock.Sleep(min(slice, end-s.clock.Now()))
		if err := s.tick(); err != nil {
			return err
		}
	}
	return s.collect()
}

// enlist adds this session to the manifest of the open directory.
func (s *session) enlist() error {
	m := &s.out.Manifest
	m.Status, m.Error, m.Sessions = results.StatusRunning, "", append(m.Sessions, s.record)
	s.began = true
	return s.out.SaveManifest()
}

// store writes a row durably, after the samples behind it.
func (s *session) store(row results.Trial) error {
	if err := s.collect(); err != nil {
		return err
	}
	return s.out.AppendTrial(row)
}

// close records how the session ended, releases everything and returns the first error: later
// ones mostly follow from it.
func (s *session) close(err error) error {
	if s.ctx.Err() != nil && errors.Is(err, s.ctx.Err()) && !errors.Is(err, results.Stopped) {
		err = results.Stopped.Errorf("stopped (%w)", context.Cause(s.ctx))
	}
	if s.began {
		s.inWindow = false
		err = cmp.Or(err, s.collect())
		s.out.Manifest.Sessions[len(s.out.Manifest.Sessions)-1].FailedPolls = s.sensor.FailedPolls()
	}
	if s.out != nil {
		// A directory that this session has not added to is left as it was, unless a kill hid its completion.
		if m := &s.out.Manifest; s.began || (err == nil && m.Status != results.StatusComplete) {
			m.Status, m.Error = statusOf(err)
			err = cmp.Or(err, s.out.SaveManifest())
		}
		err = cmp.Or(err, s.out.Close())
	}
	for _, release := range slices.Backward(s.closers) {
		err = cmp.Or(err, release())
	}
	return err
}

func statusOf(err error) (status, message string) {
	switch {
	case err == nil:
		return results.StatusComplete, ""
	case errors.Is(err, results.Stopped):
		return results.StatusStopped, ""
	default:
		return results.StatusFailed, err.Error()
	}
}
