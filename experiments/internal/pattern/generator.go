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
	// entry is the kernel in fill.cu that must agree with word. It takes the buffer, its length
	// in vectors, the key and then args.
	entry string
	args  []any
}

func (g generator) Name() string   { return g.name }
func (g generator) Costly() bool   { return false }
func (g generator) element() dtype { return g.dtype }

func (g generator) Inputs(context.Context, []uint64) ([]results.Input, error) { return nil, nil }

func (g generator) Fill(ctx context.Context, dev gpu.Device, dst, _ gpu.Buffer, seed uint64) error {
	if err := checkSize(dst); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	key, vectors := keyOf(seed), dst.Bytes/vectorBytes
	model := inPlace(dst, func(words []uint32) {
		for i := range words {
			words[i] = g.word(uint64(i), key)
		}
	})
	args := append([]any{dst, vectors, key}, g.args...)
	return gpu.Do(dev, gpu.Launch("fill", g.entry, vectors, model, args...))
}

// inPlace is the simulator's model of one pass over b that changes its words as apply does.
func inPlace(b gpu.Buffer, apply func(words []uint32)) gpu.Model {
	return gpu.Model{Bytes: float64(b.Bytes), Data: b, Apply: func(m gpu.Memory) { apply(m.Words(b)) }}
}
