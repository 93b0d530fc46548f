package results

import "fmt"

// A Fault is a class of failure that callers treat differently; test for one with errors.Is.
// An error in none of these classes means that a verification failed or the run broke.
type Fault string

// The classes of failure. The command line exits with 2, 3, 4 and 75 for them.
const (
	BadInput    Fault = "bad input"
	Unsupported Fault = "this machine cannot do it"
	Undecided   Fault = "the data cannot tell"
	Stopped     Fault = "stopped early"
)

func (f Fault) Error() string { return string(f) }

// Errorf is fmt.Errorf for an error of class f. The class adds nothing to the message.
func (f Fault) Errorf(format string, args ...any) error {
	return classified{f, fmt.Errorf(format, args...)}
}

type classified struct {
	fault Fault
	cause error
}

func (c classified) Error() string   { return c.cause.Error() }
func (c classified) Unwrap() []error { return []error{c.fault, c.cause} }
