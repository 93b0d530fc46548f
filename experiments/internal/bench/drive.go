package bench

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

// Calibrate times every cell on the baseline.
func (b *Bench) Calibrate() error {
	for range chunksAhead + 2 {
		event, err := b.dev.NewEvent(true)
		if err != nil {
			return err
		}
		b.events = append(b.events, event)
	}
	b.paces = make([]pace, len(b.plan.Cells))
	for cell := range b.plan.Cells {
		if err := b.load(cell, b.plan.BaselineSlot()); err != nil {
			return err
		}
		p, err := b.timeBatch(1)
		cycle := b.instance.Cycle()
		if err == nil && cycle.Graphable && p.batchTime < shortStep*time.Duration(len(cycle.Steps)) {
			// A driver too old for graphs still does the work, only with gaps.
			if graphed, graphErr := b.timeBatch(graphCycles); !errors.Is(graphErr, results.Unsupported) {
				p, err = graphed, graphErr
			}
		}
		if b.paces[cell] = p; err != nil {
			return err
		}
	}
	return nil
}

// timeBatch runs more and more batches until their time is long enough to rely on. The first
// one, which may include loading the kernel, is not used.
func (b *Bench) timeBatch(cycles int) (pace, error) {
	const enough = 60 * time.Millisecond
	p := pace{cycles, chunkTime}
	for batches, first := int64(1), true; ; first = false {
		got, err := b.drive(p, batches)
		p.batchTime = max(1, got.Elapsed/time.Duration(batches))
		if err != nil || (!first && got.Elapsed >= enough) {
			return p, err
		}
		batches = min(100*batches, p.batchesIn(enough+enough/4))
	}
}

// Work is how a stretch of work went, by the card's own clock.
type Work struct {
	Elapsed time.Duration
	// Reps counts the repetitions, and Bytes and FLOPs are those of one.
	Reps         int64
	Bytes, FLOPs float64
	// TakenBytes is how much of the pattern's buffer, from its start, the work took in.
	TakenBytes uint64
	// Stalled is set if some chunk took so much longer than the others that the card must have waited.
	Stalled bool
}

// Run does the work on the loaded pattern that takes the baseline the given time, and waits for it.
func (b *Bench) Run(d time.Duration) (Work, error) {
	return b.drive(b.paces[b.cell], b.paces[b.cell].batchesIn(d))
}

// drive runs batches of the open cell back to back, and waits for the last.
func (b *Bench) drive(p pace, batches int64) (Work, error) {
	batch, err := b.batch(p.cycles)
	if err != nil {
		return Work{}, err
	}
	perChunk := p.batchesIn(chunkTime)
	chunks := int((batches + perChunk - 1) / perChunk)
	// Chunk i runs from mark i to mark i+1.
	mark := func(i int) gpu.Event { return b.events[i%len(b.events)] }
	cycle := b.instance.Cycle()
	got := Work{Reps: batches * int64(p.cycles*len(cycle.Steps)), Bytes: cycle.Bytes, FLOPs: cycle.FLOPs}
	got.TakenBytes = b.takenBytes[b.cell]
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
			got.Elapsed, slowest = got.Elapsed+took, max(slowest, took)
			if done < chunks-1 {
				fastest = min(fastest, took)
			}
		}
		err = cmp.Or(err, b.tick())
	}
	got.Stalled = slowest/2 > fastest
	return got, err
}

// Rehearse runs a sample of the campaign's cells and patterns for a time, the same one each time.
func (b *Bench) Rehearse(d time.Duration) error {
	// Changing cells leaves the card idle, so few are sampled. Patterns are all run where they fit: a
	// sample that is cooler than the whole gives a target that only cooling between trials can hold.
	const mostCells, mostPatterns = 9, 24
	slots := len(b.plan.Slots)
	all := len(b.plan.Cells) * slots
	n := max(min(all, mostCells), min(slots, mostPatterns))
	for i := range n {
		// Spread over the cells and, separately, over the patterns.
		cell, slot := i*len(b.plan.Cells)/n, i%slots
		if slots > n {
			slot = (2*i + 1) * slots / (2 * n)
		}
		if err := b.load(cell, b.plan.Slots[slot]); err != nil {
			return err
		}
		if _, err := b.Run(d / time.Duration(n)); err != nil {
			return err
		}
	}
	return nil
}
