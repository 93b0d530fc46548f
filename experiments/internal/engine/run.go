// Package engine joins a protocol, a recorder, a thermostat and a run directory on one card: for a
// campaign in Run, and for other programs in Measure.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/bench"
	"github.com/flipwatt/flipwatt/experiments/internal/driver"
	"github.com/flipwatt/flipwatt/experiments/internal/machine"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/protocol"
	"github.com/flipwatt/flipwatt/results"
)

// Options say where a measurement runs, and who hears of it.
type Options struct {
	Card        machine.Card
	Dir         string
	ToolVersion string
	// Observe, if set, is called several times a second and must return at once.
	Observe func(Progress)
	// Note is passed on with the first Progress of a campaign.
	Note string
	// Spent is how much of the campaign's time limit earlier runs have taken.
	Spent time.Duration
	// Alone, if set, is called once with the work that other cards' work would disturb.
	Alone func(work func())
}

// A campaignRun is one session's work on a plan.
type campaignRun struct {
	*session
	plan   *plan.Plan
	rounds *campaignDirectory
	bench  *bench.Bench
	// The protocol is made once its parts are open.
	parts    protocol.Parts
	protocol protocol.Protocol
	// leftOut names the parts of an atlas that the card cannot run, with the reasons.
	leftOut string
}

// Run measures what is left of a plan. inputs are the campaign's hashed files.
func Run(ctx context.Context, p *plan.Plan, inputs []results.Input, opts Options) (err error) {
	r := &campaignRun{session: newSession(ctx, opts, p.MaxTime), plan: p}
	r.rounds = &campaignDirectory{directory: r.dir}
	defer func() { err = r.close(err) }()

	if p, err = r.rounds.reopen(p, opts.ToolVersion); err != nil {
		return err
	}
	r.plan, r.leftOut = p.On(opts.Card.Properties)
	if err := r.rounds.resume(r.plan, inputs); err != nil {
		return err
	}
	r.progress.Note = opts.Note
	if r.rounds.Complete() {
		r.progress.Enter("already complete")
		return nil
	}
	if err := r.prepare(inputs); err != nil {
		return errors.Join(err, r.recordFailure(err, inputs))
	}
	return r.parts.Run(r.protocol)
}

// prepare does all that can show the request to be impossible, and only then makes the directory.
func (r *campaignRun) prepare(inputs []results.Input) error {
	for _, c := range r.plan.Cells { // before the performance suite, which takes a while
		if err := c.Workload.Refusal(r.Card.Properties); err != nil {
			return err
		}
	}
	perfLog, perfErr := r.openCold()
	if r.dev == nil {
		return perfErr
	}
	for _, step := range []func() error{
		r.openSensor,
		r.noteLeftOut,
		func() error { return r.openHeaters(r.plan.Temperatures...) },
		r.openBench,
		r.noteMisfits,
		func() error { return r.testSensor(r.steadyLoad) },
		r.openProtocol,
		func() error { return r.beginCampaign(inputs) },
	} {
		if err := step(); err != nil {
			return cmp.Or(perfErr, err) // a failed verification is not lost to what came after it
		}
	}
	return errors.Join(perfErr, perfLog.Store(r.dir.out))
}

// recordFailure gives one of several cards a directory although it has failed before its first trial, so that the
// analysis of them all can name it.
func (r *campaignRun) recordFailure(err error, inputs []results.Input) error {
	if r.Alone == nil || r.dir.began || r.ctx.Err() != nil || errors.Is(err, results.BadInput) || errors.Is(err, results.Stopped) {
		return nil
	}
	if r.sensor == nil {
		card := r.Card.Properties
		r.dir.session = results.NewSession(r.ToolVersion, results.Card{Name: card.Name, UUID: card.UUID})
	}
	m, err := r.manifest(inputs)
	if err == nil {
		err = r.dir.begin(m)
	}
	return err
}

func (r *campaignRun) noteLeftOut() error {
	if r.leftOut == "" {
		return nil
	}
	return r.dir.noteDoubt(results.Doubt{
		Message: "parts are left out: " + r.leftOut, Remedy: "Measure those on a card and driver that have them",
	})
}

func (r *campaignRun) noteMisfits() (err error) {
	for _, doubt := range r.bench.Misfits() {
		err = errors.Join(err, r.dir.noteDoubt(doubt))
	}
	return err
}

func (r *campaignRun) openBench() (err error) {
	if r.bench, err = bench.Open(r.ctx, r.dev, r.plan, r.recorder.Tick); err != nil {
		return err
	}
	r.closers = append(r.closers, r.bench.Close)
	r.bench.Report = r.progress.Enter
	r.progress.Enter("calibrating")
	err = r.bench.Calibrate()
	r.dir.session.CuBLAS = driver.CuBLASVersion(r.dev)
	return err
}

// steadyLoad keeps the cell that was calibrated last running.
func (r *campaignRun) steadyLoad(d time.Duration) error {
	_, err := r.bench.Run(bench.For(d))
	return err
}

// openProtocol follows the steady load of the sensors' test.
func (r *campaignRun) openProtocol() error {
	r.parts = protocol.Parts{
		Plan: r.plan, Recorder: r.recorder, Die: r.die, Directory: r.rounds, Bench: r.bench,
		Reporter: r.progress, TensorLoad: r.tensorLoad, Announce: r.announce,
	}
	r.protocol = protocol.New(&r.parts)
	return r.protocol.Prepare()
}

func (r *campaignRun) manifest(inputs []results.Input) (m results.Manifest, err error) {
	m = results.NewManifest(runCommand, r.ToolVersion)
	m.Seed, m.Shard, m.PlannedTrials, m.Inputs = r.plan.Seed, r.plan.Shard, r.plan.Trials(), inputs
	if m.Label = r.plan.Label; inputs != nil {
		m.InputDirs = r.plan.InputDirs
	}
	if r.plan.Original != nil {
		m.RepeatOf = r.plan.Original.RunID
	}
	m.Campaign, err = r.plan.MarshalJSON()
	return m, err
}

// beginCampaign also sets aside any round that was cut short.
func (r *campaignRun) beginCampaign(inputs []results.Input) error {
	m, err := r.manifest(inputs)
	if err == nil {
		err = r.begin(m)
	}
	if err != nil {
		return err
	}
	return r.dir.out.Abandon(r.rounds.Unfinished)
}

func (r *campaignRun) announce(round, order int, guess time.Duration) {
	finished := r.rounds.Finished
	r.progress.Done, r.progress.Total = finished+order, max(r.plan.Trials(), finished+len(r.plan.Slots))
	if round >= r.plan.EndRound {
		r.progress.Enter(fmt.Sprintf("round %d, until ±%g%%", round+1, r.plan.PrecisionPct))
		return
	}
	r.progress.trial(fmt.Sprintf("round %d of %d", round+1, r.plan.Rounds), r.clock.Now(), guess)
}
