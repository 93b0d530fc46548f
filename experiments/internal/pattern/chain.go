package pattern

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/experiments/internal/tensorfile"
	"github.com/flipwatt/flipwatt/results"
)

// A source is a pattern before its transforms: a generator or a file.
type source interface {
	Name() string
	// tensors gives the data. Only a generator heeds its arguments.
	tensors(bytes, seed uint64) tensor.List
}

// A chain is a source and the transforms that follow it. The host applies them to each tensor, and fits the result to
// the buffer. Generated data is one tensor that fills the buffer, so the device can take its last transforms.
type chain struct {
	source
	transforms []transform
	// sampled reports a name that ends in +sample.
	sampled bool
	onHost  int
	// element is the type of the first tensor that the host hands over, and scaled whether that has scales.
	element *tensor.Type
	scaled  bool
	// lists has a file's transformed tensors by seed. They remember what their passes over the data have found.
	lists *sync.Map
}

// newChain checks that the transforms suit the data, and leaves as many of them to the device as it can take.
func newChain(s source, transforms []transform, sampled bool) (chain, error) {
	c := chain{source: s, transforms: transforms, sampled: sampled, lists: new(sync.Map)}
	_, generated := s.(generator)
	for i, t := range transforms {
		if t.run == nil || !generated {
			c.onHost = i + 1
		}
	}
	list, err := c.transformed(s.tensors(vectorBytes, 0), 0, c.onHost, 0)
	if err != nil {
		return c, err
	}
	if c.element, c.scaled = list[0].Type, list[0].Scales != nil; c.element.Bits < 8 || c.scaled {
		_, err = c.transformed(list, c.onHost, len(transforms), 0)
		c.onHost = len(transforms)
	}
	return c, err
}

func (c chain) Name() string {
	name := c.source.Name()
	for _, t := range c.transforms {
		name += t.name
	}
	if c.sampled {
		name += sampleSuffix
	}
	return name
}

func (c chain) Costly() bool { return !c.startsOnDevice() || len(c.transforms) > 0 }

func (c chain) startsOnDevice() bool {
	g, generated := c.source.(generator)
	return generated && g.entry != "" && c.onHost == 0
}

// transformed applies the transforms from first up to end to each tensor that they are for.
func (c chain) transformed(list tensor.List, first, end int, seed uint64) (tensor.List, error) {
	for i := first; i < end; i++ {
		step, fault := c.transforms[i], errNotNeeded
		// A search would run each costly transform before it several times over.
		again := step.searches && slices.ContainsFunc(c.transforms[:i], func(t transform) bool { return t.searches || t.holds })
		list = slices.Clone(list)
		for k, t := range list {
			if step.on != "" && !step.on.matches(t.Name) {
				continue
			}
			if again {
				t = t.Kept()
			}
			changed, err := step.apply(t, transformKey(i, seed))
			if errors.Is(err, errNotNeeded) {
				continue
			}
			if list[k], fault = changed, err; err != nil {
				break
			}
		}
		if fault != nil {
			return nil, results.BadInput.Errorf("%s cannot be applied: %w", cmp.Or(step.name, "the conversion"), fault)
		}
	}
	return list, nil
}

// transformKey gives each place in a chain random numbers of its own.
func transformKey(i int, seed uint64) uint64 { return draw(uint64(i)+1, seed) }

// hosted is the host's part of the data. A generator makes as many elements as fill the size once transformed.
func (c chain) hosted(size, seed uint64) (tensor.List, error) {
	if g, generated := c.source.(generator); generated {
		return c.transformed(c.tensors(g.element.BytesFor(8*size/uint64(c.element.Bits)), seed), 0, c.onHost, seed)
	}
	if list, known := c.lists.Load(seed); known {
		return list.(tensor.List), nil
	}
	list, err := c.transformed(c.tensors(size, seed), 0, c.onHost, seed)
	if err == nil {
		c.lists.Store(seed, list)
	}
	return list, err
}

func (c chain) Buffer(size, seed uint64) (tensor.Tensor, error) {
	list, err := c.hosted(size, seed)
	if err != nil {
		return tensor.Tensor{}, err
	}
	whole := tensor.New(c.source.Name(), c.element, size, newFit(list, size).open)
	if list, err = c.transformed(tensor.List{whole}, c.onHost, len(c.transforms), seed); err != nil {
		return tensor.Tensor{}, err
	}
	return list[0], nil
}

func (c chain) StartIsTypical(bytes uint64) bool {
	if f, isFile := c.source.(file); isFile {
		list, err := c.hosted(0, 0)
		return err == nil && max(f.list.Bytes(), list.Bytes()) <= bytes
	}
	return !c.IsCut(bytes) && !slices.ContainsFunc(c.transforms, func(t transform) bool { return t.gathers })
}

func (c chain) IsCut(size uint64) bool {
	const enoughPeriods = 32
	g, _ := c.source.(generator)
	return g.periodBytes > size/enoughPeriods && size%g.periodBytes != 0
}

func (c chain) Data(size, seed uint64) (d Data, err error) {
	d.Original, d.Transformed = c.tensors(size, seed), len(c.transforms) > 0
	d.Holds = slices.ContainsFunc(c.transforms, func(t transform) bool { return t.holds })
	d.Approximates = !slices.ContainsFunc(c.transforms, func(t transform) bool { return !t.approximates })
	if f, isFile := c.source.(file); isFile {
		if d.Tensors, err = c.hosted(size, seed); err == nil {
			d.File, d.Summary, d.Numbers = f.Name(), f.summary(), d.Original.Original().Elements > 0
			d.ExpertsPerToken = f.expertsPerToken()
		}
		return d, err
	}
	d.Tensors, err = c.transformed(d.Original, 0, len(c.transforms), seed)
	d.Numbers = d.Original[0].Type != plainWords
	return d, err
}

func (c chain) BitsPerElement(size uint64) results.Float {
	list, err := c.hosted(size, 0)
	if err != nil || list.Original().Elements == 0 {
		return results.Float{}
	}
	return results.Some(8 * float64(list.Bytes()) / float64(list.Original().Elements))
}

func (c chain) Inputs(ctx context.Context, sizes []uint64, hashing tensorfile.Progress) ([]results.Input, error) {
	var fits []fit
	for _, size := range sizes {
		list, err := c.hosted(size, 0)
		if err != nil {
			return nil, fmt.Errorf("pattern %q: %w", c.Name(), err)
		}
		fits = append(fits, newFit(list, size))
	}
	f, isFile := c.source.(file)
	if !isFile {
		return nil, nil
	}
	d, err := c.Data(0, 0)
	if err != nil {
		return nil, err
	}
	input, err := f.input(ctx, c.Name(), d, fits, hashing)
	return []results.Input{input}, err
}

func (c chain) Fill(ctx context.Context, dev gpu.Device, dst, scratch gpu.Buffer, seed uint64) error {
	if err := checkSize(dst); err != nil {
		return err
	}
	if c.onHost < len(c.transforms) && scratch.Bytes < dst.Bytes {
		return fmt.Errorf("pattern %s needs %d bytes of scratch memory and has %d", c.Name(), dst.Bytes, scratch.Bytes)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := c.start(ctx, dev, dst, seed); err != nil {
		return err
	}
	for i := c.onHost; i < len(c.transforms); i++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		var modelErr error
		model := inPlace(dst, func(words []uint32) { modelErr = c.transformInPlace(i, asBytes(words), seed) })
		err := c.transforms[i].run(dev, job{dst, scratch.Slice(0, dst.Bytes), c.element, transformKey(i, seed), model})
		if err = errors.Join(err, modelErr); err != nil {
			return err
		}
	}
	return nil
}

// start writes what the device's transforms begin with.
func (c chain) start(ctx context.Context, dev gpu.Device, dst gpu.Buffer, seed uint64) error {
	if c.startsOnDevice() {
		return c.source.(generator).fill(dev, dst, seed)
	}
	dst = Held(dev, dst)
	list, err := c.hosted(dst.Bytes, seed)
	if err != nil {
		return err
	}
	return newFit(list, dst.Bytes).upload(ctx, dev, dst)
}

func (c chain) transformInPlace(i int, data []byte, seed uint64) error {
	list, err := c.transformed(tensor.List{tensor.InMemory(c.element, slices.Clone(data))}, i, i+1, seed)
	if err != nil {
		return err
	}
	return list.Open(context.Background())(data, 0)
}
