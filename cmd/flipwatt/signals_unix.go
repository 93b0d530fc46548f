//go:build unix

package main

import (
	"os"
	"os/signal"
	"syscall"
)

var (
	stopSignals  = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGUSR1}
	childSignals = append([]os.Signal{syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR2}, stopSignals...)
)

// refuseSuspend drops Ctrl-Z, which would stop the sampler and the stopwatch but not the measured program.
func refuseSuspend() { signal.Notify(make(chan os.Signal, 1), syscall.SIGTSTP) }
