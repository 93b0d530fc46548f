// Flipwatt measures how the data a GPU moves changes the energy it burns.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/flipwatt/flipwatt/results"
)

const exitStopped = 75 // EX_TEMPFAIL: the same command carries on

func main() {
	os.Exit(execute(context.Background(), os.Stdout, os.Stderr, os.Args[1:]))
}

// execute runs one command line and returns its exit code.
func execute(ctx context.Context, stdout, stderr io.Writer, args []string) int {
	root, started := newRootCommand()
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !*started {
		err = results.BadInput.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
	}
	fmt.Fprintln(printable{stderr}, "flipwatt:", err)
	return exitCode(err)
}

func exitCode(err error) int {
	var child interface{ ChildExitCode() int }
	switch {
	case errors.As(err, &child):
		return child.ChildExitCode()
	case errors.Is(err, results.BadInput):
		return 2
	case errors.Is(err, results.Unsupported):
		return 3
	case errors.Is(err, results.Undecided):
		return 4
	case errors.Is(err, results.Stopped):
		return exitStopped
	default:
		return 1
	}
}
