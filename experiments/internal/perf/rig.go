// Package perf is the performance suite: launch, allocation and copy latencies (Run), empty-kernel
// dispatch (Dispatch), a card's health (Validate) and the speed of the workloads (Bench).
// Whatever it times, it also verifies, outside the timed region.
package perf

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/stop"
	"github.com/flipwatt/flipwatt/results"
)

// maxCount is the largest number of launches or samples that one option can ask for.
const maxCount = 1_000_000

// checkCount refuses a value of a flag that is outside least..maxCount.
func checkCount(flag string, n, least int) error {
	if n < least || n > maxCount {
		return results.BadInput.Errorf("%s is %d: use a number from %d to %d", flag, n, least, maxCount)
	}
	return nil
}

// A rig is a device, a stopwatch on it, and everything that must be released afterwards. It keeps the first error.
// After that its methods do nothing, and what they return must not be reported.
type rig struct {
	ctx        context.Context
	dev        gpu.Device
	err        error
	start, end gpu.Event
	marks      []gpu.Mark
	releases   []func() error
}

// do makes calls until one has failed.
func (r *rig) do(calls ...func() error) {
	for _, call := range calls {
		if r.err == nil {
			r.err = call()
		}
	}
}

// stopped returns a results.Stopped error once the context is done.
func (r *rig) stopped() error { return stop.Reason(r.ctx) }

// release frees what the rig made, and returns the first error, since later ones mostly follow from it.
func (r *rig) release() error {
	for _, release := range slices.Backward(r.releases) {
		r.err = cmp.Or(r.err, release())
	}
	r.releases = nil
	return r.err
}

// own opens something that the rig will close.
func own[T io.Closer](r *rig, open func() (T, error)) (thing T) {
	if r.err == nil {
		if thing, r.err = open(); r.err == nil {
			r.releases = append(r.releases, thing.Close)
		}
	}
	return thing
}

func (r *rig) alloc(space gpu.Space, bytes uint64) (b gpu.Buffer) {
	if r.err == nil {
		b, r.err = r.dev.Alloc(space, bytes)
	}
	if r.err != nil {
		return gpu.Buffer{Bytes: bytes} // which can still be sliced
	}
	r.releases = append(r.releases, func() error { return r.dev.Free(b) })
	return b
}

func (r *rig) event(blocking bool) gpu.Event {
	return own(r, func() (gpu.Event, error) { return r.dev.NewEvent(blocking) })
}

func (r *rig) prepare(mode gpu.Mode, steps ...gpu.Step) gpu.Batch {
	return own(r, func() (gpu.Batch, error) { return r.dev.Prepare(mode, steps...) })
}

// run runs a step untimed, and waits for it.
func (r *rig) run(step gpu.Step) { r.do(func() error { return gpu.Do(r.dev, step) }) }

func (r *rig) makeStopwatch() {
	if r.end == nil {
		r.start, r.end = r.event(false), r.event(false)
	}
}

// time runs the batch n times between two events and returns the card's time from one to the other.
func (r *rig) time(batch gpu.Batch, n int) (elapsed time.Duration) {
	r.makeStopwatch()
	if r.do(r.stopped, func() error { return batch.QueueBetween(r.start, r.end, int64(n)) }, r.dev.Sync); r.err == nil {
		elapsed, r.err = r.end.Since(r.start)
	}
	return elapsed
}

// clockOnce runs the steps, and returns the card's time for them and the SMs' true clock meanwhile.
func (r *rig) clockOnce(mode gpu.Mode, steps ...gpu.Step) (elapsed time.Duration, mhz float64) {
	once := &rig{dev: r.dev, err: r.err}
	batch := once.prepare(mode, steps...)
	defer func() { r.err = cmp.Or(r.err, once.release()) }()
	if r.err = once.err; r.marks == nil {
		r.marks = []gpu.Mark{own(r, r.dev.NewMark), own(r, r.dev.NewMark)}
	}
	if r.makeStopwatch(); r.err != nil {
		return 0, 0
	}
	start, end := r.marks[0], r.marks[1]
	r.do(start.Record)
	elapsed = r.time(batch, 1)
	if r.do(end.Record, end.Wait); r.err == nil {
		_, mhz, r.err = end.Since(start)
	}
	return elapsed, mhz
}

// inPieces hands over a buffer a MiB at a time, with the index of each piece's first word and host
// memory of its size, so that a large buffer takes no more of that.
func (r *rig) inPieces(b gpu.Buffer, do func(piece gpu.Buffer, first int, data []byte)) {
	data := make([]byte, min(b.Bytes, 1<<20))
	for offset := uint64(0); offset < b.Bytes && r.err == nil; offset += uint64(len(data)) {
		data = data[:min(uint64(len(data)), b.Bytes-offset)]
		do(b.Slice(offset, uint64(len(data))), int(offset/4), data)
	}
}

// fill sets each 4-byte word of b to a function of its index.
func (r *rig) fill(b gpu.Buffer, word func(i int) uint32) {
	r.inPieces(b, func(piece gpu.Buffer, first int, data []byte) {
		for i := range len(data) / 4 {
			binary.LittleEndian.PutUint32(data[4*i:], word(first+i))
		}
		r.err = r.dev.Write(piece, data)
	})
}

// scan calls see with each 4-byte word of b and its index.
func (r *rig) scan(b gpu.Buffer, see func(i int, word uint32)) {
	r.inPieces(b, func(piece gpu.Buffer, first int, data []byte) {
		r.err = r.dev.Read(data, piece)
		for i := 0; i < len(data)/4 && r.err == nil; i++ {
			see(first+i, binary.LittleEndian.Uint32(data[4*i:]))
		}
	})
}

// countWrong also returns the last word of b.
func (r *rig) countWrong(b gpu.Buffer, want func(i int) uint32) (wrong int, last uint32) {
	r.scan(b, func(i int, word uint32) {
		if last = word; word != want(i) {
			wrong++
		}
	})
	return wrong, last
}

// poison is what an output holds before it is computed. As a float it is a NaN.
func poison(int) uint32 { return 0xffffffff }

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// billionsPerSecond turns bytes into GB/s, and operations into GFLOPS.
func billionsPerSecond(amount float64, d time.Duration) float64 { return amount / float64(d) }
