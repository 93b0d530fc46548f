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
