package pattern

import (
	"context"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

// A generator is a source that the device computes.
type generator struct {
	name  string
	dtype dtype
	// word defines the pattern: 4-byte word i of a buffer of any size, under keyOf(seed).
	word func(i, key uint64) uint32
	// If backWords is not 0, word gives the bits in which word i differs from word i-backWords, where there is one.
	backWords uint64

	// entry is the kernel in fill.cu. It takes the buffer, its length in vectors, the key, args
	// and, if there is a table, a device copy of that.
	entry string
	args  []any
	table []uint32
	// finish, if set, returns the steps that complete the kernel's work.
	finish func(dst gpu.Buffer, key uint64) []gpu.Step
}

func (g generator) Name() string   { return g.name }
func (g generator) Costly() bool   { return false }
func (g generator) element() dtype { return g.dtype }

func (g generator) Inputs(context.Context, []uint64) ([]results.Input, error) { return nil, nil }

// define writes the start of the pattern to words. The device must give the same bits.
func (g generator) define(words []uint32, key uint64) {
	for i := range words {
		words[i] = g.word(uint64(i), key)
	}
	for i := g.backWords; g.backWords > 0 && i < uint64(len(words)); i++ {
		words[i] ^= words[i-g.backWords]
	}
}

func (g generator) fill(_ context.Context, dev gpu.Device, dst gpu.Buffer, seed uint64) error {
	key := keyOf(seed)
	args := append([]any{dst, vectorsIn(dst), key}, g.args...)
	launch := func(args ...any) error {
		model := inPlace(dst, func(words []uint32) { g.define(words, key) })
		steps := []gpu.Step{gpu.Launch("fill", g.entry, vectorsIn(dst), model, args...)}
		if g.finish != nil {
			steps = append(steps, g.finish(dst, key)...)
		}
		return gpu.Do(dev, steps...)
	}
	if g.table == nil {
		return launch(args...)
	}
	return withCopy(dev, asBytes(g.table), func(table gpu.Buffer) error { return launch(append(args, table)...) })
}
