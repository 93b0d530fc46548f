// Package perf is the performance suite: launch, allocation and copy latencies (Run), empty-kernel
// dispatch (Dispatch), a card's health (Validate) and the speed of the workloads (Bench).
// Whatever it times, it also verifies, outside the timed region.
package perf

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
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

// stopped returns a results.Stopped error once ctx is done.
func stopped(ctx context.Context) error {
	if ctx.Err() != nil {
		return results.Stopped.Errorf("interrupted")
	}
	return nil
}

// A rig is a device, a stopwatch on it, and everything that must be released afterwards.
type rig struct {
	ctx        context.Context
	dev        gpu.Device
	start, end gpu.Event
	marks      []gpu.Mark
	releases   []func() error
}

// release frees what the rig made, and adds any failure to *err unless that already holds the cause.
func (r *rig) release(err *error) {
	var failures error
	for _, release := range slices.Backward(r.releases) {
		failures = errors.Join(failures, release())
	}
	r.releases = nil
	if *err == nil {
		*err = failures
	}
}

func (r *rig) alloc(space gpu.Space, bytes uint64) (gpu.Buffer, error) {
	b, err := r.dev.Alloc(space, bytes)
	if err == nil {
		r.releases = append(r.releases, func() error { return r.dev.Free(b) })
	}
	return b, err
}

func (r *rig) event(blocking bool) (gpu.Event, error) {
	event, err := r.dev.NewEvent(blocking)
	if err == nil {
		r.releases = append(r.releases, event.Close)
	}
	return event, err
}

func (r *rig) prepare(mode gpu.Mode, steps ...gpu.Step) (gpu.Batch, error) {
	batch, err := r.dev.Prepare(mode, steps...)
	if err == nil {
		r.releases = append(r.releases, batch.Close)
	}
	return batch, err
}

func (r *rig) makeStopwatch() (err error) {
	if r.end != nil {
		return nil
	}
	if r.start, err = r.event(false); err == nil {
		r.end, err = r.event(false)
	}
	return err
}

// time runs the batch n times between two events and returns the card's time from one to the other.
func (r *rig) time(batch gpu.Batch, n int) (time.Duration, error) {
	if err := cmp.Or(stopped(r.ctx), r.makeStopwatch()); err != nil {
		return 0, err
	}
	if err := batch.QueueBetween(r.start, r.end, int64(n)); err != nil {
		return 0, err
	}
	if err := r.dev.Sync(); err != nil {
		return 0, err
	}
	return r.end.Since(r.start)
}

// inPieces hands over a buffer a MiB at a time, with the index of each piece's first word and host
// memory of its size, so that a large buffer takes no more of that.
func inPieces(b gpu.Buffer, do func(piece gpu.Buffer, first int, data []byte) error) error {
	data := make([]byte, min(b.Bytes, 1<<20))
	for offset := uint64(0); offset < b.Bytes; offset += uint64(len(data)) {
		data = data[:min(uint64(len(data)), b.Bytes-offset)]
		if err := do(b.Slice(offset, uint64(len(data))), int(offset/4), data); err != nil {
			return err
		}
	}
	return nil
}

// fill sets each 4-byte word of b to a function of its index.
func (r *rig) fill(b gpu.Buffer, word func(i int) uint32) error {
	return inPieces(b, func(piece gpu.Buffer, first int, data []byte) error {
		for i := range len(data) / 4 {
			binary.LittleEndian.PutUint32(data[4*i:], word(first+i))
		}
		return r.dev.Write(piece, data)
	})
}

// scan calls see with each 4-byte word of b and its index.
func (r *rig) scan(b gpu.Buffer, see func(i int, word uint32)) error {
	return inPieces(b, func(piece gpu.Buffer, first int, data []byte) error {
		if err := r.dev.Read(data, piece); err != nil {
			return err
		}
		for i := range len(data) / 4 {
			see(first+i, binary.LittleEndian.Uint32(data[4*i:]))
		}
		return nil
	})
}

func (r *rig) words(b gpu.Buffer) ([]uint32, error) {
	words := make([]uint32, b.Words())
	return words, r.scan(b, func(i int, word uint32) { words[i] = word })
}

func countWrong(got []uint32, want func(i int) uint32) (wrong int) {
	for i, word := range got {
		if word != want(i) {
			wrong++
		}
	}
	return wrong
}

// poison is what an output holds before it is computed. As a float it is a NaN.
func poison(int) uint32 { return 0xffffffff }

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// billionsPerSecond turns bytes into GB/s, and operations into GFLOPS.
func billionsPerSecond(amount float64, d time.Duration) float64 { return amount / float64(d) }
