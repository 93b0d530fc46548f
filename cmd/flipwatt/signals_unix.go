//go:build unix

package main

import (
	"os"
	"os/signal"
	"syscall"
)

var (
	stopSignals  = append([]os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGUSR1}, hangupSignals()...)
	childSignals = append([]os.Signal{syscall.SIGQUIT, syscall.SIGUSR2}, stopSignals...)
)

// hangupSignals are how a dropped connection shows: as SIGHUP with a terminal, and without one as SIGPIPE at the
// next line of output. To catch SIGHUP under nohup would undo it.
func hangupSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{syscall.SIGPIPE}
	}
	return []os.Signal{syscall.SIGHUP, syscall.SIGPIPE}
}

// refuseSuspend keeps the sampler and the stopwatch running. The measured program inherits that Ctrl-Z is ignored.
// SIGTTIN comes when a pager in flipwatt's pipeline finds the terminal lent to the program.
func refuseSuspend() {
	signal.Ignore(syscall.SIGTSTP)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTTIN)
}
