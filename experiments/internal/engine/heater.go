package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/thermal"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

// openHeaters gives the thermostat those that the temperatures need.
func (s *session) openHeaters(temps ...campaign.Temperature) (err error) {
	if !slices.ContainsFunc(temps, func(t campaign.Temperature) bool { return t.Mode != campaign.TempOff }) {
		return nil
	}
	if !s.recorder.TempC().Known {
		return results.Unsupported.Errorf("%s reports no temperature, so none can be held; use --temp off",
			s.Card.Properties.Name)
	}
	if s.thermostat.Heat, err = s.openHeater(workload.OpenHeater); err != nil {
		return err
	}
	if slices.ContainsFunc(temps, campaign.Temperature.Holds) {
		s.thermostat.HeatDie, err = s.openHeater(workload.OpenDieHeater)
	}
	return err
}

func (s *session) openHeater(open func(gpu.Device) (*workload.Heater, error)) (thermal.Heater, error) {
	kernel, err := open(s.dev)
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, kernel.Close)
	batch, err := s.dev.Prepare(gpu.Queued, kernel.Steps()...)
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, batch.Close)
	return heater{s.dev, batch, s.recorder.Tick}.heat, nil
}

type heater struct {
	dev   gpu.Device
	batch gpu.Batch
	tick  func() error
}

// heat alternates bursts and pauses of about a millisecond, far too short for the die to follow.
func (h heater) heat(level float64, d time.Duration) error {
	const burst, pause = 2, time.Millisecond
	var busy time.Duration
	clock := h.dev.Clock()
	for start := clock.Now(); clock.Now()-start < d; {
		before := clock.Now()
		if level < 1 && float64(busy) >= level*float64(before-start) {
			clock.Sleep(pause)
		} else {
			if err := errors.Join(h.batch.Queue(burst), h.dev.Sync()); err != nil {
				return err
			}
			busy += clock.Now() - before
		}
		if err := h.tick(); err != nil {
			return err
		}
	}
	return nil
}
