package workload

import (
	"cmp"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// An arena owns buffers. After a failure it allocates no more, so callers check err once, before
// they use any buffer.
type arena struct {
	dev     gpu.Device
	buffers []gpu.Buffer
	err     error
}

func (a *arena) alloc(space gpu.Space, bytes uint64) gpu.Buffer {
	var b gpu.Buffer
	if a.err == nil {
		if b, a.err = a.dev.Alloc(space, bytes); a.err == nil {
			a.buffers = append(a.buffers, b)
		}
	}
	return b
}

// Close frees every buffer and returns the first failure.
func (a *arena) Close() error {
	var first error
	for _, b := range a.buffers {
		first = cmp.Or(first, a.dev.Free(b))
	}
	a.buffers = nil
	return first
}
