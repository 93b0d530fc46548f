package bench

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

const (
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

// beats reports launches that the sensor would meet at the same point again and again. If power swings within a
// launch, its readings then show that point and not the mean.
func beats(launch time.Duration) bool {
	const within = 0.03 // more than the clock and the data move a launch's time
	return slices.ContainsFunc([]float64{0.5, 1, 2, 3}, func(periods float64) bool {
		return math.Abs(float64(launch)/float64(sensorPeriod)/periods-1) < within
	})
}

// Calibrate times every cell on the baseline.
func (b *Bench) Calibrate() error {
	if err := b.queue.open(b.dev); err != nil {
		return err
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
		var got Work
		d, err := b.start(p, false)
		if err == nil {
			err = d.count(batches, &got)
		}
		p.batchTime = max(1, got.Elapsed/time.Duration(batches))
		if err != nil || (!first && got.Elapsed >= enough) {
			return p, err
		}
		batches = min(100*batches, p.batchesIn(enough+enough/4))
	}
}

// Work is how a stretch of work went, by the card's own clock.
type Work struct {
	// Settle is the time before the window. All else is of the window.
	Settle, Elapsed time.Duration
	// Reps counts the repetitions, and Bytes, FLOPs and Units are those of one.
	Reps                int64
	Bytes, FLOPs, Units float64
	// BitsPerElement is the room that an element of the data takes, counted before any transform.
	BitsPerElement results.Float
	// MHz is the SMs' true clock.
	MHz results.Float
	// Stalled is set if some chunk took so much longer than the others that the card must have waited.
	Stalled bool
}

// A Judge is asked before a load starts, and then after each chunk of it, with the time so far and the chunk's true
// clock. It returns the length of the window if that is to begin, and otherwise 0.
type Judge func(ran time.Duration, mhz float64) (window time.Duration)

// For is the judge of a window that begins at once.
func For(window time.Duration) Judge { return After(0, window) }

// After is the judge of a window that begins after a fixed wait.
func After(wait, window time.Duration) Judge {
	return func(ran time.Duration, _ float64) time.Duration {
		if ran < wait {
			return 0
		}
		return window
	}
}

// Run works on the loaded pattern until the judge begins the window, and then without a break does the work that
// takes the baseline that long.
func (b *Bench) Run(judge Judge) (Work, error) {
	p, cycle := b.paces[b.cell], b.instance.Cycle()
	got := Work{Bytes: cycle.Bytes, FLOPs: cycle.FLOPs, Units: cycle.Units, BitsPerElement: b.loaded.bitsPerElement}
	d, err := b.start(p, beats(p.batchTime/time.Duration(p.cycles*len(cycle.Steps))))
	window := judge(0, math.NaN())
	for window == 0 && err == nil {
		var took time.Duration
		var mhz float64
		if took, mhz, err = d.next(new(int64(math.MaxInt64))); err == nil {
			got.Settle += took
			window = judge(got.Settle, mhz)
		}
	}
	// A busy host can make the calibration slow, and then the work ends early.
	for err == nil && got.Elapsed < window*9/10 {
		if got.Elapsed > 0 {
			p.batchTime = max(1, got.Elapsed*time.Duration(d.repsPerBatch)/time.Duration(got.Reps))
		}
		err = d.count(p.batchesIn(window-got.Elapsed), &got)
	}
	return got, err
}

// A drive runs batches of the open cell back to back.
type drive struct {
	*queue
	batch                  gpu.Batch
	perChunk, repsPerBatch int64
	ahead                  int
	pauses                 bool
	tick                   func() error
}

func (b *Bench) start(p pace, pauses bool) (*drive, error) {
	batch, err := b.batch(p.cycles)
	if err != nil {
		return nil, err
	}
	cycle := b.instance.Cycle()
	d := &drive{
		queue: &b.queue, batch: batch, perChunk: p.batchesIn(chunkTime), repsPerBatch: int64(p.cycles * len(cycle.Steps)),
		pauses: pauses, tick: b.tick,
	}
	if cycle.Mode != gpu.Synced { // which is done by the time that it is queued
		d.ahead = int(min(chunksAhead, p.batchesIn(chunksAhead*chunkTime)))
	}
	return d, d.start()
}

// next fills the queue from the batches that are left, and waits for the oldest chunk.
func (d *drive) next(left *int64) (took time.Duration, mhz float64, err error) {
	for *left > 0 && d.pending() <= d.ahead && err == nil {
		n := min(d.perChunk, *left)
		*left, err = *left-n, d.push(d.batch, n, d.pauses)
	}
	if err == nil {
		took, mhz, err = d.pop()
	}
	return took, mhz, cmp.Or(err, d.tick())
}

// count adds so many batches to a window, and waits for them. Those that are in the queue are the first.
func (d *drive) count(batches int64, got *Work) error {
	queued := int64(d.pending()) * d.perChunk
	left := max(0, batches-queued)
	got.Reps += (queued + left) * d.repsPerBatch
	fastest, slowest := time.Duration(math.MaxInt64), time.Duration(0)
	var cycles, counted float64
	for left > 0 || d.pending() > 0 {
		took, mhz, err := d.next(&left)
		if err != nil {
			return err
		}
		if got.Elapsed, slowest = got.Elapsed+took, max(slowest, took); left > 0 || d.pending() > 0 {
			fastest = min(fastest, took) // the last chunk may be a short one
		}
		if mhz > 0 {
			cycles, counted = cycles+mhz*took.Seconds(), counted+took.Seconds()
		}
	}
	got.MHz, got.Stalled = results.Some(cycles/counted), got.Stalled || slowest/2 > fastest
	return nil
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
		if _, err := b.Run(For(d / time.Duration(n))); err != nil {
			return err
		}
	}
	return nil
}
