package tensor

import (
	"context"
	"encoding/binary"
	"math"
	"sync"
)

// Values fills dst with the numbers that the elements from first on stand for.
type Values func(dst []float64, first uint64) error

// Values starts a pass over the elements, each times its scale if it has one.
func (t Tensor) Values(ctx context.Context) Values {
	if t.Direct != nil {
		return t.Direct(ctx)
	}
	in := t.Codes(ctx)
	var scale Values
	if t.Scale != nil {
		scale = t.Scale(ctx)
	}
	var codes []uint64
	return func(dst []float64, first uint64) error {
		codes = Resized(codes, uint64(len(dst)))
		if err := in(codes, first); err != nil {
			return err
		}
		if table := t.Type.values; table != nil {
			for i, code := range codes {
				dst[i] = table[code]
			}
		} else {
			for i, code := range codes {
				dst[i] = t.Type.decode(code)
			}
		}
		if scale == nil {
			return nil
		}
		return scale(dst, first)
	}
}

// Blocks cut a matrix that has so many columns into pieces of Height × Width elements, which are counted row by row.
type Blocks struct{ Columns, Height, Width uint64 }

// ScaledBy returns t with each block's elements multiplied by one of factors, on top of any scale that they have.
func (t Tensor) ScaledBy(factors func(context.Context) Values, b Blocks) Tensor {
	earlier, across := t.Scale, (b.Columns+b.Width-1)/b.Width
	t.Scale = func(ctx context.Context) Values {
		read, next := factors(ctx), Values(func([]float64, uint64) error { return nil })
		if earlier != nil {
			next = earlier(ctx)
		}
		var held []float64
		return func(dst []float64, first uint64) error {
			for rest, at := dst, first; len(rest) > 0; {
				row, column := at/b.Columns, at%b.Columns
				n := min(uint64(len(rest)), b.Columns-column)
				held = Resized(held, (column+n-1)/b.Width-column/b.Width+1)
				if err := read(held, row/b.Height*across+column/b.Width); err != nil {
					return err
				}
				part, width := rest[:n], b.Width-column%b.Width
				for _, factor := range held {
					block := part[:min(width, uint64(len(part)))]
					for i := range block {
						block[i] *= factor
					}
					part, width = part[len(block):], b.Width
				}
				rest, at = rest[n:], at+n
			}
			return next(dst, first)
		}
	}
	return t
}

// Once remembers what a pass over a tensor has found, so that later passes need not repeat it. A failure is forgotten.
func Once[T any](find func(context.Context) (T, error)) func(context.Context) (T, error) {
	var lock sync.Mutex
	var found *T
	return func(ctx context.Context) (T, error) {
		lock.Lock()
		defer lock.Unlock()
		if found == nil {
			value, err := find(ctx)
			if err != nil {
				return value, err
			}
			found = &value
		}
		return *found, nil
	}
}

// A Deviation is how far transforms have moved some values.
type Deviation struct {
	// Original and Change are sums of squares.
	Original, Change float64
	// Lost of the Elements are in tensors that keep next to nothing of their values.
	Elements, Lost uint64
}

// Add counts in more values.
func (d *Deviation) Add(more Deviation) {
	*d = Deviation{d.Original + more.Original, d.Change + more.Change, d.Elements + more.Elements, d.Lost + more.Lost}
}

// Relative is ‖changed − original‖ / ‖original‖. It is NaN if that is unknown.
func (d Deviation) Relative() float64 {
	if d.Change == 0 {
		return 0
	}
	return math.Sqrt(d.Change / d.Original)
}

// Compare estimates how far changed is from original, from about so many elements in evenly spread pieces. Original
// values that are not finite do not count, and a finite one that stops being so has changed infinitely.
func Compare(ctx context.Context, original, changed Tensor, elements uint64) (d Deviation, err error) {
	if original.Type.Kind == Opaque || changed.Type.Kind == Opaque {
		return Deviation{Change: math.NaN()}, nil
	}
	all := (original.Count + batchElements - 1) / batchElements
	pieces, counted := min(all, elements/batchElements+1), uint64(0)
	before, after := original.Values(ctx), changed.Values(ctx)
	var x, y []float64
	for piece := range pieces {
		first := (2*piece + 1) * all / (2 * pieces) * batchElements
		n := min(batchElements, original.Count-first)
		x, y, counted = Resized(x, n), Resized(y, n), counted+n
		if err = before(x, first); err == nil {
			err = after(y, first)
		}
		if err != nil {
			return d, err
		}
		for i, was := range x {
			switch change := y[i] - was; {
			case math.IsNaN(was - was):
			case math.IsNaN(change):
				d.Change = math.Inf(1)
			default:
				d.Original, d.Change = d.Original+was*was, d.Change+change*change
			}
		}
	}
	weight := float64(original.Count) / float64(counted)
	if d.Relative() > 0.9 {
		d.Lost = original.Count
	}
	return Deviation{weight * d.Original, weight * d.Change, original.Count, d.Lost}, nil
}

// LargestFinite is the largest finite magnitude among values, or 0.
func LargestFinite(values []float64) float64 {
	const sign, infinity = 1 << 63, 0x7FF << 52
	var largest uint64 // magnitudes rank as their bits do, and integers need no branch
	for _, x := range values {
		size := math.Float64bits(x) &^ sign
		if size >= infinity {
			size = 0
		}
		largest = max(largest, size)
	}
	return math.Float64frombits(largest)
}

// Largest is the largest finite magnitude among a tensor's values.
func (t Tensor) Largest(ctx context.Context) (largest float64, err error) {
	if t.Type.Kind == Float && t.Type.Bits == 16 && t.Scale == nil {
		return t.largestHalf(ctx)
	}
	in, values := t.Values(ctx), make([]float64, min(t.Count, batchElements))
	for first := uint64(0); first < t.Count && err == nil; first += batchElements {
		values = values[:min(batchElements, t.Count-first)]
		err = in(values, first)
		largest = max(largest, LargestFinite(values))
	}
	return largest, err
}

// largestHalf is Largest for the types of most checkpoints, at the speed of reading them.
func (t Tensor) largestHalf(ctx context.Context) (_ float64, err error) {
	read, data := t.Open(ctx), make([]byte, min(t.Bytes, 8*batchElements))
	var largest uint64
	for offset := uint64(0); offset < t.Bytes && err == nil; offset += uint64(len(data)) {
		data = data[:min(uint64(len(data)), t.Bytes-offset)]
		err = read(data, offset)
		for rest := data; len(rest) >= 2; rest = rest[2:] {
			if size := uint64(binary.LittleEndian.Uint16(rest) & 0x7FFF); size > largest && size <= t.Type.largest {
				largest = size
			}
		}
	}
	return t.Type.Value(largest), err
}

// Quotients gives the code of each value over divisor, divided in 32 bits. The type is FP8 or FP4.
func (t *Type) Quotients(codes []uint64, values []float64, divisor float32) {
	table := quotientTables[t]()
	for i, x := range values {
		// Rounding to so few digits depends on the upper half, and on whether anything is left in the lower.
		bits := math.Float32bits(float32(x) / divisor)
		codes[i] = uint64(table[uint16(bits>>16|(bits&0xFFFF+0xFFFF)>>16)])
	}
}

var quotientTables = map[*Type]func() *[1 << 16]uint8{FP8: codesOfBF16(FP8), FP4: codesOfBF16(FP4)}

func codesOfBF16(t *Type) func() *[1 << 16]uint8 {
	return sync.OnceValue(func() *[1 << 16]uint8 {
		var table [1 << 16]uint8
		for code := range table {
			table[code] = uint8(t.Code(BF16.Value(uint64(code))))
		}
		return &table
	})
}
