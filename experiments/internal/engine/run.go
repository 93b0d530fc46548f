// Package engine carries out the measurement protocol on one card: for a campaign in Run, and for
// other programs in Measure.
package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/machine"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/results"
)

// Options say where a measurement runs, and who hears of it.
type Options struct {
	Card        machine.Card
	Dir         string
	ToolVersion string
	// Observe, if set, is called several times a second and must return at once.
	Observe func(Progress)
	// Alone, if set, is called once with the work that other cards' work would disturb.
	Alone func(work func())
}

// A campaignRun is one session's work on a plan.
type campaignRun struct {
	*session
	plan   *plan.Plan
	ledger *plan.Ledger
	bench  *bench
	// pace holds the calibration of each of the plan's cells.
	pace   []pace
	events []gpu.Event
}

// Run measures what is left of a plan. inputs are the campaign's hashed files.
func Run(ctx context.Context, p *plan.Plan, inputs []results.Input, opts Options) (err error) {
	r := &campaignRun{session: newSession(ctx, opts, p.MaxTime), plan: p, ledger: plan.NewLedger(p)}
	defer func() { err = r.close(err) }()

	if err := r.resume(inputs); err != nil {
		return err
	}
	if r.ledger.Complete() {
		r.enter("already complete")
		return nil
	}
	if err := r.prepare(inputs); err != nil {
		return err
	}
	for _, temp := range p.Temperatures {
		if err := r.runAt(temp); err != nil {
			return err
		}
	}
	return nil
}

// prepare does all that can show the request to be impossible, and only then makes the directory.
func (r *campaignRun) prepare(inputs []results.Input) error {
	perfLog, perfErr := r.openCold()
	if r.dev == nil {
		return perfErr
	}
	for _, step := range []func() error{
		r.openSensor,
		func() error { return r.openHeater(r.plan.Temperatures...) },
		r.openBench,
		r.calibrate,
		func() error { return r.testSensor(r.steadyLoad) },
		func() error { return r.checkWindow(r.plan.Window) },
		func() error { return r.begin(inputs) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return errors.Join(perfErr, perfLog.Store(r.out))
}

func (r *campaignRun) runAt(temp campaign.Temperature) error {
	cell, round, err := r.ledger.Next(temp)
	if cell < 0 {
		return err
	}
	if err := r.warm(temp, r.plan.TrialsTime(), r.rehearse); err != nil {
		return err
	}
	if err := r.measureIdle(); err != nil {
		return err
	}
	for ; cell >= 0; cell, round, err = r.ledger.Next(temp) {
		if err := r.runRound(cell, round); err != nil {
			return err
		}
	}
	return err
}

func (r *campaignRun) runRound(cell, round int) error {
	for order, slot := range plan.Order(len(r.plan.Slots), round, r.plan.Seed) {
		r.announce(round, r.ledger.Finished+order)
		row, err := r.trial(cell, r.plan.Slots[slot])
		if err != nil {
			return err
		}
		row.Trial, row.Round, row.Order = r.ledger.NextTrial, round, order
		if err := r.store(row); err != nil {
			return err
		}
		r.ledger.Add(row)
		if row.Flags.Has(results.FlagMismatch) {
			return fmt.Errorf("verification failed: %d wrong words after trial %d (%s on %s). The row is kept and flagged. "+
				"If this is a built-in workload the card may be faulty: run 'flipwatt validate'", row.Mismatches.Value, row.Trial, row.Workload, row.Pattern)
		}
	}
	return nil
}

func (r *campaignRun) announce(round, done int) {
	r.progress.Done, r.progress.Total = done, max(r.plan.Trials(), r.ledger.Finished+len(r.plan.Slots))
	if round >= r.plan.EndRound {
		r.progress.Left = 0
		r.enter(fmt.Sprintf("round %d, until ±%g%%", round+1, r.plan.PrecisionPct))
		return
	}
	r.expect(r.plan.TrialTime())
	r.enter(fmt.Sprintf("round %d of %d", round+1, r.plan.Rounds))
}
