package protocol

import (
	"fmt"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/bench"
	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

// A place is where in the plan a trial stands.
type place struct {
	temp               campaign.Temperature
	cell, round, order int
	slot               plan.Slot
}

// place announces the trial of a slot.
func (p *Parts) place(temp campaign.Temperature, cell, round, order, slot int, guess time.Duration) place {
	p.Announce(round, order, guess)
	return place{temp, cell, round, order, p.Plan.SlotIn(cell, p.Plan.Slots[slot])}
}

// A measurement is what the sensors and the card's own clock saw of a window.
type measurement struct {
	results.Trial
	work bench.Work
}

// measure runs the loaded work. judge is called as that starts.
func (p *Parts) measure(judge func() bench.Judge) (m measurement, err error) {
	m.Trial, err = p.Recorder.Record(func() (_, _ time.Duration, err error) {
		m.work, err = p.Bench.Run(judge())
		return m.work.Settle, m.work.Elapsed, err
	})
	return m, err
}

// row completes a measurement with what ran, and the figures for each bit and operation.
func (p *Parts) row(at place, bits results.BitStats, m measurement) results.Trial {
	row, work, c := m.Trial, m.work, p.Plan.Cells[at.cell]
	row.Workload, row.Bytes, row.TempSetting = c.Workload.Name, results.Some(int64(c.Size)), plan.Setting(at.temp)
	row.Pattern, row.Baseline, row.BitStats, row.Protocol = at.slot.Name, p.Plan.Baseline, bits, p.Plan.Protocol
	row.Round, row.Order, row.TempTargetC, row.SMTrueMHz = at.round, at.order, p.Die.TargetC, work.MHz
	if at.slot.Second != nil {
		row.PatternB = at.slot.Second.Name()
	}
	reps, seconds, energyJ := float64(work.Reps), row.DurationS.Value, row.EnergyJ.Float64()
	row.Reps, row.UJPerLaunch = work.Reps, results.Some(energyJ/reps*1e6)
	if bytes := work.Bytes * reps; bytes > 0 {
		row.GBps, row.PJPerBit = results.Some(bytes/seconds/1e9), results.Some(energyJ/(8*bytes)*1e12)
		row.PJPerElement = results.Some(row.PJPerBit.Float64() * work.BitsPerElement.Float64())
	}
	if units := work.Units * reps; units > 0 {
		row.Units, row.JPerUnit = results.Some(units), results.Some(energyJ/units)
	}
	if flops := work.FLOPs * reps; flops > 0 {
		row.GFLOPS, row.PJPerFLOP = results.Some(flops/seconds/1e9), results.Some(energyJ/flops*1e12)
	}
	flag(&row, results.FlagStalled, work.Stalled)
	return row
}

func flag(row *results.Trial, name string, applies bool) {
	if applies {
		row.Flags = append(row.Flags, name)
	}
}

// finish verifies a trial's output, and starts writing its row after the samples behind it. A wrong word ends the run.
func (p *Parts) finish(row results.Trial) (err error) {
	if row.Mismatches, err = p.Bench.Verify(); err != nil {
		return err
	}
	flag(&row, results.FlagUnverified, !row.Mismatches.Known && row.Workload != workload.Launch)
	flag(&row, results.FlagMismatch, row.Mismatches.Value > 0)
	if err := p.Recorder.Collect(); err != nil {
		return err
	}
	if err := p.Directory.Store(row); err != nil || row.Mismatches.Value == 0 {
		return err
	}
	return fmt.Errorf("verification failed: %d wrong words in round %d (%s on %s). The row is kept and flagged. "+
		"If this is a built-in workload the card may be faulty: run 'flipwatt validate'",
		row.Mismatches.Value, row.Round, row.Workload, row.Pattern)
}
