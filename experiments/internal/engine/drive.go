package engine

import (
	"cmp"
	"errors"
	"math"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

const (
	// Work is queued in chunks, a few ahead of the card: enough that it never waits for a busy host,
	// little enough that a stop takes effect at once.
	chunkTime   = 25 * time.Millisecond
	chunksAhead = 6
	// A step shorter than shortStep takes about as long as its launch, so it goes into a graph.
	shortStep   = 40 * time.Microsecond
	graphCycles = 128
)

// A pace is the calibration of one cell. Every pattern then does the same work.
type pace struct {
	cycles    int // in a batch
	batchTime time.Duration
}

func (p pace) batchesIn(d time.Duration) int64 {
	return max(1, int64(math.Ceil(float64(d)/float64(p.batchTime))))
}

// calibrate times every cell on the baseline.
func (r *campaignRun) calibrate() error {
	r.enter("calibrating")
	for range chunksAhead + 2 {
		event, err := r.dev.NewEvent(true)
		if err != nil {
			return err
		}
		r.events, r.closers = append(r.events, event), append(r.closers, event.Close)
	}
	r.pace = make([]pace, len(r.plan.Cells))
	for cell := range r.plan.Cells {
		if _, err := r.bench.load(cell, r.plan.BaselineSlot().Pattern); err != nil {
			return err
		}
		p, err := r.timeBatch(1)
		if cycle := r.bench.instance.Cycle(); err == nil && cycle.Graphable && p.batchTime < shortStep*time.Duration(len(cycle.Steps)) {
			// A driver too old for graphs still does the work, only with gaps.
			if graphed, graphErr := r.timeBatch(graphCycles); !errors.Is(graphErr, results.Unsupported) {
				p, err = graphed, graphErr
			}
		}
		if r.pace[cell] = p; err != nil {
			return err
		}
	}
	return nil
}

// timeBatch runs more and more batches until their time is long enough to rely on. The first
// one, which may include loading the kernel, is not used.
func (r *campaignRun) timeBatch(cycles int) (pace, error) {
	const enough = 60 * time.Millisecond
	p := pace{cycles, chunkTime}
	for batches, first := int64(1), true; ; first = false {
		got, err := r.drive(p, batches)
		p.batchTime = max(1, got.elapsed/time.Duration(batches))
		if err != nil || (!first && got.elapsed >= enough) {
			return p, err
		}
		batches = min(100*batches, p.batchesIn(enough+enough/4))
	}
}

// steadyLoad keeps the cell that was calibrated last running.
func (r *campaignRun) steadyLoad(d time.Duration) error {
	p := r.pace[r.bench.cell]
	_, err := r.drive(p, p.batchesIn(d))
	return err
}

// driven is how a stretch of work went, by the card's own clock.
type driven struct {
	elapsed time.Duration
	// stalled is set if some chunk took so much longer than the others that the card must have waited.
	stalled bool
}

// drive runs batches of the open cell back to back, and waits for the last.
func (r *campaignRun) drive(p pace, batches int64) (driven, error) {
	batch, err := r.bench.batch(p.cycles)
	if err != nil {
		return driven{}, err
	}
	perChunk := p.batchesIn(chunkTime)
	chunks := int((batches + perChunk - 1) / perChunk)
	// Chunk i runs from mark i to mark i+1.
	mark := func(i int) gpu.Event { return r.events[i%len(r.events)] }
	var got driven
	fastest, slowest := time.Duration(math.MaxInt64), time.Duration(0)
	err = mark(0).Record()
	for i := 0; i < chunks+chunksAhead && err == nil; i++ {
		if i < chunks {
			err = cmp.Or(batch.Queue(min(perChunk, batches-int64(i)*perChunk)), mark(i+1).Record())
		}
		if done := i - chunksAhead; done >= 0 && err == nil {
			var took time.Duration
			if err = mark(done + 1).Wait(); err == nil {
				took, err = mark(done + 1).Since(mark(done))
			}
			got.elapsed, slowest = got.elapsed+took, max(slowest, took)
			if done < chunks-1 {
				fastest = min(fastest, took)
			}
		}
		err = cmp.Or(err, r.tick())
	}
	got.stalled = slowest/2 > fastest
	return got, err
}
