package protocol

import (
	"cmp"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/bench"
	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/recorder"
	"github.com/flipwatt/flipwatt/experiments/internal/thermal"
	"github.com/flipwatt/flipwatt/results"
)

// gated is the original study's protocol: each trial starts from the same temperature, and counts from its start.
type gated struct {
	*Parts
	gate *thermal.Gate
}

func (g *gated) Prepare() error { return g.Recorder.CheckWindow(g.Plan.Window) }

func (g *gated) Warm(temp campaign.Temperature) (err error) {
	g.gate, err = WarmUp(g.Die, g.Recorder, g.Reporter, temp, g.rehearsal(g.Times(temp).Trial))
	return err
}

func (g *gated) Order(round int) []int { return plan.Order(len(g.Plan.Slots), round, g.Plan.Seed) }

// Round fills and verifies outside the window.
func (g *gated) Round(temp campaign.Temperature, cell, round int) error {
	for order, slot := range g.Order(round) {
		at := g.place(temp, cell, round, order, slot, g.Times(temp).Trial)
		bits, err := g.Bench.Load(cell, at.slot)
		if err != nil {
			return err
		}
		shared := g.Recorder.OthersPresent()
		startC, inBand, err := g.gate.Pass()
		if err != nil {
			return err
		}
		m, err := g.measure(func() bench.Judge { return bench.For(g.Plan.Window) })
		if err != nil {
			return err
		}
		row := g.row(at, bits, m)
		row.TempStartC = startC
		flag(&row, results.FlagOutsideBand, !inBand)
		flag(&row, results.FlagOtherProcess, shared || g.Recorder.OthersPresent())
		if err := cmp.Or(g.finish(row), g.Directory.Flush()); err != nil {
			return err
		}
	}
	return nil
}

// Times has no most for a trial, since the gate can wait before each.
func (g *gated) Times(temp campaign.Temperature) Times {
	const gateTime, warmUpTime = 200 * time.Millisecond, 12 * time.Second
	t := Times{Window: g.Plan.Window, Trial: g.Plan.Window + gateTime}
	if temp.Mode != campaign.TempOff {
		t.WarmUp = warmUpTime
	}
	return t
}

// WarmUp brings the card to a temperature setting and measures its idle power there. It returns the gate for that setting.
func WarmUp(die *thermal.Die, r *recorder.Recorder, user Reporter, temp campaign.Temperature,
	load thermal.Rehearsal) (*thermal.Gate, error) {
	if temp.Mode != campaign.TempOff {
		user.Enter("warming")
	}
	gate, err := thermal.NewGate(die, temp, load)
	if err != nil {
		return nil, err
	}
	user.Enter("measuring idle power")
	return gate, r.MeasureIdle()
}
