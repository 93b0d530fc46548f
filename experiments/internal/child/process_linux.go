package child

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// killAfter is how long a program has to end once its time is up.
const killAfter = 10 * time.Second

// A run is one run of a program, or a watch without one.
type run struct {
	Spec
	Outcome
	elapsed          func() time.Duration
	askedForTerminal bool

	// These are nil in a watch.
	cmd      *exec.Cmd
	leader   *keeper
	terminal *terminal
	ended    chan time.Duration
}

// Run runs a program to its end, and kills it if ctx ends or Watch fails. If the program fails or is stopped by a
// signal, the error is an ExitError and the Outcome is whole.
func Run(ctx context.Context, spec Spec) (Outcome, error) {
	r, follow := &run{Spec: spec}, (*run).program
	if len(spec.Args) == 0 {
		follow = (*run).watch
	}
	err := follow(r, ctx)
	if r.elapsed != nil {
		r.Marks, r.BadMark = r.Pipe.end(err == nil && r.StoppedBy == "")
	}
	for i, m := range r.Marks {
		r.Marks[i].AtS = min(m.AtS, r.Took.Seconds()) // a line may be read after the program has ended
	}
	return r.Outcome, err
}

func (r *run) begin() {
	r.Started()
	r.elapsed = r.Pipe.begin()
}

func (r *run) watch(ctx context.Context) error {
	r.begin()
	return r.follow(ctx)
}

func (r *run) program(ctx context.Context) (err error) {
	token := "FLIPWATT_RUN=" + rand.Text()
	if r.leader, err = startKeeper(leaderScript, nil, token); err != nil {
		return err
	}
	r.cmd, r.terminal = exec.Command(r.Args[0], r.Args[1:]...), openTerminal()
	r.cmd.Env = slices.Concat(os.Environ(), r.Env, []string{token, PhasesVariable + "=" + r.Pipe.Path})
	r.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: r.leader.group()}
	// Any other input would be used up by the first round. In a pipeline or a script's background, others may need the
	// terminal too, so there the program gets it only once it asks.
	if own := syscall.Getpgrp(); inForeground(os.Stdin, own) {
		if r.cmd.Stdin = os.Stdin; inForeground(os.Stdout, own) {
			r.terminal.lend(r.leader.group())
		}
	}
	var streams outputs
	if err = streams.connect(r.cmd, r.Stdout, r.Stderr); err == nil {
		err = r.start()
	}
	if err == nil {
		err = r.follow(ctx)
	}
	r.terminal.close(err != nil || r.StoppedBy != "" || !r.cmd.ProcessState.Success())
	r.leader.clear()
	if err == nil {
		err = r.explainEnd()
	}
	return cmp.Or(streams.finish(ctx), err)
}

func (r *run) start() error {
	r.begin()
	if err := r.cmd.Start(); errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound) {
		return &ExitError{127, err}
	} else if err != nil {
		return &ExitError{126, fmt.Errorf("%w; a script needs a #! line and permission to execute", err)}
	}
	r.ended = make(chan time.Duration, 1)
	go func() {
		_ = r.cmd.Wait() // ProcessState has the result
		r.ended <- r.elapsed()
	}()
	return nil
}

// follow returns when the program has ended or, without one, at the first reason to stop.
func (r *run) follow(ctx context.Context) error {
	ticker := time.NewTicker(200 * time.Millisecond)
	defer ticker.Stop()
	var overdue <-chan time.Time
	for r.cmd != nil || r.StoppedBy == "" {
		select {
		case took := <-r.ended:
			r.Took = max(r.Took, took) // Watch must never have been ahead of the end
			return nil
		case s, open := <-r.Signals:
			if open {
				r.stop(s.String(), s)
			} else {
				r.Signals = nil
			}
		case <-r.TimeUp:
			r.stop(ByTimeUp, syscall.SIGTERM)
			r.TimeUp, overdue = nil, time.After(killAfter)
		case <-overdue:
			_ = r.cmd.Process.Kill() // fails only if it has ended
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
			if len(r.ended) > 0 {
				continue
			}
			r.offerTerminal()
			marks := r.Pipe.take()
			r.Took = r.elapsed()
			if err := r.Watch(r.Took, marks); err != nil {
				return err
			}
		}
	}
	r.Took = r.elapsed()
	return nil
}

func (r *run) stop(by string, s os.Signal) {
	r.StoppedBy = cmp.Or(r.StoppedBy, by)
	if number, ok := s.(syscall.Signal); ok && r.leader != nil {
		r.leader.signal(number)
	}
}

// offerTerminal lets a program go on that was stopped for touching the terminal. If flipwatt is itself in the
// background, the program waits for fg, as it would alone.
func (r *run) offerTerminal() {
	switch {
	case r.leader == nil || !r.leader.waiting.Load():
	case r.terminal.lend(r.leader.group()):
		r.leader.waiting.Store(false)
		r.leader.signal(syscall.SIGCONT)
	case !r.askedForTerminal:
		r.askedForTerminal = true
		fmt.Fprintln(r.terminal.file, "flipwatt: the program waits for the terminal; bring flipwatt to the foreground with fg")
	}
}

// explainEnd returns the program's failure. It also notes a stop that has not come through flipwatt: from the
// terminal, or from a scheduler or user who has signalled the program itself.
func (r *run) explainEnd() error {
	status := r.cmd.ProcessState.Sys().(syscall.WaitStatus)
	code := status.ExitStatus()
	if status.Signaled() {
		code = 128 + int(status.Signal())
	}
	if s := syscall.Signal(code - 128); s == syscall.SIGHUP || s == syscall.SIGINT || s == syscall.SIGTERM {
		r.StoppedBy = cmp.Or(r.StoppedBy, s.String())
	} else if r.terminal.lentTo != 0 && r.leader.interrupted.Load() {
		r.StoppedBy = cmp.Or(r.StoppedBy, syscall.SIGINT.String())
	}
	if code == 0 || r.StoppedBy == ByTimeUp {
		return nil
	}
	return &ExitError{code, errors.New(r.cmd.ProcessState.String())}
}
