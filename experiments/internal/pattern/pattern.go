// Package pattern defines the data that workloads move, writes it on the device and counts its bits.
// Each family of patterns, and each transform, is one file that registers itself.
package pattern

import (
	"context"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/experiments/internal/tensorfile"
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
	Inputs(ctx context.Context, sizes []uint64, hashing tensorfile.Progress) ([]results.Input, error)
	// BitsPerElement is the room that an element of the data, counted before any transform, takes in a buffer of that
	// size. It is unknown for a file of plain bytes.
	BitsPerElement(size uint64) results.Float
	// StartIsTypical reports that the first so many bytes of a larger buffer have the bit statistics of all of it.
	StartIsTypical(bytes uint64) bool
	// IsCut reports a bit pattern that is too long for a buffer of that size, which then holds only its start.
	IsCut(size uint64) bool
	// As is the pattern with its numbers converted to a type, under the same name. Mere bits suit every type, and every
	// pattern suits nil.
	As(t *tensor.Type) (Pattern, error)
	// Buffer is what Fill writes to a buffer of that size, computed on the host.
	Buffer(size, seed uint64) (tensor.Tensor, error)
	// Revision says how a run of an earlier format version gave a workload other data than it gets today. It is empty
	// if the data is the same.
	Revision(version int, u Use) string
	// Data is the pattern as it is before it meets a buffer. size is how much to generate.
	Data(size, seed uint64) (Data, error)
}

// Data is all of a pattern's tensors, each transformed on its own.
type Data struct {
	// Original has the same tensors before any transform.
	Tensors, Original tensor.List
	// File is the pattern's name without its transforms, and Summary says what that has. They are empty for generated
	// data.
	File, Summary string
	// Numbers reports that its elements are numbers, or weights in blocks, and not just words of bits.
	Numbers bool
	// ExpertsPerToken is what a file's model says of itself, or 0.
	ExpertsPerToken uint64
	// Transformed reports that the pattern has transforms.
	Transformed bool
	// Approximates reports that each element is meant to stay near its original.
	Approximates bool
	// Holds reports that reading a tensor takes as much memory as the tensor.
	Holds bool
}

// comparedElements tell a relative error to about a hundredth of itself.
const comparedElements = 1 << 22

// Deviations estimates how far the transforms have moved each tensor's values. Beside floats, integers count for nothing:
// they are positions and counters, whose size would hide the weights.
func (d Data) Deviations(ctx context.Context) (all []tensor.Deviation, err error) {
	isWeights := func(t tensor.Tensor) bool { return t.Type.Kind == tensor.Float || t.Type.Packed || t.Scales != nil }
	hasWeights := slices.ContainsFunc(d.Original, isWeights)
	all = make([]tensor.Deviation, len(d.Tensors))
	perByte := comparedElements / float64(d.Original.Bytes())
	for i, t := range d.Original {
		switch {
		case err != nil, hasWeights && !isWeights(t), !d.Transformed && t.Scales == nil && !t.Type.Packed:
		case !d.Transformed || !d.Numbers: // what quantising has done before cannot be told
			all[i].Change = math.NaN()
		default:
			all[i], err = tensor.Compare(ctx, t, d.Tensors[i], uint64(perByte*float64(t.Bytes)))
		}
	}
	return all, err
}

// Ruins reports that transforms which should keep values near their originals have left next to nothing of a tensor
// that matters.
func (d Data) Ruins(deviation tensor.Deviation) bool {
	return d.Approximates && deviation.Lost > deviation.Elements/200
}

// Ruined is the warning for such a pattern.
func Ruined(name string) results.Doubt {
	return results.Doubt{
		Message: name + " keeps next to nothing of some or all of the original values, so what it saves is of no use",
		Remedy:  "+cast does not scale, so values can round to 0 or overflow: use +quant",
	}
}
