// Package gpu declares the device and the clock that patterns, workloads and the engine run on.
// The driver package implements them on a real card, the sim package on a model.
package gpu

import "time"

// A Device is one card with one in-order queue. It belongs to the goroutine that opened it.
type Device interface {
	Properties() Properties
	// Clock is the time that passes on this device: virtual on the simulator.
	Clock() Clock
	FreeBytes() (uint64, error)
	// Alloc fails with results.Unsupported when memory runs out. The contents are undefined.
	Alloc(space Space, bytes uint64) (Buffer, error)
	Free(b Buffer) error
	// Write and Read move len(p) bytes to or from the start of a buffer in any space,
	// after all queued work and before they return.
	Write(dst Buffer, p []byte) error
	Read(p []byte, src Buffer) error
	// Prepare loads the steps' kernels and builds their arguments once, for launching many times.
	Prepare(mode Mode, steps ...Step) (Batch, error)
	// NewEvent makes an event whose Wait sleeps if blocking is set, and spins otherwise.
	NewEvent(blocking bool) (Event, error)
	NewMark() (Mark, error)
	// Sync waits for all queued work.
	Sync() error
	Close() error
}

// A Clock gives monotonic time since an arbitrary origin.
type Clock interface {
	Now() time.Duration
	Sleep(d time.Duration)
}

// Properties are what CUDA says about a card. A number that it does not tell is 0.
type Properties struct {
	Ordinal      int
	Name, UUID   string // the UUID as NVML spells it: GPU-xxxxxxxx-…
	Major, Minor int
	SMs          int
	ThreadsPerSM int
	TotalBytes   uint64
	L2Bytes      uint64
	SMClockMHz   float64
	MemClockMHz  float64
	BusWidthBits int
	CUDAVersion  int // of the driver, such as 12040
	Simulated    bool
}

// PeakGBps is the theoretical bandwidth of the card's memory.
func (p Properties) PeakGBps() float64 {
	return 2 * p.MemClockMHz * float64(p.BusWidthBits) / 8 / 1000
}

// A Space is where a buffer lives.
type Space int

// The card's memory, page-locked host memory and ordinary host memory.
const (
	OnDevice Space = iota
	Pinned
	Pageable
)

// A Buffer is a range of allocated memory.
type Buffer struct {
	Space Space
	Addr  uint64
	Bytes uint64
}

// Slice returns the part of b that starts at offset and is bytes long.
func (b Buffer) Slice(offset, bytes uint64) Buffer {
	return Buffer{b.Space, b.Addr + offset, bytes}
}

// Words is the number of whole 4-byte words in b.
func (b Buffer) Words() uint64 { return b.Bytes / 4 }

// A Mode is how a Batch reaches the card.
type Mode int

const (
	// Queued submits step after step without waiting.
	Queued Mode = iota
	// Synced waits for the card after every step.
	Synced
	// Graphed submits all the steps at once as a CUDA graph.
	Graphed
)

// A Batch is a prepared list of steps.
type Batch interface {
	// Queue submits the whole list n times. The loop runs in C.
	Queue(n int64) error
	// QueueBetween is Queue with an event recorded on each side, and as little as possible in between.
	QueueBetween(start, end Event, n int64) error
	Close() error
}

// An Event marks a point in the queue and takes the card's time there.
type Event interface {
	Record() error
	Wait() error
	// Since is the card's time from start to this event. Both must have completed.
	Since(start Event) (time.Duration, error)
	Close() error
}

// A Mark is a blocking Event that also reads the SMs' cycle counters. That gives the clock at which they really ran:
// NVML reports the one that was asked for.
type Mark interface {
	Record() error
	Wait() error
	// Since is the card's time from start to this mark, and the SMs' mean clock in it, or NaN if none counted.
	// Both marks must have completed.
	Since(start Mark) (took time.Duration, mhz float64, err error)
	Close() error
}

// Do runs the steps once and waits for them.
func Do(dev Device, steps ...Step) error {
	batch, err := dev.Prepare(Queued, steps...)
	if err != nil {
		return err
	}
	if err = batch.Queue(1); err == nil {
		err = dev.Sync()
	}
	if closeErr := batch.Close(); err == nil {
		err = closeErr
	}
	return err
}
