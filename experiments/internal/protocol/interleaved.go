package protocol

import (
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/results"
)

// longestPractice bounds the window of a trial that only serves to settle the temperature.
const longestPractice = 3 * time.Second

// Interleaved lets the trials follow each other without a gap. The card then meets many changes of
// load in a short time, each of which may move it to another of its power levels, and all patterns
// share one temperature. Only a target that is held puts heat or rest between them.
type Interleaved struct{ Parts }

// Warm implements Protocol.
func (p Interleaved) Warm(temp campaign.Temperature) error {
	if temp.Mode != campaign.TempOff {
		p.Reporter.Enter("warming")
	}
	if err := p.Thermostat.Approach(temp, p.Plan.TrialsTime(temp), p.Bench.Rehearse); err != nil {
		return err
	}
	p.Reporter.Enter("measuring idle power")
	if err := p.Recorder.MeasureIdle(); err != nil {
		return err
	}
	p.Reporter.Enter("settling")
	n := -1
	return p.Thermostat.Settle(len(p.Plan.Cells)*len(p.Plan.Slots), func() (results.Float, error) {
		n++
		round, slots := n/len(p.Plan.Slots), p.Plan.Slots
		least := p.Recorder.LeastTrial()
		window := min(p.Plan.WindowOf(temp, round, least), max(longestPractice, least))
		if temp.Mode == campaign.TempHeld { // these only show how warm each load runs
			window = least
		}
		row, err := p.trial(temp, round%len(p.Plan.Cells), slots[n%len(slots)], window)
		return row.TempMeanC, err
	})
}

// Round implements Protocol. A row reaches the disk while the next trial runs.
func (p Interleaved) Round(temp campaign.Temperature, cell, round int) error {
	window, sharedBefore := p.Plan.WindowOf(temp, round, p.Recorder.LeastTrial()), p.Recorder.OthersPresent()
	for order, slot := range plan.Order(len(p.Plan.Slots), round, p.Plan.Seed) {
		p.Announce(temp, round, order)
		row, err := p.trial(temp, cell, p.Plan.Slots[slot], window)
		if err != nil {
			return err
		}
		sharedAfter := p.Recorder.OthersPresent()
		if sharedBefore || sharedAfter {
			row.Flags = append(row.Flags, results.FlagOtherProcess)
		}
		row.Round, row.Order, sharedBefore = round, order, sharedAfter
		if err = p.verify(&row); err == nil {
			err = p.store(row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p Interleaved) trial(
	temp campaign.Temperature, cell int, slot plan.Slot, window time.Duration,
) (results.Trial, error) {
	slot = p.Plan.SlotIn(cell, slot)
	row, err := p.load(temp, cell, slot)
	if err != nil {
		return row, err
	}
	runIn := func(d time.Duration) error {
		_, err := p.Bench.Run(d)
		return err
	}
	err = p.Thermostat.Hold(&row, window, runIn, func() error { return p.measure(&row, slot, window) })
	return row, err
}
