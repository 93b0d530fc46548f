package experiments

import (
	"context"
	"io"
	"os"

	"github.com/flipwatt/flipwatt/experiments/internal/engine"
	"github.com/flipwatt/flipwatt/experiments/internal/machine"
)

// A Command is a program to measure: the name for its rows, and its arguments with the program first.
type Command = engine.Command

// A Comparison is commands to measure, with the settings of 'flipwatt measure'.
type Comparison = engine.Comparison

// MeasureOptions say where commands are measured.
type MeasureOptions struct {
	// Device is one CUDA ordinal or UUID, or "sim". Empty means card 0.
	Device string
	// Out is the run directory, which must be new or empty.
	Out string
	// Stdout and Stderr receive the commands' output; nil discards it.
	Stdout, Stderr io.Writer
	// Signals are passed on to the running command. The first one also ends the measurement.
	// Closing the channel only says that there will be none.
	Signals <-chan os.Signal
	// Observe, if set, is called several times a second between commands, and must return at once.
	Observe func(Progress)
}

// Measure runs commands in balanced rounds and records the card's energy during each. When ctx ends
// the running command is killed. If a command fails, the error has a method ChildExitCode() int.
func Measure(ctx context.Context, c Comparison, opts MeasureOptions) error {
	if opts.Out == "" {
		return errNoOut
	}
	return engine.Measure(ctx, c, engine.Streams{Stdout: opts.Stdout, Stderr: opts.Stderr, Signals: opts.Signals},
		func() (engine.Options, error) {
			card, err := machine.One(opts.Device)
			return engine.Options{Card: card, Dir: opts.Out, ToolVersion: Version(), Observe: opts.Observe}, err
		})
}
