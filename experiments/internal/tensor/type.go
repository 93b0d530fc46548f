package tensor

import "math"

// A Type is how the elements of a tensor are stored. An element's bits, as an unsigned number, are its code.
type Type struct {
	Name string
	Kind Kind
	// Bits is 4, 8, 16, 32 or 64. Of two 4-bit elements, the first has the low half of their byte.
	Bits uint32
	// Mantissa is the number of fraction bits that a float stores.
	Mantissa uint32
	// Packed marks the bytes of quantised weights, which are neither one element each nor numbers that we can read.
	Packed bool

	bias int
	// These codes have no sign: the largest finite number, what larger ones round to, and NaN.
	largest, overflow, nan uint64

	values []float64 // by code, for floats of up to tableBits
}

// A Kind is how a code stands for a number.
type Kind int

// Opaque elements are no numbers that we can read, such as the bytes of quantised blocks. They rank as Unsigned.
const (
	Opaque Kind = iota
	Unsigned
	Signed
	Float
)

// tableBits is the widest type for which a table of all codes is cheaper than arithmetic.
const tableBits = 16

// The types of numbers. FP8 (E4M3) has no infinities, the FNUZ types have no −0 either, and FP4 (E2M1) has no NaN.
var (
	FP64     = ieee("fp64", 64, 52)
	FP32     = ieee("fp32", 32, 23)
	FP16     = ieee("fp16", 16, 10)
	BF16     = ieee("bf16", 16, 7)
	E5M2     = ieee("e5m2", 8, 2)
	FP8      = finite("fp8", 8, 3, 7, 0x7E, 0x7E, 0x7F)
	E4M3FNUZ = finite("e4m3fnuz", 8, 3, 8, 0x7F, 0x80, 0x80)
	E5M2FNUZ = finite("e5m2fnuz", 8, 2, 16, 0x7F, 0x80, 0x80)
	FP4      = finite("fp4", 4, 1, 1, 7, 7, 7)

	Int64  = &Type{Name: "int64", Kind: Signed, Bits: 64}
	Int32  = &Type{Name: "int32", Kind: Signed, Bits: 32}
	Int16  = &Type{Name: "int16", Kind: Signed, Bits: 16}
	Int8   = &Type{Name: "int8", Kind: Signed, Bits: 8}
	Int4   = &Type{Name: "int4", Kind: Signed, Bits: 4}
	Uint64 = &Type{Name: "uint64", Kind: Unsigned, Bits: 64}
	Uint32 = &Type{Name: "uint32", Kind: Unsigned, Bits: 32}
	Uint16 = &Type{Name: "uint16", Kind: Unsigned, Bits: 16}
	Uint8  = &Type{Name: "uint8", Kind: Unsigned, Bits: 8}
	Bool   = &Type{Name: "bool", Kind: Unsigned, Bits: 8}
)

func ieee(name string, bits, mantissa uint32) *Type {
	exponentBits := bits - 1 - mantissa
	infinity := (uint64(1)<<exponentBits - 1) << mantissa
	return newFloat(Type{
		Name: name, Bits: bits, Mantissa: mantissa, bias: 1<<(exponentBits-1) - 1,
		largest: infinity - 1, overflow: infinity, nan: infinity | 1<<(mantissa-1),
	})
}

func finite(name string, bits, mantissa uint32, bias int, largest, overflow, nan uint64) *Type {
	return newFloat(Type{
		Name: name, Bits: bits, Mantissa: mantissa, bias: bias, largest: largest, overflow: overflow, nan: nan,
	})
}

func newFloat(t Type) *Type {
	if t.Kind = Float; t.Bits <= tableBits {
		t.values = make([]float64, 1<<t.Bits)
		for code := range t.values {
			t.values[code] = t.decode(uint64(code))
		}
	}
	return &t
}

// NewOpaque returns a type whose elements are only bits.
func NewOpaque(name string, bits uint32) *Type { return &Type{Name: name, Bits: bits} }

// NewPacked returns such a type for the bytes of quantised weights.
func NewPacked(name string) *Type { return &Type{Name: name, Bits: 8, Packed: true} }

func (t *Type) String() string { return t.Name }

// TopBit is the highest bit of a code: the sign, where there is one.
func (t *Type) TopBit() uint64 { return 1 << ((t.Bits - 1) & 63) }

// BytesFor is the room that count elements take.
func (t *Type) BytesFor(count uint64) uint64 { return (count*uint64(t.Bits) + 7) / 8 }

// Value is the number that a code stands for. Integers beyond 2^53 are rounded.
func (t *Type) Value(code uint64) float64 {
	if t.values != nil {
		return t.values[code]
	}
	return t.decode(code)
}

func (t *Type) decode(code uint64) float64 {
	switch {
	case t.Kind == Float && t.Bits == 32:
		return float64(math.Float32frombits(uint32(code)))
	case t.Kind == Float && t.Bits == 64:
		return math.Float64frombits(code)
	case t.Kind == Signed:
		return float64(int64(code<<(64-t.Bits)) >> (64 - t.Bits))
	case t.Kind != Float:
		return float64(code)
	}
	size, sign := code&^t.TopBit(), 1-2*float64(code>>(t.Bits-1))
	switch {
	case size <= t.largest && (size > 0 || code != t.nan):
		exponent := max(size>>t.Mantissa, 1)
		return sign * math.Ldexp(float64(size-(exponent-1)<<t.Mantissa), int(exponent)-t.bias-int(t.Mantissa))
	case size == t.overflow && size != t.nan:
		return math.Inf(int(sign))
	}
	return math.Copysign(math.NaN(), sign)
}

// Code rounds x to the nearest element, and to an even one on a tie. Beyond their range FP8, FP4 and integers,
// which here have at most 32 bits, are clipped. Other floats become infinite or, if they cannot, NaN.
// NaN becomes 0 in a type that lacks it.
func (t *Type) Code(x float64) uint64 {
	top := t.TopBit()
	sign := math.Float64bits(x) >> 63 * top
	switch {
	case t == FP64:
		return math.Float64bits(x)
	case math.IsNaN(x) && t.nan > t.largest:
		return sign | t.nan
	case math.IsNaN(x):
		return 0
	case t.Kind == Signed:
		return uint64(int64(math.RoundToEven(min(max(x, -float64(top)), float64(top-1))))) & (2*top - 1)
	case t.Kind != Float:
		return uint64(math.RoundToEven(min(max(x, 0), float64(2*top-1))))
	}
	switch size := t.round(math.Abs(x)); {
	case size > t.largest:
		return sign | t.overflow
	case size == 0 && t.nan == top:
		return 0
	default:
		return sign | size
	}
}

// round gives the code of x ≥ 0 in a float like t whose exponent has no upper limit.
func (t *Type) round(x float64) uint64 {
	const fractionBits, bias = 52, 1023
	bits := math.Float64bits(x)
	exponent, digits := int(bits>>fractionBits)-bias+t.bias, bits&(1<<fractionBits-1)|1<<fractionBits
	drop := min(fractionBits-int(t.Mantissa)+max(0, 1-exponent), 62) & 63
	rounded := (digits + (1<<drop-1)>>1 + digits>>drop&1) >> drop
	// The leading bit, if there is one, adds the missing 1 to the exponent; so does a carry.
	return uint64(max(exponent, 1)-1)<<(t.Mantissa&63) + rounded
}

// Difference is a − b in the type's own arithmetic: floats are rounded, and other codes wrap round.
func (t *Type) Difference(a, b uint64) uint64 {
	if t.Kind != Float {
		return a - b
	}
	difference := t.Value(a) - t.Value(b)
	if math.IsNaN(difference) {
		return t.nan // processors differ in the sign and payload that they give it
	}
	return t.Code(difference)
}

// Magnitude is a number that orders codes as their absolute values, with NaN last.
func (t *Type) Magnitude(code uint64) uint64 {
	top := t.TopBit()
	switch {
	case t.Kind == Float && code != t.nan:
		return code &^ top
	case t.Kind == Signed && code >= top:
		return -code & (top | (top - 1))
	}
	return code
}
