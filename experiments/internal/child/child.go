// Package child runs the programs that 'flipwatt measure' measures. It times them and their phases,
// passes signals on, and leaves none of their processes behind.
package child

import (
	"fmt"
	"io"
	"time"
)

// A Spec is a program to run. Its input is empty, since every round has to see the same.
type Spec struct {
	Args []string
	// Env is added to this process's environment.
	Env            []string
	Stdout, Stderr io.Writer
}

// An Outcome is how a program ran.
type Outcome struct {
	Took time.Duration
	// Marks are those that the watcher has not been given. A phase that is left open ends with the program.
	Marks  []Mark
	Phases []Phase
	// BadMark is the first fault in the lines that mark phases. Phases lacks those that it may have spoilt.
	BadMark error
}

// A Watcher is called several times a second with the time since the start, and the marks since its last call.
type Watcher func(elapsed time.Duration, marks []Mark) error

// An ExitError is a program's failure, with the code that a shell would give for it.
type ExitError struct {
	Code  int
	Cause error
}

func (e *ExitError) Error() string { return fmt.Sprint(e.Cause) }

// ChildExitCode is the code for flipwatt to exit with.
func (e *ExitError) ChildExitCode() int { return e.Code }
