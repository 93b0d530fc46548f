package pattern

import (
	"slices"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

func (c chain) StartIsFair(size, takenBytes uint64) bool {
	nearlyAll := func(bytes uint64) bool { return takenBytes >= bytes-bytes/10 }
	if nearlyAll(size) {
		return true
	}
	gathers := func(t transform) bool { return t.gathers }
	if g, generated := c.source.(generator); generated {
		return !g.uneven && !slices.ContainsFunc(c.transforms, gathers)
	}
	// What the card sorts is the whole buffer, however small the file.
	f, err := c.fitted(size, 0)
	return err == nil && nearlyAll(f.bytes) && !slices.ContainsFunc(c.transforms[c.onHost:], gathers)
}

func (c chain) Unlike(want *tensor.Type, size, takenBytes uint64) []string {
	source, isFile := c.source.(file)
	f, err := c.fitted(size, 0)
	if err != nil || isFile && source.isPlain() {
		return nil
	}
	isInteger := func(t *tensor.Type) bool { return t.Kind == tensor.Signed || t.Kind == tensor.Unsigned }
	return typeNames(slices.DeleteFunc(f.reached(takenBytes), func(t tensor.Tensor) bool {
		bitPattern := !isFile && t.Type.Kind == tensor.Unsigned
		// NumPy stores bfloat16 and fp8 without their type. Unlike quantised blocks, they have a code for each element.
		untyped := t.Type.Kind == tensor.Opaque && t.Count == t.Original.Elements
		alike := t.Type == want || untyped || isInteger(t.Type) && isInteger(want)
		return bitPattern || alike && t.Type.Bits == want.Bits
	}))
}
