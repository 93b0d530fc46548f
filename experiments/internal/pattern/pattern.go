// Package pattern defines the data that workloads move, writes it on the device and counts its bits.
// Each family of patterns, and each transform, is one file that registers itself.
package pattern

import (
	"context"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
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
	// BitsPerElement is the room that an element of the data, counted before any transform, takes in the first
	// takenBytes of a buffer of that size. It is unknown for a file of plain bytes.
	BitsPerElement(size, takenBytes uint64) results.Float
	// StartIsFair reports that the first takenBytes of a buffer of that size are nearly all of its data, or are made
	// as the rest is.
	StartIsFair(size, takenBytes uint64) bool
	// Unlike names the types in those bytes that are not numbers of the type t. Mere bits suit every type.
	Unlike(t *tensor.Type, size, takenBytes uint64) []string
	// Buffer is what Fill writes to a buffer of that size, computed on the host.
	Buffer(size, seed uint64) (tensor.Tensor, error)
	// TypicalBytes is a size, up to the one given, at which the pattern already has the bit statistics of that one.
	TypicalBytes(size uint64) uint64
	// Data is the pattern as it is before it meets a buffer. size is how much to generate, and the size of the
	// buffer that Data.Spelling is for.
	Data(size, seed uint64) (Data, error)
}

// Data is all of a pattern's tensors, each transformed on its own.
type Data struct {
	Tensors tensor.List
	// Summary says what a file holds. It is empty for generated data.
	Summary string
	// Numbers reports that its elements are numbers, or weights in blocks, and not just words of bits.
	Numbers bool
	// Spelling names a pattern that fills a buffer with this data, or with an even sample of it.
	Spelling string
	// Reordered reports that the pattern's own name does not: it sorts or shuffles a file only once it is tiled or cut.
	Reordered bool
}
