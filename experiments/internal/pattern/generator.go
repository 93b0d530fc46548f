package pattern

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

// plainWords is the type of patterns that are bits rather than numbers.
var plainWords = tensor.Uint32

// A generator is a source that is computed: by the device if it has a kernel, and otherwise by the host.
type generator struct {
	name    string
	element *tensor.Type
	// word defines the pattern: 4-byte word i of a buffer of any size, under keyOf(seed).
	word func(i, key uint64) uint32
	// takesSeed reports that word wants the seed itself for a key.
	takesSeed bool
	// periodBytes, if not 0, is how long it takes to show all that it has.
	periodBytes uint64
	// If backWords is not 0, word gives the bits in which word i differs from word i-backWords, where there is one.
	backWords uint64

	// module is empty for fill.cu.
	module string
	// entry, if set, is its kernel. It takes the buffer, its length in vectors, the key, args
	// and, if there is a table, a device copy of that.
	entry string
	args  []any
	table []uint32
	// finish, if set, returns the steps that complete the kernel's work.
	finish func(dst gpu.Buffer, key uint64) []gpu.Step
}

func (g generator) Name() string { return g.name }

func (g generator) tensors(bytes, seed uint64) tensor.List {
	key := keyOf(seed)
	if g.takesSeed {
		key = seed
	}
	words := tensor.New("", plainWords, bytes, nil).Derive(plainWords, 1, func(context.Context) (tensor.Codes, error) {
		return func(dst []uint64, first uint64) error {
			for i := range dst {
				dst[i] = uint64(g.word(first+uint64(i), key))
			}
			return nil
		}, nil
	})
	open := words.Open
	if g.backWords > 0 && g.backWords < words.Count {
		open = func(ctx context.Context) tensor.Reader {
			return tensor.Rewinding(words.Bytes, func() (io.Reader, error) {
				return &flipChain{ctx: ctx, word: g.word, key: key, last: make([]uint32, g.backWords)}, nil
			})
		}
	}
	return tensor.List{tensor.New(g.name, g.element, bytes, open)}
}

// A flipChain streams a pattern that has backWords, in whole words.
type flipChain struct {
	ctx        context.Context
	word       func(i, key uint64) uint32
	key, index uint64
	last       []uint32
	lane       int
}

func (c *flipChain) Read(p []byte) (n int, err error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	for ; n+4 <= len(p); n += 4 {
		c.last[c.lane] ^= c.word(c.index, c.key)
		binary.LittleEndian.PutUint32(p[n:], c.last[c.lane])
		if c.index, c.lane = c.index+1, c.lane+1; c.lane == len(c.last) {
			c.lane = 0
		}
	}
	return n, nil
}

// define writes the start of the pattern to words. The device must give the same bits.
func (g generator) define(words []uint32, key uint64) {
	for i := range words {
		words[i] = g.word(uint64(i), key)
	}
	for i := g.backWords; g.backWords > 0 && i < uint64(len(words)); i++ {
		words[i] ^= words[i-g.backWords]
	}
}

func (g generator) fill(dev gpu.Device, dst gpu.Buffer, seed uint64) error {
	key := keyOf(seed)
	args := append([]any{dst, vectorsIn(dst), key}, g.args...)
	launch := func(args ...any) error {
		model := inPlace(dst, func(words []uint32) { g.define(words, key) })
		steps := []gpu.Step{gpu.Launch(cmp.Or(g.module, "fill"), g.entry, vectorsIn(dst), model, args...)}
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
