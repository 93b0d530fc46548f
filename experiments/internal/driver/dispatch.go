//go:build linux && cgo

package driver

import (
	"github.com/flipwatt/flipwatt/cuda"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// Fork returns the same card with a stream of its own as the queue for kernels and events.
func (d device) Fork() (gpu.Device, error) {
	stream, err := d.NewStream()
	if err != nil {
		return nil, err
	}
	return fork{d, stream}, nil
}

type fork struct {
	device
	stream *cuda.Stream
}

func (f fork) Prepare(mode gpu.Mode, steps ...gpu.Step) (gpu.Batch, error) {
	return prepare(f.stream.Prepare, mode, steps)
}

func (f fork) NewEvent(blocking bool) (gpu.Event, error) { return asEvent(f.stream.NewEvent(blocking)) }
func (f fork) Sync() error                               { return f.stream.Sync() }
func (f fork) Close() error                              { return f.stream.Close() }
