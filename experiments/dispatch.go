package experiments

import (
	"context"
	"errors"
	"fmt"

	"github.com/flipwatt/flipwatt/cuda"
	"github.com/flipwatt/flipwatt/experiments/internal/perf"
)

// DispatchOptions are the settings of Dispatch.
type DispatchOptions struct {
	perf.DispatchOptions
	// Gnuplot also writes each test's samples to TEST.dat.
	Gnuplot bool
}

// AllDispatchTests is the value of DispatchOptions.Tests that selects every test.
const AllDispatchTests = perf.AllDispatchTests

// A DispatchRow is the result of one test of Dispatch.
type DispatchRow = perf.DispatchRow

// Dispatch times the launch of empty kernels. With an error it still returns the tests that finished.
func Dispatch(ctx context.Context, target Target, opts DispatchOptions) (rows []DispatchRow, err error) {
	if err := perf.CheckDispatch(opts.DispatchOptions); err != nil {
		return nil, err
	}
	if opts.CodeObjectPath != "" {
		if err := perf.ReadCodeObject(&opts.DispatchOptions); err != nil {
			return nil, err
		}
	}
	err = perf.Record(target, "dispatch", Version(), func(r *perf.Recording) error {
		if opts.CodeObjectPath == "" {
			if err := r.StoreCodeObject(&opts.DispatchOptions, cuda.DispatchPTX); err != nil {
				return err
			}
		}
		var failures error
		err := perf.Dispatch(ctx, r.Dev, opts.DispatchOptions, func(row DispatchRow, samples []perf.DispatchSample) error {
			rows = append(rows, row)
			if row.Status == perf.StatusFail {
				failures = errors.Join(failures, fmt.Errorf("%s: %d of %d launches left no mark; do not use its figures", row.Test, row.Unmarked, row.Burst))
			}
			err := errors.Join(r.Store(perf.DispatchMetrics(row)), r.StoreSamples(row, samples))
			if err == nil && opts.Gnuplot {
				err = r.StoreGnuplot(row, samples)
			}
			return err
		})
		return perf.Outcome(failures, err)
	})
	return rows, err
}
