package experiments

import (
	"context"
	"io"

	"github.com/flipwatt/flipwatt/experiments/internal/perf"
)

// A Target is the card that Perf, Dispatch, Validate or Bench measures, and where the results go.
type Target = perf.Target

// PerfOptions are the settings of Perf. The zero value gives the defaults.
type PerfOptions = perf.Options

// The launches that Perf times by default, one by one and as a burst.
const (
	DefaultWarmLaunches       = perf.DefaultWarmLaunches
	DefaultThroughputLaunches = perf.DefaultThroughputLaunches
)

// Perf times allocations, launches and copies, and writes the PERF lines to w and to the run
// directory. After any error but a results.BadInput, the last line is PERF STATUS FAIL.
func Perf(ctx context.Context, target Target, opts PerfOptions, w io.Writer) error {
	return perf.Perf(ctx, target, opts, Version(), w)
}

// DispatchOptions are the settings of Dispatch.
type DispatchOptions = perf.DispatchOptions

// AllDispatchTests is the value of DispatchOptions.Tests that selects every test.
const AllDispatchTests = perf.AllDispatchTests

// A DispatchRow is the result of one test of Dispatch.
type DispatchRow = perf.DispatchRow

// Dispatch times the launch of empty kernels. With an error it still returns the tests that finished.
func Dispatch(ctx context.Context, target Target, opts DispatchOptions) ([]DispatchRow, error) {
	return perf.Dispatch(ctx, target, opts, Version())
}

// A ValidateCheck is the result of one check of Validate.
type ValidateCheck = perf.Check

// Validate checks that a card allocates, copies and computes correctly, and measures its bandwidth.
// It fails unless all checks pass, and returns none if it could not open the card.
func Validate(ctx context.Context, target Target) (checks []ValidateCheck, err error) {
	return perf.Validate(ctx, target, Version())
}
