package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/child"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/protocol"
	"github.com/flipwatt/flipwatt/experiments/internal/recorder"
	"github.com/flipwatt/flipwatt/results"
)

// moderateHeat is the heater level whose temperature --temp auto holds for commands. Their own load
// is unknown, and comes between spells of start-up in which the card cools.
const moderateHeat = 0.35

// Streams connect the measured commands with their user.
type Streams struct {
	Stdout, Stderr io.Writer
	// Signals go to the running command. The first one also makes that command the last.
	Signals <-chan os.Signal
}

// A commandRun is one session's work on a Comparison.
type commandRun struct {
	*session
	Comparison
	streams Streams
	// abort kills the running command, whereas the session's own context waits for it.
	abort     context.Context
	nextTrial int
	setting   string   // the temp_setting
	env       []string // for the commands
}

// Measure runs commands in balanced rounds, each behind the temperature gate. It calls locate once
// the request is known to be sound, so that a mistake in it shows on a machine without a GPU too.
func Measure(ctx context.Context, c Comparison, streams Streams, locate func() (Options, error)) (err error) {
	slots, temp, err := c.resolve()
	if err != nil {
		return err
	}
	opts, err := locate()
	if err != nil {
		return err
	}
	stopping, stop := context.WithCancelCause(ctx)
	finished := make(chan struct{})
	streams.Signals = relay(streams.Signals, stop, finished)
	r := &commandRun{session: newSession(stopping, opts, 0), Comparison: c, streams: streams, abort: ctx}
	r.setting, r.env = plan.Setting(temp), opts.Card.OnlyVisible()
	defer func() {
		err = r.close(err)
		close(finished)
		stop(nil)
	}()

	if err := r.prepare(temp); err != nil {
		return err
	}
	for range c.Warmup {
		for _, command := range c.Commands {
			r.progress.Enter("warm-up run of " + command.Name)
			_, outcome, err := r.execute(command)
			if err = cmp.Or(err, outcome.BadMark); err != nil {
				return err
			}
		}
	}
	if err := protocol.WarmUp(r.thermostat, r.recorder, r.progress, temp, 0, r.moderateLoad); err != nil {
		return err
	}
	r.progress.Total = c.Rounds * len(slots)
	for round := range c.Rounds {
		for order, slot := range plan.Order(len(slots), round, c.Seed) {
			if err := r.trial(slots[slot], round, order); err != nil {
				return err
			}
		}
	}
	return nil
}

// relay calls stop for each signal, and then passes it on.
func relay(signals <-chan os.Signal, stop context.CancelCauseFunc, finished <-chan struct{}) <-chan os.Signal {
	passed := make(chan os.Signal)
	go func() {
		for {
			select {
			case s, open := <-signals:
				if !open {
					return
				}
				stop(fmt.Errorf("%v signal received", s))
				select {
				case passed <- s:
				case <-finished:
				}
			case <-finished:
				return
			}
		}
	}()
	return passed
}

// prepare makes a CUDA context only if there is a temperature to hold.
func (r *commandRun) prepare(temp campaign.Temperature) (err error) {
	if temp.Mode != campaign.TempOff {
		if err := r.openDevice(); err != nil {
			return err
		}
	}
	if err := r.openSensor(); err != nil {
		return err
	}
	if err := r.openHeater(temp); err != nil {
		return err
	}
	if err := r.testSensor(r.moderateLoad); err != nil {
		return err
	}
	m := results.NewManifest("measure", r.ToolVersion)
	m.Seed, m.Label = r.Seed, r.Label
	if m.Campaign, err = json.Marshal(r.Comparison); err != nil {
		return err
	}
	return r.begin(m)
}

// moderateLoad leaves the card idle if there is no heater.
func (r *commandRun) moderateLoad(d time.Duration) error {
	if r.thermostat.Heat == nil {
		return r.recorder.Rest(d)
	}
	return r.thermostat.Heat(moderateHeat, d)
}

// trial runs a command once, and stores a row for it and one for each of its phases.
func (r *commandRun) trial(command Command, round, order int) error {
	r.progress.trial(fmt.Sprintf("round %d of %d, %s", round+1, r.Rounds, command.Name), r.clock.Now(), 0)
	shared := results.Trial{
		Workload: "command", Pattern: command.Name, Baseline: r.Baseline, TempSetting: r.setting,
		Round: round, Order: order, Reps: 1, Protocol: results.ProtocolGated,
	}
	var startS float64
	var outcome child.Outcome
	// The card rests on both sides, so that the ticks which straddle the ends hold nothing else.
	measure := func() (err error) {
		margin := recorder.Duration(r.recorder.Trace.MarginS())
		if err := r.recorder.Rest(margin); err != nil {
			return err
		}
		if startS, outcome, err = r.execute(command); err != nil {
			return err
		}
		if err := cmp.Or(r.recorder.Rest(margin), r.recorder.AwaitSensor()); err != nil {
			return err
		}
		// The method may have changed meanwhile, to one that needs more.
		return r.recorder.Rest(recorder.Duration(r.recorder.Trace.MarginS()) - margin)
	}
	err := protocol.BehindGate(r.thermostat, r.recorder, &shared, func() error { return r.recorder.Quietly(measure) })
	if err != nil {
		return cmp.Or(err, r.recorder.Collect())
	}
	rows := []results.Trial{r.commandRow(shared, startS, outcome.Took)}
	for _, phase := range outcome.Phases {
		rows = append(rows, r.phaseRow(shared, startS, phase))
	}
	// Saving the samples frees the older ones, so it comes after the estimates.
	if err := r.recorder.Collect(); err != nil {
		return err
	}
	for _, row := range rows {
		row.Trial, r.nextTrial = r.nextTrial, r.nextTrial+1
		if err := r.dir.append(row); err != nil {
			return err
		}
	}
	r.progress.Done++
	return outcome.BadMark
}

func (r *commandRun) execute(command Command) (startS float64, outcome child.Outcome, err error) {
	spec := child.Spec{Args: command.Args, Env: r.env, Stdout: r.streams.Stdout, Stderr: r.streams.Stderr}
	// A simulated clock moves only when told to; a real one is never behind.
	follow := func(elapsed time.Duration) error {
		r.clock.Sleep(recorder.Duration(startS-r.recorder.NowS()) + elapsed)
		return r.recorder.Collect()
	}
	outcome, err = child.Run(r.abort, spec, r.streams.Signals, func() { startS = r.recorder.NowS() }, follow)
	if outcome.BadMark != nil {
		outcome.BadMark = results.BadInput.Errorf("command %s: %w", command.Name, outcome.BadMark)
	}
	if exit := (*child.ExitError)(nil); errors.As(err, &exit) {
		err = fmt.Errorf("command %s failed: %w. That run has no row; earlier rows are kept", command.Name, err)
	}
	return startS, outcome, cmp.Or(err, follow(outcome.Took), r.recorder.Tick())
}

// commandRow leaves the energy empty if the command was over within a tick, since it would be all error.
func (r *commandRun) commandRow(row results.Trial, startS float64, took time.Duration) results.Trial {
	trace := &r.recorder.Trace
	return r.span(row, startS, startS+took.Seconds(), trace.PeriodS().Value, trace.Enclosing)
}

// phaseRow asks for more ticks than commandRow, because the load next to a phase is not known to be idle.
func (r *commandRun) phaseRow(row results.Trial, startS float64, p child.Phase) results.Trial {
	row.Workload = "phase:" + p.Name
	beginS := startS + p.Begin.Truncate(time.Microsecond).Seconds()
	// Until the command's first sample, the gate's reading is the latest.
	row.TempStartC = r.recorder.LastTempC(startS, beginS, row.TempStartC)
	_, leastS := r.recorder.Trace.Method()
	return r.span(row, beginS, startS+p.End.Seconds(), leastS, r.recorder.Trace.Phase)
}

func (r *commandRun) span(row results.Trial, startS, endS, leastS float64, estimate recorder.Estimator) results.Trial {
	if endS-startS < leastS {
		estimate = func(_, _ float64) analysis.Estimate { return analysis.Estimate{Doubt: errors.New("too short")} }
	}
	row.Flags = slices.Clone(row.Flags)
	r.recorder.Describe(&row, startS, endS, estimate)
	row.TempEndC = r.recorder.LastTempC(startS, endS, row.TempEndC)
	return row
}
