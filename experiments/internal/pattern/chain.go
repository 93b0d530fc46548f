package pattern

import (
	"context"
	"fmt"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

// A source is a pattern before its transforms.
type source interface {
	Name() string
	Costly() bool
	Inputs(ctx context.Context, sizes []uint64) ([]results.Input, error)
	fill(ctx context.Context, dev gpu.Device, dst gpu.Buffer, seed uint64) error
	// element is the type that transforms take the buffer to be an array of.
	element() dtype
}

// A transform changes a filled buffer. Each is one file that registers itself.
type transform struct {
	Family
	// define does to the elements what run must do on the device.
	define func(elements []uint64, t dtype, key uint64)
	run    func(dev gpu.Device, j job) error
}

// A job is one use of a transform.
type job struct {
	data, scratch gpu.Buffer
	dtype         dtype
	key           uint64
	// model is the whole transform for the simulator: it belongs on one step.
	model gpu.Model
}

var transforms = map[string]transform{}

func registerTransform(t transform) { transforms[t.name()] = t }

// gather runs a kernel that computes each vector of the data from a copy of all of it.
func (j job) gather(dev gpu.Device, kernel string, args ...any) error {
	vectors := vectorsIn(j.data)
	args = append([]any{j.data, j.scratch, vectors}, args...)
	return gpu.Do(dev, gpu.Copy(j.scratch, j.data), gpu.Launch("transform", j.dtype.kernel(kernel), vectors, j.model, args...))
}

// A chain is a source and the transforms that follow it.
type chain struct {
	source
	transforms []transform
}

func (c chain) Name() string {
	name := c.source.Name()
	for _, t := range c.transforms {
		name += t.Syntax
	}
	return name
}

func (c chain) Costly() bool { return c.source.Costly() || len(c.transforms) > 0 }

func (c chain) Fill(ctx context.Context, dev gpu.Device, dst, scratch gpu.Buffer, seed uint64) error {
	if err := checkSize(dst); err != nil {
		return err
	}
	if len(c.transforms) > 0 && scratch.Bytes < dst.Bytes {
		return fmt.Errorf("pattern %s needs %d bytes of scratch memory and has %d", c.Name(), dst.Bytes, scratch.Bytes)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := c.fill(ctx, dev, dst, seed); err != nil {
		return err
	}
	for i, t := range c.transforms {
		if err := ctx.Err(); err != nil {
			return err
		}
		model := inPlace(dst, func(words []uint32) { c.defineTransform(i, words, seed) })
		if err := t.run(dev, job{dst, scratch.Slice(0, dst.Bytes), c.element(), transformKey(i, seed), model}); err != nil {
			return err
		}
	}
	return nil
}

// defineTransform applies transform i to words on the host.
func (c chain) defineTransform(i int, words []uint32, seed uint64) {
	t := c.element()
	elements := t.unpack(words)
	c.transforms[i].define(elements, t, transformKey(i, seed))
	t.pack(words, elements)
}

// transformKey gives each place in a chain random numbers of its own.
func transformKey(i int, seed uint64) uint64 { return draw(uint64(i)+1, seed) }
