package pattern

import (
	"context"
	"regexp"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

var customName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)

// Register adds a pattern that the host computes, under the lower-case form of name.
func Register(name, summary string, word func(index, seed uint64) uint32) error {
	switch {
	case !customName.MatchString(name):
		return results.BadInput.Errorf("pattern name %q: use a letter and then up to 63 letters, digits, hyphens or underscores", name)
	case word == nil:
		return results.BadInput.Errorf("pattern %q: the word function is nil", name)
	case strings.EqualFold(name, results.ControlPattern) || !registerPlain(custom{strings.ToLower(name), word}, summary):
		return results.BadInput.Errorf("pattern name %q is taken: choose another", name)
	}
	return nil
}

// custom is a source that a program has registered.
type custom struct {
	name string
	word func(index, seed uint64) uint32
}

func (c custom) Name() string   { return c.name }
func (c custom) Costly() bool   { return true }
func (c custom) element() dtype { return plainWords }

func (c custom) Inputs(context.Context, []uint64) ([]results.Input, error) { return nil, nil }

func (c custom) fill(ctx context.Context, dev gpu.Device, dst gpu.Buffer, seed uint64) error {
	chunk := make([]uint32, min(dst.Bytes, chunkBytes)/4)
	for first := uint64(0); first < dst.Words(); first += uint64(len(chunk)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		chunk = chunk[:min(uint64(len(chunk)), dst.Words()-first)]
		for i := range chunk {
			chunk[i] = c.word(first+uint64(i), seed)
		}
		if err := dev.Write(dst.Slice(4*first, 4*uint64(len(chunk))), asBytes(chunk)); err != nil {
			return err
		}
	}
	return nil
}
