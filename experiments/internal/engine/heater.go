package engine

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/recorder"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

// An H100 draws up to 5 W more for good once its tensor cores have first worked, so runs would differ if only some came
// after that. Every run that may heat therefore opens with them, on a share of the SMs that stays under the power limit.
// The sensors' test lasts 1.2 s or more, and 0.5 s has been enough.
const openingShare = 0.6

// openHeaters gives the die its heater, if the temperatures need one.
func (s *session) openHeaters(temps ...campaign.Temperature) error {
	if !slices.ContainsFunc(temps, func(t campaign.Temperature) bool { return t.Mode != campaign.TempOff }) {
		return nil
	}
	if !s.recorder.TempC().Known {
		return results.Unsupported.Errorf("%s reports no temperature, so none can be held; use --temp off",
			s.Card.Properties.Name)
	}
	s.die.Heat = s.newHeater(workload.OpenHeater).heat
	return nil
}

// testSensor opens the run. load is for a card that is not to be heated.
func (s *session) testSensor(load recorder.Load) (err error) {
	s.progress.Enter("testing the sensors")
	var heavy recorder.Load
	if s.die.Heat != nil {
		opener := s.newHeater(workload.OpenTensorHeater)
		if _, err := opener.batch(openingShare); err != nil { // compiling it is no part of its time
			return err
		}
		s.tensorLoad = opener.at(openingShare)
		load = s.tensorLoad
	}
	if s.dev != nil {
		heavy = s.newHeater(workload.OpenHeater).at(1)
	}
	s.dir.session.SelfTest, err = s.recorder.SelfTest(load, heavy)
	return err
}

// A heater sets its power by the share of the SMs that work. It takes nothing on the card until it is first used.
type heater struct {
	*session
	open    func(gpu.Device) (*workload.Heater, error)
	kernel  *workload.Heater
	batches map[uint32]gpu.Batch // by blocks
	// most is the share at level 1. It falls if the card nears its power limit, which changes the clocks for seconds.
	most     float64
	lookedAt time.Duration
}

func (s *session) newHeater(open func(gpu.Device) (*workload.Heater, error)) *heater {
	return &heater{session: s, open: open, batches: map[uint32]gpu.Batch{}, most: 1}
}

func (h *heater) at(level float64) recorder.Load {
	return func(d time.Duration) error { return h.heat(level, d) }
}

func (h *heater) heat(level float64, d time.Duration) error {
	const launches, lookEvery, backOff = 4, 300 * time.Millisecond, 0.9
	for start := h.clock.Now(); h.clock.Now()-start < d; {
		batch, err := h.batch(level * h.most)
		if err != nil {
			return err
		}
		if batch == nil {
			return h.recorder.Rest(start + d - h.clock.Now())
		}
		if err := cmp.Or(errors.Join(batch.Queue(launches), h.dev.Sync()), h.recorder.Tick()); err != nil {
			return err
		}
		// The first readings may still be those of a trial.
		if now := h.clock.Now(); now-max(start, h.lookedAt) > lookEvery {
			if h.lookedAt = now; h.recorder.NearLimit() {
				h.most *= backOff
			}
		}
	}
	return nil
}

// batch is nil for a share that comes to no SM.
func (h *heater) batch(share float64) (batch gpu.Batch, err error) {
	if h.kernel == nil {
		if h.kernel, err = h.open(h.dev); err != nil {
			return nil, err
		}
		h.closers = append(h.closers, h.kernel.Close)
	}
	step := h.kernel.Step(share)
	if batch = h.batches[step.Grid[0]]; batch != nil || step.Grid[0] == 0 {
		return batch, nil
	}
	if batch, err = h.dev.Prepare(gpu.Queued, step); err == nil {
		h.batches[step.Grid[0]], h.closers = batch, append(h.closers, batch.Close)
	}
	return batch, err
}
