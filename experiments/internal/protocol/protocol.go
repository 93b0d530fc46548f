// Package protocol decides what runs when: the warm-up, the rounds, and the steps of a trial. It holds
// no sensor, heater or file, and asks the engine's other parts for those. Each protocol is one file.
package protocol

import (
	"cmp"
	"fmt"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/bench"
	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

// A Recorder is a recorder.Recorder.
type Recorder interface {
	MeasureIdle() error
	OthersPresent() bool
	Record(row *results.Trial, work func() (time.Duration, error)) error
	LeastTrial() time.Duration
	Collect() error
}

// A Thermostat is a thermal.Thermostat.
type Thermostat interface {
	Warm(temp campaign.Temperature, length time.Duration, rehearse func(time.Duration) error) error
	Pass(row *results.Trial) error

	Approach(temp campaign.Temperature, length time.Duration, rehearse func(time.Duration) error) error
	Settle(loads int, trial func() (results.Float, error)) error
	Hold(row *results.Trial, window time.Duration, runIn func(time.Duration) error, measure func() error) error
}

// A Directory knows which round is next at a temperature, as plan.Ledger does, and stores rows durably.
type Directory interface {
	Next(temp campaign.Temperature) (cell, round int, err error)
	// Store starts writing a row once the one before is on disk, and Flush waits for it.
	Store(row results.Trial) error
	Flush() error
}

// A Bench is a bench.Bench.
type Bench interface {
	Rehearse(d time.Duration) error
	Load(cell int, slot plan.Slot) (results.BitStats, error)
	Run(d time.Duration) (bench.Work, error)
	Verify() (results.Int, error)
}

// A Reporter tells the user which phase has begun.
type Reporter interface{ Enter(phase string) }

// Parts are what a protocol works with.
type Parts struct {
	Plan       *plan.Plan
	Recorder   Recorder
	Thermostat Thermostat
	Directory  Directory
	Bench      Bench
	Reporter   Reporter
	// Announce is called before each trial.
	Announce func(temp campaign.Temperature, round, order int)
}

// A Protocol warms the card for a temperature setting, and measures one round of a cell there.
type Protocol interface {
	Warm(temp campaign.Temperature) error
	Round(temp campaign.Temperature, cell, round int) error
}

// Run measures what is left of the plan, under the protocol that it names.
func (p Parts) Run() (err error) {
	defer func() { err = cmp.Or(p.Directory.Flush(), err) }()
	var protocol Protocol = Interleaved{p}
	if p.Plan.Protocol == results.ProtocolGated {
		protocol = Gated{p}
	}
	for _, temp := range p.Plan.Temperatures {
		cell, round, err := p.Directory.Next(temp)
		if cell >= 0 {
			err = protocol.Warm(temp)
		}
		for cell >= 0 && err == nil {
			if err = protocol.Round(temp, cell, round); err == nil {
				cell, round, err = p.Directory.Next(temp)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// load fills a cell's buffers with a slot's pattern, and starts its row.
func (p Parts) load(temp campaign.Temperature, cell int, slot plan.Slot) (results.Trial, error) {
	c := p.Plan.Cells[cell]
	bits, err := p.Bench.Load(cell, slot)
	row := results.Trial{
		Workload: c.Workload.Name, Bytes: results.Some(int64(c.Size)), TempSetting: plan.Setting(temp),
		Pattern: slot.Name, Baseline: p.Plan.Baseline, BitStats: bits, Protocol: p.Plan.Protocol,
	}
	if slot.Second != nil {
		row.PatternB = slot.Second.Name()
	}
	return row, err
}

// measure runs the loaded work for a window, and fills in what the sensors saw of it.
func (p Parts) measure(row *results.Trial, slot plan.Slot, window time.Duration) error {
	var work bench.Work
	err := p.Recorder.Record(row, func() (_ time.Duration, err error) {
		work, err = p.Bench.Run(window)
		return work.Elapsed, err
	})
	reps, seconds, energyJ := float64(work.Reps), row.DurationS.Value, row.EnergyJ.Float64()
	row.Reps, row.UJPerLaunch = work.Reps, results.Some(energyJ/reps*1e6)
	if bytes := work.Bytes * reps; bytes > 0 {
		row.GBps, row.PJPerBit = results.Some(bytes/seconds/1e9), results.Some(energyJ/(8*bytes)*1e12)
		bits := slot.Pattern.BitsPerElement(uint64(row.Bytes.Value), work.TakenBytes)
		row.PJPerElement = results.Some(row.PJPerBit.Float64() * bits.Float64())
	}
	if flops := work.FLOPs * reps; flops > 0 {
		row.GFLOPS, row.PJPerFLOP = results.Some(flops/seconds/1e9), results.Some(energyJ/flops*1e12)
	}
	if work.Stalled {
		row.Flags = append(row.Flags, results.FlagStalled)
	}
	return err
}

func (p Parts) verify(row *results.Trial) (err error) {
	if row.Mismatches, err = p.Bench.Verify(); !row.Mismatches.Known && row.Workload != workload.Launch {
		row.Flags = append(row.Flags, results.FlagUnverified)
	} else if row.Mismatches.Value > 0 {
		row.Flags = append(row.Flags, results.FlagMismatch)
	}
	return err
}

// store starts writing a row after the samples behind it. A wrong word ends the run.
func (p Parts) store(row results.Trial) error {
	if err := p.Recorder.Collect(); err != nil {
		return err
	}
	if err := p.Directory.Store(row); err != nil || !row.Flags.Has(results.FlagMismatch) {
		return err
	}
	return fmt.Errorf("verification failed: %d wrong words in round %d (%s on %s). The row is kept and flagged. "+
		"If this is a built-in workload the card may be faulty: run 'flipwatt validate'",
		row.Mismatches.Value, row.Round, row.Workload, row.Pattern)
}
