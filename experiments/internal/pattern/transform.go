package pattern

import (
	"errors"
	"fmt"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

// A transform changes the elements of a pattern.
type transform struct {
	// name is the canonical spelling, with the plus sign.
	name string
	// apply defines it, on the host and for one tensor. It reads nothing yet.
	apply func(t tensor.Tensor, key uint64) (tensor.Tensor, error)
	// run, if set, does the same on the device, to a whole buffer of one type.
	run func(dev gpu.Device, j job) error
	// on, if set, matches the tensors that it is for.
	on glob
	// approximates reports that it is meant to keep each element near its value.
	approximates bool
	// searches reports that it passes over a tensor several times before it gives anything.
	searches bool
	// holds reports that the host holds a whole tensor for it.
	holds bool
	// gathers reports that it puts like data together, so that the start of the result is unlike its end.
	gathers bool
}

// A suffix is what can follow a plus sign: a transform, or an option of a file. parse takes the text after the colon.
type suffix struct {
	Family
	parse func(params string, into *recipe) error
}

var suffixes = map[string]suffix{}

func registerSuffix(f Family, parse func(params string, into *recipe) error) {
	suffixes[f.name()] = suffix{f, parse}
}

func registerTransform(f Family, parse func(params string) (transform, error)) {
	registerSuffix(f, func(params string, into *recipe) error {
		t, err := parse(params)
		t.name, t.on, into.unusedOn = into.unusedOn+t.name, into.on, ""
		into.transforms = append(into.transforms, t)
		return err
	})
}

// registerPlainTransform adds a transform that has no parameters.
func registerPlainTransform(f Family, t transform) {
	t.name = f.Syntax
	registerTransform(f, func(string) (transform, error) { return t, nil })
}

// errNotNeeded comes from apply for a tensor that the transform rightly leaves alone. That is a mistake only if it
// goes for every tensor.
var errNotNeeded = errors.New("the data has no elements that it could change")

const otherTensors = "Choose other tensors with +on:GLOB or +only:GLOB"

// needNumbers refuses a tensor whose elements are no numbers.
func needNumbers(t tensor.Tensor) error {
	if t.Type.Kind != tensor.Opaque {
		return nil
	}
	return fmt.Errorf("it needs numbers, and %q holds %s. %s, or use a file that stores floats or integers",
		t.Name, t.Type, otherTensors)
}

// needValues also refuses one whose scales cannot be applied.
func needValues(t tensor.Tensor) error {
	if err := needNumbers(t); err != nil || t.Scales == nil || t.Scale != nil {
		return err
	}
	return fmt.Errorf("it needs the values of %q, which is quantised in a way that flipwatt cannot undo. %s, or use "+
		"the model from before it was quantised", t.Name, otherTensors)
}

// maxHeldBytes limits a tensor that the host sorts or shuffles, which it cannot do a piece at a time.
const maxHeldBytes = 4 << 30

// needLoose refuses a tensor whose elements cannot be moved or compared with each other, and one too large to be held.
func needLoose(t tensor.Tensor, held bool) error {
	switch {
	case t.Type.Packed:
		return needNumbers(t)
	case t.Scales != nil:
		return fmt.Errorf("the weights of %q mean nothing apart from their scales. %s, or apply the scales with "+
			"+cast:bf16", t.Name, otherTensors)
	case held && t.Bytes > maxHeldBytes:
		return fmt.Errorf("the host would have to hold all of %q, which is larger than the limit of %d GiB: use less data",
			t.Name, maxHeldBytes>>30)
	}
	return nil
}

// A job is one use of a transform on the device.
type job struct {
	data, scratch gpu.Buffer
	element       *tensor.Type
	key           uint64
	// model is the whole transform for the simulator: it belongs on one step.
	model gpu.Model
}

// kernel is the name of a kernel's variant for the job's elements.
func (j job) kernel(name string) string { return fmt.Sprintf("%s_%d", name, j.element.Bits/8) }

// gather runs a kernel that computes each vector of the data from a copy of all of it.
func (j job) gather(dev gpu.Device, kernel string, args ...any) error {
	vectors := vectorsIn(j.data)
	args = append([]any{j.data, j.scratch, vectors}, args...)
	return gpu.Do(dev, gpu.Copy(j.scratch, j.data),
		gpu.Launch("transform", j.kernel(kernel), vectors, j.model, args...))
}
