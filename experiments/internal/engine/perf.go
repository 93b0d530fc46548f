package engine

import (
	"io"
	"path/filepath"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/perf"
	"github.com/flipwatt/flipwatt/results"
	"github.com/flipwatt/flipwatt/results/foreign"
)

// openCold opens the device and, if the directory still lacks them, takes the PERF figures: before
// any other call has warmed the driver, and before the sampler competes for it.
func (r *campaignRun) openCold() (log perf.Log, err error) {
	work := func() {
		start := time.Now()
		if err = r.openDevice(); err != nil || !r.plan.Perf || r.perfPassed() {
			return
		}
		init := r.Card.ListTime + time.Since(start)
		r.progress.Enter("performance suite")
		log, err = perf.Run(r.ctx, r.dev, init, perf.Options{}, io.Discard)
	}
	if r.Alone == nil {
		work()
	} else {
		r.Alone(work)
	}
	return log, err
}

func (r *campaignRun) perfPassed() bool {
	log, err := foreign.ReadPerfLog(filepath.Join(r.Dir, results.PerfLogFile))
	return err == nil && log.Fault() == ""
}
