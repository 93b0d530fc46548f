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

	"github.com/flipwatt/flipwatt/experiments/internal/child"
	"github.com/flipwatt/flipwatt/experiments/internal/machine"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/results"
)

// Streams connect the measured commands with their user.
type Streams struct {
	Stdout, Stderr io.Writer
	// Signals go to the running command. The first one also makes that command the last.
	Signals <-chan os.Signal
}

// A Place is where commands are measured.
type Place struct {
	Cards []Options
	// TotalDir is the run directory for the sum of several cards.
	TotalDir string
}

// A commandRun is the work on a Comparison.
type commandRun struct {
	Comparison
	streams Streams
	// abort kills the running command, whereas the sessions' own context waits for it.
	abort     context.Context
	cards     team
	total     *directory // nil for one card
	env       []string   // for the commands
	pace      float64    // the cards' seconds for each of the commands'
	nextTrial int
	// counts says, for each phase, whether its first row had units.
	counts map[string]bool
}

// Measure runs commands in balanced rounds, each behind the temperature gate. It calls locate once
// the request is known to be sound, so that a mistake in it shows on a machine without a GPU too.
func Measure(ctx context.Context, c Comparison, streams Streams, locate func() (Place, error)) (err error) {
	slots, temp, err := c.resolve()
	if err != nil {
		return err
	}
	place, err := locate()
	if err != nil {
		return err
	}
	m := results.NewManifest("measure", place.Cards[0].ToolVersion)
	m.Seed, m.Label = c.Seed, c.Label
	if m.Campaign, err = json.Marshal(c); err != nil {
		return err
	}
	stopping, stop := context.WithCancelCause(ctx)
	finished := make(chan struct{})
	streams.Signals = relay(streams.Signals, stop, finished)
	r := &commandRun{Comparison: c, streams: streams, abort: ctx, counts: map[string]bool{}}
	var cards []machine.Card
	for _, opts := range place.Cards {
		r.cards, cards = append(r.cards, newStation(stopping, opts)), append(cards, opts.Card)
	}
	r.env, r.pace = machine.OnlyVisible(cards), cards[0].Pace()
	defer func() {
		if err = r.cards.close(err); r.total != nil && r.total.out != nil {
			err = r.total.out.End(err)
		}
		close(finished)
		stop(nil)
	}()

	if err := r.cards.each(func(s *station) error { return s.prepare(temp, m) }); err != nil {
		return err
	}
	if place.TotalDir != "" {
		r.total = r.cards.totalDirectory(place.TotalDir)
		if err := r.total.begin(m); err != nil {
			return err
		}
	}
	if err := r.warmCaches(); err != nil {
		return err
	}
	if err := r.cards.each(func(s *station) error { return s.warm(temp, c.Rounds*len(slots)) }); err != nil {
		return err
	}
	for round := range c.Rounds {
		for order, slot := range plan.Order(len(slots), round, c.Seed) {
			shared := results.Trial{
				Workload: "command", Pattern: slots[slot].Name, Baseline: c.Baseline, TempSetting: plan.Setting(temp),
				Round: round, Order: order, Reps: 1, Protocol: results.ProtocolGated,
			}
			if err := r.trial(slots[slot], shared); err != nil {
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

func (r *commandRun) warmCaches() error {
	for range r.Warmup {
		for _, command := range r.Commands {
			for _, s := range r.cards.alive() {
				s.progress.Enter("warm-up run of " + command.Name)
			}
			outcome, err := r.execute(command, false)
			if err = cmp.Or(err, outcome.BadMark); err != nil {
				return err
			}
		}
	}
	return nil
}

// trial runs a command once, and stores a row for it and one for each of its phases, on every card.
func (r *commandRun) trial(command Command, shared results.Trial) error {
	for _, s := range r.cards.alive() {
		s.progress.trial(fmt.Sprintf("round %d of %d, %s", shared.Round+1, r.Rounds, command.Name), s.clock.Now(), 0)
	}
	// The first card through the gate cools while it waits for the last, so several pass it twice.
	for range min(2, len(r.cards.alive())) {
		if err := r.cards.each(func(s *station) error { return s.passGate(shared) }); err != nil {
			return err
		}
	}
	if err := r.cards.each((*station).rest); err != nil {
		return err
	}
	outcome, err := r.execute(command, true)
	if err != nil {
		return err
	}
	if err := r.checkPhases(command, outcome.Phases); err != nil {
		return err
	}
	// Each card numbers its rows from its own share of the trial's numbers.
	rows := 1 + len(outcome.Phases)
	for i, s := range r.cards {
		s.rows, s.firstTrial = nil, r.nextTrial+i*rows
	}
	r.nextTrial += len(r.cards) * rows
	took := r.onCards(outcome.Took)
	if err := r.cards.each(func(s *station) error { return s.store(took, outcome.Phases) }); err != nil {
		return err
	}
	for i := 0; i < rows && r.total != nil; i++ {
		row := r.cards.sum(i)
		row.Trial, r.nextTrial = r.nextTrial, r.nextTrial+1
		if err := r.total.append(row); err != nil {
			return err
		}
	}
	return outcome.BadMark
}

// onCards converts a time of the command's.
func (r *commandRun) onCards(d time.Duration) time.Duration {
	return time.Duration(r.pace * float64(d))
}

func (r *commandRun) execute(command Command, measured bool) (child.Outcome, error) {
	spec := child.Spec{Args: command.Args, Env: r.env, Stdout: r.streams.Stdout, Stderr: r.streams.Stderr}
	started := func() {
		for _, s := range r.cards.alive() {
			s.start(measured)
		}
	}
	follow := func(elapsed time.Duration, marks []child.Mark) error {
		for i := range marks {
			marks[i].At = r.onCards(marks[i].At)
		}
		return r.cards.each(func(s *station) error { return s.follow(r.onCards(elapsed), marks) })
	}
	outcome, err := child.Run(r.abort, spec, r.streams.Signals, started, follow)
	if outcome.BadMark != nil {
		outcome.BadMark = results.BadInput.Errorf("command %s: %w", command.Name, outcome.BadMark)
	}
	exit, failed := errors.AsType[*child.ExitError](err)
	if err != nil && !failed {
		return outcome, err
	}
	err = cmp.Or(follow(outcome.Took, outcome.Marks), r.cards.each(func(s *station) error { return s.recorder.Tick() }))
	if failed {
		err = fmt.Errorf("command %s failed: %w", command.Name, exit)
	}
	if alive := r.cards.alive(); err != nil && measured && len(alive) > 0 {
		s := alive[0]
		err = fmt.Errorf("%w. That run has no row; earlier rows are kept, and 'flipwatt integrate' reads its "+
			"samples, which in %s run from %.3f to %.3f s", err, s.Dir, s.startS,
			s.startS+r.onCards(outcome.Took).Seconds())
	}
	return outcome, err
}

// checkPhases takes the units from a phase whose counts are incomplete, and says when rows cannot be compared or may
// hold more than was meant.
func (r *commandRun) checkPhases(command Command, phases []child.Phase) (err error) {
	for i, p := range phases {
		doubt := results.Doubt{Remedy: `End every repeat with "end ` + p.Name + ` COUNT", if need be with a count of 0`}
		if p.Counted > 0 && p.Counted < p.Repeats {
			phases[i].Units = results.Float{}
			doubt.Message = fmt.Sprintf("some repeats of phase %s in command %s have no count, "+
				"so those rows have no units", p.Name, command.Name)
		}
		if counted, seen := r.counts[p.Name]; !seen {
			r.counts[p.Name] = phases[i].Units.Value > 0
		} else if counted != (phases[i].Units.Value > 0) {
			doubt.Message = cmp.Or(doubt.Message, fmt.Sprintf("only some runs count units in phase %s, "+
				"and those cannot be compared with the others", p.Name))
		}
		if doubt.Message != "" {
			err = cmp.Or(err, r.noteOnce(doubt))
		}
		if p.Unmatched {
			err = cmp.Or(err, r.noteOnce(results.Doubt{
				Message: fmt.Sprintf("phase %s in command %s has more begins than ends, so it holds everything from "+
					"the first of those to the program's end", p.Name, command.Name),
				Remedy: "End it on every path through the loop, and in every process that begins it",
			}))
		}
	}
	return err
}

func (r *commandRun) noteOnce(doubt results.Doubt) error {
	if dir := r.cards.alive()[0].dir; !slices.Contains(dir.session.Doubts, doubt) {
		return dir.noteDoubt(doubt)
	}
	return nil
}
