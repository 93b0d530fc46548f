package experiments

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/flipwatt/flipwatt/experiments/internal/engine"
	"github.com/flipwatt/flipwatt/experiments/internal/machine"
	"github.com/flipwatt/flipwatt/results"
)

// A Command is a program to measure: the name for its rows, and its arguments with the program first.
type Command = engine.Command

// A Comparison is commands to measure, with the settings of 'flipwatt measure'.
type Comparison = engine.Comparison

// MeasureOptions say where commands are measured.
type MeasureOptions struct {
	// Device is a CUDA ordinal, a UUID, a list of these, "all" or "sim". Empty means card 0.
	Device string
	// Out is the run directory, which must be new or empty. Several cards get a subdirectory each, and one for
	// their sum.
	Out string
	// Stdout and Stderr receive the commands' output; nil discards it.
	Stdout, Stderr io.Writer
	// Signals are passed on to the running command. The first one also ends the measurement.
	// Closing the channel only says that there will be none.
	Signals <-chan os.Signal
	// Observe, if set, is called several times a second, from each card's goroutine, and must
	// return at once.
	Observe func(Progress)
}

// Measure runs commands in balanced rounds and records the cards' energy during each. When ctx ends
// the running command is killed and has no row, whereas a signal or MaxTime keeps its rows and gives
// results.Stopped. If a command fails, the error has a method ChildExitCode() int.
func Measure(ctx context.Context, c Comparison, opts MeasureOptions) error {
	if opts.Out == "" {
		return errNoOut
	}
	return engine.Measure(ctx, c, engine.Streams{Stdout: opts.Stdout, Stderr: opts.Stderr, Signals: opts.Signals},
		opts.locate)
}

func (opts MeasureOptions) locate() (place engine.Place, err error) {
	cards, err := machine.Select(opts.Device)
	if err != nil {
		return place, err
	}
	shared := engine.Options{Card: cards[0], Dir: opts.Out, ToolVersion: Version(), Observe: opts.Observe}
	if len(cards) == 1 {
		return engine.Place{Cards: []engine.Options{shared}}, nil
	}
	if entries, _ := os.ReadDir(opts.Out); len(entries) > 0 { // making the folders says what else is wrong
		return place, results.BadInput.Errorf("%s already exists and holds %s; flipwatt never overwrites, "+
			"so choose another --out", opts.Out, entries[0].Name())
	}
	for _, card := range cards {
		place.Cards = append(place.Cards, inOwnFolder(shared, card))
	}
	place.TotalDir = filepath.Join(opts.Out, results.TotalUUID)
	return place, nil
}
