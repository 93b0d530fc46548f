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
	"strings"
	"sync"
	"time"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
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
	// abort kills the running command. stop ends the sessions, and is for the time between commands.
	abort context.Context
	stop  context.CancelCauseFunc
	// timeUp is closed at the deadline, which is MaxTime after the first call of startClock.
	timeUp     chan struct{}
	deadline   time.Time
	startClock func()

	cards     team
	total     *directory // nil for one card
	pipe      *child.Pipe
	announced bool     // the user knows where the pipe is
	env       []string // for the commands
	pace      float64  // the cards' seconds for each of the commands'
	nextTrial int
	verdict   analysis.Gate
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
	r := &commandRun{Comparison: c, streams: streams, abort: ctx, counts: map[string]bool{}}
	if r.pipe, err = child.OpenPipe(c.Shared); err != nil {
		return err
	}
	r.open(place)
	defer func() { err = r.close(err) }()

	if err := r.stoppably(func() error { return r.prepare(place, temp) }); err != nil {
		return err
	}
	if err := r.warmCaches(); err != nil {
		return err
	}
	if err := r.stoppably(func() error { return r.warm(temp, c.Rounds*len(slots)) }); err != nil {
		return err
	}
	r.verdict = analysis.Gate{
		Options: analysis.Options{ThresholdPct: c.ThresholdPct}, Rounds: c.Rounds, TimeLimit: c.MaxTime > 0,
	}
	var longestRound time.Duration
	for round := 0; round < c.Rounds || r.verdict.NeedsMore() && r.hasTimeFor(longestRound); round++ {
		start := time.Now()
		r.Rounds = max(r.Rounds, round+1)
		for order, slot := range plan.Order(len(slots), round, c.Seed) {
			shared := results.Trial{
				Workload: results.CommandWorkload, Pattern: slots[slot].Name, Baseline: c.Baseline,
				TempSetting: plan.Setting(temp), Round: round, Order: order, Reps: 1, Protocol: results.ProtocolGated,
			}
			if err := r.trial(slots[slot], shared); round >= c.Rounds && r.isTimeUp(err) {
				return nil // only the rounds that the threshold added are cut short
			} else if err != nil {
				return err
			}
		}
		r.verdict.EndRound()
		longestRound = max(longestRound, time.Since(start))
	}
	return nil
}

func (r *commandRun) hasTimeFor(d time.Duration) bool {
	return r.MaxTime == 0 || time.Until(r.deadline) > d
}

func (r *commandRun) isTimeUp(err error) bool {
	select {
	case <-r.timeUp:
		return errors.Is(err, results.Stopped)
	default:
		return false
	}
}

func (r *commandRun) open(place Place) {
	stopping, stop := context.WithCancelCause(r.abort)
	var cards []machine.Card
	for _, opts := range place.Cards {
		r.cards, cards = append(r.cards, newStation(stopping, opts)), append(cards, opts.Card)
	}
	r.stop, r.env, r.pace, r.timeUp = stop, machine.OnlyVisible(cards), cards[0].Pace(), make(chan struct{})
	r.startClock = sync.OnceFunc(func() {
		if r.MaxTime > 0 {
			r.deadline = time.Now().Add(time.Duration(float64(r.MaxTime) / r.pace))
			time.AfterFunc(time.Until(r.deadline), func() { close(r.timeUp) })
		}
	})
}

func (r *commandRun) close(err error) error {
	if err = r.cards.close(err); r.total != nil && r.total.out != nil {
		err = r.total.out.End(err)
	}
	r.stop(nil)
	return cmp.Or(err, r.pipe.Close())
}

// stoppably runs a step between commands, which a signal or MaxTime ends at once.
func (r *commandRun) stoppably(step func() error) error {
	done := make(chan error)
	go func() { done <- step() }()
	for signals := r.streams.Signals; ; {
		var by string
		select {
		case err := <-done:
			return err
		case <-r.timeUp:
			by = child.ByTimeUp
		case s, open := <-signals:
			if !open {
				signals = nil
				continue
			}
			by = s.String()
		}
		r.stop(errors.New(by))
		<-done
		return results.Stopped.Errorf("stopped (%s); every finished row is kept", by)
	}
}

func (r *commandRun) prepare(place Place, temp campaign.Temperature) (err error) {
	m := results.NewManifest("measure", place.Cards[0].ToolVersion)
	m.Seed, m.Label = r.Seed, r.Label
	if m.Campaign, err = json.Marshal(r.Comparison); err != nil {
		return err
	}
	if err := r.cards.each(func(s *station) error { return s.prepare(temp, m) }); err != nil || place.TotalDir == "" {
		return err
	}
	r.total = r.cards.totalDirectory(place.TotalDir)
	return r.total.begin(m)
}

func (r *commandRun) warmCaches() error {
	for range r.Warmup {
		for _, command := range r.Commands {
			for _, s := range r.cards.alive() {
				s.progress.Enter("warm-up run of " + command.Name)
			}
			outcome, err := r.execute(command, false)
			if outcome.StoppedBy != "" {
				return stopped(outcome, err, "a warm-up run has no row")
			} else if err = cmp.Or(err, outcome.BadMark); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *commandRun) warm(temp campaign.Temperature, trials int) error {
	return r.cards.each(func(s *station) error {
		if !r.Shared {
			return s.warm(temp, trials)
		}
		s.share(trials)
		return nil
	})
}

// trial runs a command once, and stores a row for it and one for each of its phases, on every card.
func (r *commandRun) trial(command Command, shared results.Trial) error {
	if err := r.stoppably(func() error { return r.getReady(shared) }); err != nil {
		return err
	}
	outcome, failure := r.execute(command, true)
	isStopped := outcome.StoppedBy != ""
	if _, exited := errors.AsType[*child.ExitError](failure); failure != nil && (!exited || !isStopped) {
		return failure
	}
	for _, s := range r.cards {
		s.rows = nil
	}
	if err := r.cards.each(func(s *station) error { return s.end(r.pace*outcome.Took.Seconds(), isStopped) }); err != nil {
		return err
	}
	if err := cmp.Or(r.checkPhases(command, isStopped), r.store(), outcome.BadMark); err != nil {
		return err
	}
	if isStopped && !r.watches() { // a watch has no other ending
		return stopped(outcome, failure, "the rows of "+command.Name+" cover what ran")
	}
	return nil
}

// stopped keeps the program's own failure, if it had one, for its exit code.
func stopped(outcome child.Outcome, failure error, kept string) error {
	if exit, failed := errors.AsType[*child.ExitError](failure); failed {
		exit.Cause = errors.New(outcome.StoppedBy)
		return results.Stopped.Errorf("stopped (%w); %s", exit, kept)
	}
	return results.Stopped.Errorf("stopped (%s); %s", outcome.StoppedBy, kept)
}

func (r *commandRun) getReady(shared results.Trial) error {
	phase := fmt.Sprintf("round %d of %d, %s", shared.Round+1, r.Rounds, shared.Pattern)
	if r.watches() {
		phase = "watching"
	}
	for _, s := range r.cards.alive() {
		s.progress.trial(phase, s.clock.Now(), 0)
	}
	// The first card through the gate cools while it waits for the last, so several pass it twice.
	for range min(2, len(r.cards.alive())) {
		if err := r.cards.each(func(s *station) error { return s.passGate(shared) }); err != nil {
			return err
		}
	}
	return r.cards.each((*station).rest)
}

// store numbers each card's rows from its own share of the trial's numbers, and then their sums.
func (r *commandRun) store() error {
	rows := len(r.cards.alive()[0].rows)
	for i, s := range r.cards {
		s.firstTrial = r.nextTrial + i*rows
	}
	r.nextTrial += len(r.cards) * rows
	if err := r.cards.each((*station).store); err != nil {
		return err
	}
	if r.total == nil {
		r.verdict.Add(r.cards[0].rows...)
	}
	for i := 0; i < rows && r.total != nil; i++ {
		row := r.cards.sum(i)
		row.Trial, r.nextTrial = r.nextTrial, r.nextTrial+1
		r.verdict.Add(row)
		if err := r.total.append(row); err != nil {
			return err
		}
	}
	return nil
}

// execute runs a command while the cards follow it.
func (r *commandRun) execute(command Command, measured bool) (child.Outcome, error) {
	unsent := []results.Mark{{Workload: results.CommandWorkload, Event: results.MarkBegin}}
	follow := func(elapsed time.Duration, marks []results.Mark) error {
		if r.Shared && !r.announced { // only now, since marks between runs are dropped
			r.announced, r.cards.alive()[0].progress.Note = true, "Marks can be written to "+r.pipe.Path+"\n"
		}
		marks, unsent = append(unsent, marks...), nil
		for i := range marks {
			marks[i].AtS *= r.pace
		}
		return r.cards.each(func(s *station) error { return cmp.Or(s.follow(r.pace*elapsed.Seconds(), marks), s.report()) })
	}
	outcome, err := child.Run(r.abort, child.Spec{
		Args: command.Args, Env: r.env, Stdout: r.streams.Stdout, Stderr: r.streams.Stderr, Pipe: r.pipe,
		Signals: r.streams.Signals, TimeUp: r.timeUp, Started: func() { r.start(measured) }, Watch: follow,
	})
	if outcome.BadMark != nil {
		outcome.BadMark = results.BadInput.Errorf("command %s: %w", command.Name, outcome.BadMark)
	}
	exit, failed := errors.AsType[*child.ExitError](err)
	if err != nil && !failed {
		return outcome, err
	}
	last := results.Mark{Workload: results.CommandWorkload, Event: results.MarkEnd, AtS: outcome.Took.Seconds()}
	if failed || outcome.StoppedBy != "" {
		last.Event = results.MarkStop
	}
	if err := follow(outcome.Took, append(outcome.Marks, last)); err != nil || !failed {
		return outcome, err
	}
	if err = fmt.Errorf("command %s failed: %w", command.Name, exit); measured && outcome.StoppedBy == "" {
		// integrate needs the samples after the end too.
		err = fmt.Errorf("%w. That run has no row; earlier rows are kept, and 'flipwatt integrate %s' gives what it "+
			"measured", cmp.Or(r.cards.each((*station).rest), err), r.cards[0].Dir)
	}
	return outcome, err
}

func (r *commandRun) start(measured bool) {
	r.startClock()
	for _, s := range r.cards.alive() {
		s.start(measured)
	}
}

// checkPhases says when rows cannot be compared, or may hold more than was meant.
func (r *commandRun) checkPhases(command Command, isStopped bool) (err error) {
	first := r.cards.alive()[0]
	note := func(remedy, format string, args ...any) {
		doubt := results.Doubt{Message: fmt.Sprintf(format, args...), Remedy: remedy}
		if !slices.Contains(first.dir.session.Doubts, doubt) {
			err = cmp.Or(err, first.dir.noteDoubt(doubt))
		}
	}
	for i, p := range first.phases {
		name := strings.TrimPrefix(first.rows[i+1].Workload, results.PhasePrefix)
		countAll := `End every repeat with "end ` + name + ` COUNT", if need be with a count of 0`
		counted, seen := r.counts[name]
		if !seen {
			r.counts[name] = p.Units.Value > 0
		}
		if p.PartlyCounted {
			note(countAll, "some repeats of phase %s in command %s have no count, so those rows have no units",
				name, command.Name)
		} else if seen && counted != (p.Units.Value > 0) && !isStopped {
			note(countAll, "only some runs count units in phase %s, and those cannot be compared with the others", name)
		}
		if p.Unmatched && !isStopped && !r.Shared { // there, requests may be under way at the end
			note("End it on every path through the loop, and in every process that begins it",
				"phase %s in command %s has more begins than ends, so it holds the pauses after the first of those too",
				name, command.Name)
		}
	}
	return err
}
