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
	Took   time.Duration
	Phases []Phase
	// BadMark is the first fault in the lines that mark phases. Later lines are not used.
	BadMark error
}

// An ExitError is a program's failure, with the code that a shell would give for it.
type ExitError struct {
	Code  int
	Cause error
}

func (e *ExitError) Error() string { return fmt.Sprint(e.Cause) }

// ChildExitCode is the code for flipwatt to exit with.
func (e *ExitError) ChildExitCode() int { return e.Code }
