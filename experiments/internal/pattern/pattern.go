// Package pattern defines the data that workloads move, writes it on the device and counts its bits.
// Each family of patterns is one file that registers itself.
package pattern

import (
	"context"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

// A Pattern is the contents of a buffer of any size, fixed by its name and a seed.
type Pattern interface {
	// Name is the canonical spelling, which parses to the same pattern.
	Name() string
	// Fill writes the pattern to dst, a device buffer of a multiple of 16 bytes, and waits for it.
	// scratch is a second buffer of the same size that Fill may overwrite, if Costly; otherwise it is unused.
	Fill(ctx context.Context, dev gpu.Device, dst, scratch gpu.Buffer, seed uint64) error
	// Costly reports that Fill takes more than a pass or two on the device, so its result is worth keeping.
	Costly() bool
	// Inputs hashes the files that the pattern reads and says how each is fitted to the sizes.
	Inputs(ctx context.Context, sizes []uint64) ([]results.Input, error)
}

// vectorBytes divides the size of every buffer: the kernels move whole 16-byte vectors.
const vectorBytes = 16

// A source is a pattern before its transforms.
type source interface {
	Pattern
	// element is the type that transforms take the buffer to be an array of.
	element() dtype
}

func checkSize(b gpu.Buffer) error {
	if b.Bytes == 0 || b.Bytes%vectorBytes != 0 {
		return results.BadInput.Errorf("a buffer of %d bytes cannot hold a pattern: use a positive multiple of %d", b.Bytes, vectorBytes)
	}
	return nil
}
