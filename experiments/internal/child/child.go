// Package child runs the programs that 'flipwatt measure' measures. It times them and their marks, passes signals on,
// lends them the terminal, and leaves none of their processes behind.
package child

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/flipwatt/flipwatt/results"
)

// A Spec is a program to run. Without Args there is none, and Run only watches until it is stopped.
type Spec struct {
	Args []string
	// Env is added to this process's environment.
	Env            []string
	Stdout, Stderr io.Writer
	Pipe           *Pipe

	// Signals go to the program. When TimeUp is closed it gets SIGTERM, and SIGKILL if it does not end.
	Signals <-chan os.Signal
	TimeUp  <-chan struct{}

	// Started is called at the moment from which all times count.
	Started func()
	// Watch is called several times a second with the time so far, and the marks since its last call.
	Watch func(elapsed time.Duration, marks []results.Mark) error
}

// An Outcome is how a program ran.
type Outcome struct {
	Took time.Duration
	// Marks are those that Watch has not been given.
	Marks []results.Mark
	// StoppedBy says what stopped the program, and is empty if it ended by itself.
	StoppedBy string
	// BadMark is the first fault in the lines that mark phases.
	BadMark error
}

// ByTimeUp is Outcome.StoppedBy for Spec.TimeUp.
const ByTimeUp = "--max-time"

// An ExitError is a program's failure, with the code that a shell would give for it.
type ExitError struct {
	Code  int
	Cause error
}

func (e *ExitError) Error() string { return fmt.Sprint(e.Cause) }

// ChildExitCode is the code for flipwatt to exit with.
func (e *ExitError) ChildExitCode() int { return e.Code }
