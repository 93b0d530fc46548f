//go:build !linux

package child

import (
	"context"

	"github.com/flipwatt/flipwatt/results"
)

var errNeedsLinux = results.Unsupported.Errorf("measuring a program needs Linux; run it there, and analyse its " +
	"results here")

// A Pipe needs Linux.
type Pipe struct{ Path string }

// OpenPipe needs Linux.
func OpenPipe(bool) (*Pipe, error) { return nil, errNeedsLinux }

// Close has nothing to do.
func (*Pipe) Close() error { return nil }

// Run needs Linux.
func Run(context.Context, Spec) (Outcome, error) { return Outcome{}, errNeedsLinux }
