package experiments

import (
	"context"
	"errors"
	"io"

	"github.com/flipwatt/flipwatt/experiments/internal/perf"
	"github.com/flipwatt/flipwatt/results"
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
	if err := perf.CheckPerf(opts); err != nil {
		return err
	}
	var log perf.Log
	err := perf.Record(target, "perf", Version(), func(r *perf.Recording) (err error) {
		log, err = perf.Run(ctx, r.Dev, r.Init, opts, w)
		return errors.Join(err, log.Store(r.Writer))
	})
	if err != nil && len(log.Lines) == 0 && !errors.Is(err, results.BadInput) {
		perf.WriteFailure(w, err)
	}
	return err
}
