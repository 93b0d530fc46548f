package experiments

import (
	"context"

	"github.com/flipwatt/flipwatt/experiments/internal/perf"
)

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
