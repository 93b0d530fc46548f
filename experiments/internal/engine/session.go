package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/recorder"
	"github.com/flipwatt/flipwatt/experiments/internal/stop"
	"github.com/flipwatt/flipwatt/experiments/internal/thermal"
	"github.com/flipwatt/flipwatt/results"
)

// A session is one process's hold on a card and a run directory. It opens the parts, joins them and closes them.
type session struct {
	ctx context.Context
	Options
	maxTime time.Duration

	dev     gpu.Device // nil if there is no CUDA context
	sensor  gpu.Sensor
	clock   gpu.Clock
	closers []func() error

	recorder   *recorder.Recorder
	die        *thermal.Die
	tensorLoad recorder.Load // nil unless the card is heated
	dir        *directory
	progress   *reporter
}

func newSession(ctx context.Context, opts Options, maxTime time.Duration) *session {
	p, die := opts.Card.Properties, &thermal.Die{}
	return &session{
		ctx: ctx, Options: opts, maxTime: maxTime, die: die,
		dir:      &directory{path: opts.Dir, simulated: p.Simulated},
		progress: &reporter{Progress{Card: p.Ordinal, Simulated: p.Simulated}, opts.Observe, &die.TargetC, nil},
	}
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
	opts := recorder.Options{Stop: s.reasonToStop, Observe: s.progress.sample, Doubt: s.dir.noteDoubt, Ahead: s.Card.Ahead}
	if s.dev != nil || s.Card.Properties.Simulated {
		opts.OwnProcesses = 1
	}
	if s.dir.out != nil {
		opts.LastSampleS = results.Some(s.dir.out.LastSampleS)
	}
	s.recorder = recorder.New(s.sensor, s.clock, opts)
	s.die.Thermometer, s.dir.readLimitW = s.recorder, s.recorder.PowerLimitW
	card := s.sensor.Card()
	card.Name, card.UUID = s.Card.Properties.Name, s.Card.Properties.UUID
	s.dir.session = results.NewSession(s.ToolVersion, card)
	if card.MIG {
		return results.Unsupported.Errorf("%s is split into MIG slices, and its power belongs to the whole card, so energy "+
			"cannot be measured. Ask for a whole card; perf, dispatch, validate and bench still work here", card.Name)
	}
	return nil
}

func (s *session) reasonToStop(elapsed time.Duration) error {
	if err := stop.Reason(s.ctx); err != nil {
		return err
	}
	if s.maxTime > 0 && s.Spent+elapsed > s.maxTime {
		return results.Stopped.Errorf("stopped at --max-time")
	}
	return nil
}

// begin starts writing to the directory, which m describes if it is new.
func (s *session) begin(m results.Manifest) error {
	err := s.dir.begin(m)
	if err == nil {
		s.recorder.Save, s.progress.Warning = s.dir.out.AppendSamples, s.dir.out.Warning
	}
	return err
}

// close records how the session ended, releases everything and returns the first error: later
// ones mostly follow from it.
func (s *session) close(err error) error {
	err = stop.Explain(s.ctx, err)
	if s.recorder != nil && s.recorder.Save != nil {
		sessions := s.dir.out.Manifest.Sessions
		last := &sessions[len(sessions)-1]
		err, last.FailedPolls = cmp.Or(err, s.recorder.Collect()), s.sensor.FailedPolls()
		last.HoldableC = s.dir.session.HoldableC
	}
	if s.dir.out != nil {
		if name := s.dir.out.Dir(); name != s.Dir {
			s.progress.MovedTo = name
			s.progress.Enter("the directory is now " + name)
		}
		err = s.dir.out.End(err)
	}
	for _, release := range slices.Backward(s.closers) {
		err = cmp.Or(err, release())
	}
	return err
}
