//go:build linux && cgo

package driver

import (
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/cuda"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// Open opens the card with that CUDA ordinal. The calling goroutine stays on its thread until Close,
// and can have no other card open.
func Open(ordinal int) (gpu.Device, error) {
	context, err := cuda.Open(ordinal)
	if err != nil {
		return nil, err
	}
	return device{context}, nil
}

// device takes FreeBytes, Sync and Close from the context as they are.
type device struct{ *cuda.Context }

var (
	spaces = [...]cuda.Space{gpu.OnDevice: cuda.OnDevice, gpu.Pinned: cuda.Pinned, gpu.Pageable: cuda.Pageable}
	modes  = [...]cuda.Mode{gpu.Queued: cuda.Queued, gpu.Synced: cuda.Synced, gpu.Graphed: cuda.Graphed}
)

func buffer(b gpu.Buffer) cuda.Buffer {
	return cuda.Buffer{Space: spaces[b.Space], Addr: b.Addr, Bytes: b.Bytes}
}

func (d device) Properties() gpu.Properties { return properties(d.Context.Properties()) }
func (d device) Clock() gpu.Clock           { return clock{} }

func (d device) Alloc(space gpu.Space, bytes uint64) (gpu.Buffer, error) {
	b, err := d.Context.Alloc(spaces[space], bytes)
	return gpu.Buffer{Space: space, Addr: b.Addr, Bytes: b.Bytes}, err
}

func (d device) Free(b gpu.Buffer) error              { return d.Context.Free(buffer(b)) }
func (d device) Write(dst gpu.Buffer, p []byte) error { return d.Context.Write(buffer(dst), p) }
func (d device) Read(p []byte, src gpu.Buffer) error  { return d.Context.Read(p, buffer(src)) }

func (d device) Prepare(mode gpu.Mode, steps ...gpu.Step) (gpu.Batch, error) {
	return prepare(d.Context.Prepare, mode, steps)
}

func prepare(onQueue func(cuda.Mode, []cuda.Step) (*cuda.Batch, error), mode gpu.Mode, steps []gpu.Step) (gpu.Batch, error) {
	converted := make([]cuda.Step, len(steps))
	for i, s := range steps {
		converted[i] = step(s)
	}
	prepared, err := onQueue(modes[mode], converted)
	if err != nil {
		return nil, err
	}
	return batch{prepared}, nil
}

type batch struct{ *cuda.Batch }

func (b batch) QueueBetween(start, end gpu.Event, n int64) error {
	return b.Batch.QueueBetween(start.(event).Event, end.(event).Event, n)
}

func step(s gpu.Step) cuda.Step {
	args := slices.Clone(s.Args)
	for i, arg := range args {
		if b, ok := arg.(gpu.Buffer); ok {
			args[i] = b.Addr
		}
	}
	return cuda.Step{
		Module: s.Module, Image: s.Image, Entry: s.Entry,
		Grid: s.Grid, Block: s.Block, SharedBytes: s.SharedBytes, Args: args,
		Dst: buffer(s.Dst), Src: buffer(s.Src),
	}
}

func (d device) NewEvent(blocking bool) (gpu.Event, error) {
	return asEvent(d.Context.NewEvent(blocking))
}

func asEvent(e *cuda.Event, err error) (gpu.Event, error) {
	if err != nil {
		return nil, err
	}
	return event{e}, nil
}

type event struct{ *cuda.Event }

func (e event) Since(start gpu.Event) (time.Duration, error) {
	return e.Event.Since(start.(event).Event)
}

// clock is the host's monotonic time, the same for every card.
type clock struct{}

var origin = time.Now()

func (clock) Now() time.Duration    { return time.Since(origin) }
func (clock) Sleep(d time.Duration) { time.Sleep(d) }
