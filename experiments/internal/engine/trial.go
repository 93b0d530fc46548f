package engine

import (
	"cmp"

	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

// trial measures one pattern in one cell. Filling and verifying are outside the window.
func (r *campaignRun) trial(cell int, slot plan.Slot) (results.Trial, error) {
	c, p := r.plan.Cells[cell], r.pace[cell]
	row := r.newRow(c.Workload.Name, slot.Name, r.plan.Baseline)
	row.Bytes = results.Some(int64(c.Size))

	filled, err := r.bench.load(cell, slot.Pattern)
	if err != nil {
		return row, err
	}
	if row.BitStats, err = pattern.Count(r.dev, filled); err != nil {
		return row, err
	}
	// A graph is built before the gate, so that nothing comes between the gate and the window.
	if _, err := r.bench.batch(p.cycles); err != nil {
		return row, err
	}
	if err := r.gated(&row, func() error { return r.window(&row, p) }); err != nil {
		return row, err
	}
	if row.Mismatches, err = r.bench.instance.Verify(filled); !row.Mismatches.Known {
		row.Flags = append(row.Flags, results.FlagUnverified)
	} else if row.Mismatches.Value > 0 {
		row.Flags = append(row.Flags, results.FlagMismatch)
	}
	return row, err
}

// window runs the calibrated work and fills in what the sensors saw of it.
func (r *campaignRun) window(row *results.Trial, p pace) error {
	cycle, batches := r.bench.instance.Cycle(), p.batchesIn(r.plan.Window)
	startS := r.nowS()
	got, err := r.drive(p, batches)
	if err = cmp.Or(err, r.collect()); err != nil {
		return err
	}
	endS := microseconds(startS + got.elapsed.Seconds())
	row.Reps = batches * int64(p.cycles*len(cycle.Steps))
	row.TempEndC = results.Some(r.sensor.TempC().Float64())
	r.describe(row, startS, endS, r.trace.Steady(startS, endS))
	addRates(row, cycle)
	if got.stalled {
		row.Flags = append(row.Flags, results.FlagStalled)
	}
	return nil
}

func addRates(row *results.Trial, cycle workload.Cycle) {
	reps, seconds, energyJ := float64(row.Reps), row.DurationS.Value, row.EnergyJ.Float64()
	row.UJPerLaunch = results.Some(energyJ / reps * 1e6)
	if bytes := cycle.Bytes * reps; bytes > 0 {
		row.GBps, row.PJPerBit = results.Some(bytes/seconds/1e9), results.Some(energyJ/(8*bytes)*1e12)
	}
	if flops := cycle.FLOPs * reps; flops > 0 {
		row.GFLOPS, row.PJPerFLOP = results.Some(flops/seconds/1e9), results.Some(energyJ/flops*1e12)
	}
}
