package protocol

import (
	"cmp"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/results"
)

// Gated runs each trial for the same window, and starts it from the same temperature.
type Gated struct{ Parts }

// Warm implements Protocol.
func (g Gated) Warm(temp campaign.Temperature) error {
	return WarmUp(g.Thermostat, g.Recorder, g.Reporter, temp, g.Plan.TrialsTime(temp), g.Bench.Rehearse)
}

// Round implements Protocol. Filling and verifying are outside the window.
func (g Gated) Round(temp campaign.Temperature, cell, round int) error {
	for order, i := range plan.Order(len(g.Plan.Slots), round, g.Plan.Seed) {
		g.Announce(temp, round, order)
		slot := g.Plan.SlotIn(cell, g.Plan.Slots[i])
		row, err := g.load(temp, cell, slot)
		if row.Round, row.Order = round, order; err == nil {
			err = BehindGate(g.Thermostat, g.Recorder, &row, func() error {
				return g.measure(&row, slot, g.Plan.Window)
			})
		}
		if err == nil {
			err = g.verify(&row)
		}
		if err == nil {
			err = cmp.Or(g.store(row), g.Directory.Flush())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// WarmUp brings the card to a temperature setting, as Thermostat.Warm does, and measures its idle power there.
func WarmUp(t Thermostat, r Recorder, user Reporter, temp campaign.Temperature,
	length time.Duration, rehearse func(time.Duration) error) error {
	if temp.Mode != campaign.TempOff {
		user.Enter("warming")
	}
	if err := t.Warm(temp, length, rehearse); err != nil {
		return err
	}
	user.Enter("measuring idle power")
	return r.MeasureIdle()
}

// BehindGate runs a measurement straight after the gate, and looks for other processes on both sides of it.
func BehindGate(t Thermostat, r Recorder, row *results.Trial, measure func() error) error {
	shared := r.OthersPresent()
	if err := t.Pass(row); err != nil {
		return err
	}
	err := measure()
	if shared || r.OthersPresent() {
		row.Flags = append(row.Flags, results.FlagOtherProcess)
	}
	return err
}
