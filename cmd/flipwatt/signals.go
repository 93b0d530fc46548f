package main

import (
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/spf13/cobra"
)

// stopGrace is how long a command gets to stop in good order. Stored rows survive either way.
const stopGrace = 1500 * time.Millisecond

// stoppable makes the stop signals cancel a command's context. Further signals change nothing,
// since Slurm sends SIGTERM twice.
func stoppable(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx, release := signal.NotifyContext(cmd.Context(), stopSignals...)
		finished := make(chan struct{})
		go func() {
			<-ctx.Done()
			select {
			case <-finished:
			case <-time.After(stopGrace):
				fmt.Fprintln(cmd.ErrOrStderr(), "flipwatt: stopped while still busy; every finished row is kept")
				os.Exit(exitStopped)
			}
		}()
		cmd.SetContext(ctx)
		err := run(cmd, args)
		close(finished)
		if ctx.Err() == nil { // once stopping, keep the handlers until the process ends
			release()
		}
		return err
	}
}
