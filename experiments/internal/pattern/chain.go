package pattern

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/results"
)

// A source is a pattern before its transforms: a generator or a file.
type source interface {
	Name() string
	// tensors gives the data. Only a generator heeds its arguments.
	tensors(bytes, seed uint64) tensor.List
}

// A chain is a source and the transforms that follow it. The host applies the first of them to each tensor, the
// result is fitted to the buffer, and the device applies the rest to that.
type chain struct {
	source
	transforms []transform
	sampled    bool
	onHost     int
	// element is the type of what the host hands over: of its first tensor, if the types differ.
	element *tensor.Type
}

// newChain checks that the transforms suit the data, and leaves as many of them to the device as it can take.
func newChain(s source, transforms []transform, sampled bool) (chain, error) {
	c := chain{source: s, transforms: transforms, sampled: sampled}
	for i, t := range transforms {
		if t.run == nil || sampled {
			c.onHost = i + 1
		}
	}
	list, err := c.transformed(s.tensors(vectorBytes, 0), 0, c.onHost, 0)
	if err != nil {
		return c, err
	}
	c.element = list[0].Type
	unlike := func(t tensor.Tensor) bool {
		return t.Type.Bits != c.element.Bits || rankFlips(t.Type) != rankFlips(c.element)
	}
	if c.element.Bits < 8 || slices.ContainsFunc(list, unlike) {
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

// transformed applies the transforms from first up to end to each tensor.
func (c chain) transformed(list tensor.List, first, end int, seed uint64) (tensor.List, error) {
	for i := first; i < end; i++ {
		list = slices.Clone(list)
		fault := errNotNeeded
		for k, t := range list {
			changed, err := c.transforms[i].apply(t, transformKey(i, seed))
			if errors.Is(err, errNotNeeded) {
				continue
			}
			if list[k], fault = changed, err; err != nil {
				break
			}
		}
		if fault != nil {
			return nil, results.BadInput.Errorf("%s cannot be applied: %w", c.transforms[i].name, fault)
		}
	}
	return list, nil
}

// transformKey gives each place in a chain random numbers of its own.
func transformKey(i int, seed uint64) uint64 { return draw(uint64(i)+1, seed) }

// fitted is the host's part of filling a buffer. A generator makes as many elements as fill it once transformed.
func (c chain) fitted(size, seed uint64) (fit, error) {
	bytes := size
	if g, generated := c.source.(generator); generated {
		bytes = g.element.BytesFor(8 * size / uint64(c.element.Bits))
	}
	list, err := c.transformed(c.tensors(bytes, seed), 0, c.onHost, seed)
	return fit{list, list.Bytes(), size, c.sampled}, err
}

func (c chain) Buffer(size, seed uint64) (tensor.Tensor, error) {
	f, err := c.fitted(size, seed)
	if err != nil {
		return tensor.Tensor{}, err
	}
	whole := tensor.New(c.source.Name(), c.element, size, f.open)
	list, err := c.transformed(tensor.List{whole}, c.onHost, len(c.transforms), seed)
	if err != nil {
		return tensor.Tensor{}, err
	}
	return list[0], nil
}

// evenBytes of most generated data are like all the rest.
const evenBytes = 32 << 20

func (c chain) TypicalBytes(size uint64) uint64 {
	if g, generated := c.source.(generator); !generated || g.uneven || anyReorders(c.transforms) {
		return size
	}
	return min(size, evenBytes)
}

func anyReorders(transforms []transform) bool {
	return slices.ContainsFunc(transforms, func(t transform) bool { return t.reorders })
}

func (c chain) Data(size, seed uint64) (Data, error) {
	list, err := c.transformed(c.tensors(size, seed), 0, len(c.transforms), seed)
	data := Data{Tensors: list, Spelling: c.Name()}
	if g, ok := c.source.(generator); ok {
		data.Numbers = g.element != plainWords
	}
	if f, ok := c.source.(file); ok && err == nil {
		data.Summary, data.Numbers = f.summary(list), !f.isPlain()
		data.Reordered = (len(list) > 1 || list.Bytes() != size) && anyReorders(c.transforms[c.onHost:])
		if !c.sampled && (data.Reordered || list.Bytes() > size) {
			data.Spelling += sampleSuffix
		}
	}
	return data, err
}

func (c chain) BitsPerElement(size, takenBytes uint64) results.Float {
	f, err := c.fitted(size, 0)
	if source, ok := c.source.(file); err != nil || ok && source.isPlain() {
		return results.Float{}
	}
	var elements float64
	for i, bytes := range f.bytesTaken(takenBytes) {
		elements += float64(bytes) / float64(f.list[i].Bytes) * float64(f.list[i].Original.Elements)
	}
	return results.Some(8 * float64(takenBytes) / elements)
}

func (c chain) Inputs(ctx context.Context, sizes []uint64) ([]results.Input, error) {
	var fits []fit
	for _, size := range sizes {
		f, err := c.fitted(size, 0)
		if err != nil {
			return nil, fmt.Errorf("pattern %q: %w", c.Name(), err)
		}
		fits = append(fits, f)
	}
	f, ok := c.source.(file)
	if !ok {
		return nil, nil
	}
	list, err := c.transformed(f.list, 0, c.onHost, 0)
	if err != nil {
		return nil, err
	}
	input, err := f.input(ctx, c.Name(), list, fits)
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
	g, generated := c.source.(generator)
	if c.startsOnDevice() {
		return g.fill(dev, dst, seed)
	}
	if generated && dst.Bytes > simulatedWholeBytes && dev.Properties().Simulated {
		dst = dst.Slice(0, simulatedHeldBytes)
	}
	f, err := c.fitted(dst.Bytes, seed)
	if err != nil {
		return err
	}
	return f.upload(ctx, dev, dst)
}

func (c chain) transformInPlace(i int, data []byte, seed uint64) error {
	list, err := c.transformed(tensor.List{tensor.InMemory(c.element, slices.Clone(data))}, i, i+1, seed)
	if err != nil {
		return err
	}
	return list.Open(context.Background())(data, 0)
}
