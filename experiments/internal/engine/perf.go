package engine

import (
	"bytes"
	"os"
	"path/filepath"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/perf"
	"github.com/flipwatt/flipwatt/results"
)

// openCold opens the device and, if the directory still lacks them, takes the PERF figures: before
// any other call has warmed the driver, and before the sampler competes for it.
func (r *campaignRun) openCold() (log []byte, err error) {
	work := func() {
		start := time.Now()
		if err = r.openDevice(); err != nil || !r.plan.Perf || r.perfPassed() {
			return
		}
		init := r.Card.ListTime + time.Since(start)
		r.enter("performance suite")
		var lines bytes.Buffer
		err = perf.Run(r.ctx, r.dev, init, perf.Options{}, &lines)
		log = lines.Bytes()
	}
	if r.Alone == nil {
		work()
	} else {
		r.Alone(work)
	}
	return log, err
}

func (r *campaignRun) perfPassed() bool {
	stored, err := os.ReadFile(filepath.Join(r.Dir, results.PerfLogFile))
	if err != nil {
		return false
	}
	log, err := results.ParsePerfLog(bytes.NewReader(stored), results.PerfLogFile)
	return err == nil && log.Fault() == ""
}

// storePerf writes the log last, so that a kill in between leads to both being done again.
func (r *campaignRun) storePerf(lines []byte) error {
	if lines == nil {
		return nil
	}
	log, err := results.ParsePerfLog(bytes.NewReader(lines), results.PerfLogFile)
	if err != nil {
		return err
	}
	for i := range log.Metrics {
		m := &log.Metrics[i]
		m.RunID, m.GPUUUID, m.Simulated = r.out.Manifest.RunID, r.record.Card.UUID, r.out.Manifest.Simulated
	}
	if err := r.out.ReplaceMetrics(log.Metrics); err != nil {
		return err
	}
	return r.out.WritePerfLog(lines)
}
