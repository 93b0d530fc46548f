package engine

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/thermal"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

// rehearsalTime is the length of one rehearsal of the load whose temperature is sought.
const rehearsalTime = 1800 * time.Millisecond

// tempTries allows for a read of the temperature that fails now and then.
const tempTries = 10

// heater is the session as a thermal.Card.
type heater struct {
	*session
	batch gpu.Batch
}

// openHeater gets ready for the given temperatures, if any of them needs a heater.
func (s *session) openHeater(temps ...campaign.Temperature) error {
	if !slices.ContainsFunc(temps, func(t campaign.Temperature) bool { return t.Mode != campaign.TempOff }) {
		return nil
	}
	for range tempTries {
		if s.sensor.TempC().Known {
			return s.loadHeater()
		}
	}
	return results.Unsupported.Errorf("%s reports no temperature, so none can be held; use --temp off", s.record.Card.Name)
}

func (s *session) loadHeater() error {
	kernel, err := workload.OpenHeater(s.dev)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, kernel.Close)
	batch, err := s.dev.Prepare(gpu.Queued, kernel.Steps()...)
	if err != nil {
		return err
	}
	s.heater, s.closers = &heater{s, batch}, append(s.closers, batch.Close)
	return nil
}

// Heat alternates bursts and pauses of about a millisecond, far too short for the die to follow.
func (h *heater) Heat(level float64, d time.Duration) error {
	const burst, pause = 2, time.Millisecond
	var busy time.Duration
	for start := h.Now(); h.Now()-start < d; {
		before := h.Now()
		if level < 1 && float64(busy) >= level*float64(before-start) {
			h.clock.Sleep(pause)
		} else {
			if err := errors.Join(h.batch.Queue(burst), h.dev.Sync()); err != nil {
				return err
			}
			busy += h.Now() - before
		}
		if err := h.tick(); err != nil {
			return err
		}
	}
	return nil
}

func (h *heater) Now() time.Duration { return h.clock.Now() }

// UntilStart lines trials up with the counter, so that each holds the most whole ticks, and the same ones.
func (s *session) UntilStart(least time.Duration) time.Duration {
	nowS := s.nowS()
	return max(least, duration(s.trace.BestStartS(nowS+least.Seconds())-nowS))
}

func (h *heater) TempC() (float64, error) {
	for range tempTries {
		if tempC := h.sensor.TempC(); tempC.Known {
			return tempC.Float64(), nil
		}
		if err := h.rest(10 * time.Millisecond); err != nil {
			return 0, err
		}
	}
	return 0, errors.New("the card has stopped reporting its temperature; check it with nvidia-smi")
}

// warm brings the card to a temperature setting. For auto, load is one rehearsal of the load that sets
// the target, and length is how long that load will run.
func (s *session) warm(temp campaign.Temperature, length time.Duration, load func() error) (err error) {
	s.setting, s.gate, s.pacing, s.progress.TargetC, s.progress.Left = plan.Setting(temp), nil, pacing{}, results.Float{}, 0
	switch temp.Mode {
	case campaign.TempOff:
		return nil
	case campaign.TempFixed:
		s.progress.TargetC = results.Some(float64(temp.TargetC))
		s.enter("warming")
		s.gate, err = thermal.Reach(s.heater, float64(temp.TargetC))
	default:
		s.enter("warming")
		s.gate, err = thermal.Auto(s.heater, length, func() (float64, error) { return s.meanTempC(load) })
	}
	if err == nil {
		s.progress.TargetC = results.Some(s.gate.TargetC)
	}
	return err
}

func (s *session) meanTempC(load func() error) (float64, error) {
	s.inWindow = true
	defer func() { s.inWindow = false }()
	startS := s.nowS()
	if err := errors.Join(load(), s.collect()); err != nil {
		return 0, err
	}
	if meanC := mean(s.samplesIn(startS, s.nowS()), func(x results.Sample) results.Int { return x.TempC }); meanC.Known {
		return meanC.Value, nil
	}
	return s.heater.TempC()
}

// gated runs a measurement straight after the gate, and looks for other processes on both sides of it.
func (s *session) gated(row *results.Trial, measure func() error) error {
	shared := s.othersPresent()
	if err := s.passGate(row); err != nil {
		return err
	}
	err := s.inQuiet(measure)
	if shared || s.othersPresent() {
		row.Flags = append(row.Flags, results.FlagOtherProcess)
	}
	return err
}

// passGate brings the card into the band and notes in the row how the trial starts.
func (s *session) passGate(row *results.Trial) error {
	row.TempSetting, row.TempTargetC = s.setting, s.progress.TargetC
	if s.gate == nil {
		err := cmp.Or(s.tick(), s.rest(s.UntilStart(0)))
		row.TempStartC = results.Some(s.sensor.TempC().Float64())
		return err
	}
	tempC, err := s.gate.Pass()
	if row.TempStartC = results.Some(tempC); !s.gate.InBand(tempC) {
		row.Flags = append(row.Flags, results.FlagOutsideBand)
	}
	return err
}

// rehearse runs a sample of the campaign's cells and patterns, the same one each time.
func (r *campaignRun) rehearse() error {
	// Changing cells leaves the card idle, so few are sampled. Patterns are all run where they fit: a
	// sample that is cooler than the whole gives a target that only cooling between trials can hold.
	const mostCells, mostPatterns = 9, 24
	slots := len(r.plan.Slots)
	all := len(r.plan.Cells) * slots
	n := max(min(all, mostCells), min(slots, mostPatterns))
	for i := range n {
		// Spread over the cells and, separately, over the patterns.
		cell, slot := i*len(r.plan.Cells)/n, i%slots
		if slots > n {
			slot = (2*i + 1) * slots / (2 * n)
		}
		if _, err := r.bench.load(cell, r.plan.Slots[slot].Pattern); err != nil {
			return err
		}
		if _, err := r.drive(r.pace[cell], r.pace[cell].batchesIn(rehearsalTime/time.Duration(n))); err != nil {
			return err
		}
	}
	return nil
}
