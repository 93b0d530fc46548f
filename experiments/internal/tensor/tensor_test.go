package tensor

import (
	"bytes"
	"io"
	"math"
	"math/rand/v2"
	"testing"
)

func TestEveryCodeSurvivesDecodingAndEncoding(t *testing.T) {
	for _, e := range []*Type{FP16, BF16, FP8, E5M2, E4M3FNUZ, E5M2FNUZ, FP4, Int16, Int8, Int4, Uint8} {
		for code := range uint64(1) << e.Bits {
			x := e.Value(code)
			if back := e.Code(x); back != code && (!math.IsNaN(x) || !math.IsNaN(e.Value(back))) {
				t.Fatalf("%s: %#x is %v, and that %#x", e, code, x, back)
			}
		}
	}
}

func TestValuesAtTheEnds(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, c := range []struct {
		e       *Type
		x, want float64
	}{
		{FP4, -inf, -6}, {FP4, 0.25, 0}, {FP4, 0.26, 0.5}, {FP4, nan, 0}, {Int4, nan, 0}, {Int4, -inf, -8},
		{Uint8, -1, 0},
		{FP8, 464, 448}, {FP8, -inf, -448}, {FP8, nan, nan}, {E5M2, 61440, inf}, {E4M3FNUZ, 240, 240},
		{E5M2FNUZ, inf, nan},
		{BF16, nan, nan}, {FP32, 1e300, inf}, {FP32, 1e-45, math.SmallestNonzeroFloat32}, {FP16, 5e-324, 0},
	} {
		if got := c.e.Value(c.e.Code(c.x)); got != c.want && (!math.IsNaN(got) || !math.IsNaN(c.want)) {
			t.Errorf("%v as %s is %v, want %v", c.x, c.e, got, c.want)
		}
	}
}

func TestRewindingRestartsOnlyToGoFarBack(t *testing.T) {
	data := make([]byte, 5*windowBytes+7)
	if _, err := rand.NewChaCha8([32]byte{}).Read(data); err != nil {
		t.Fatal(err)
	}
	starts := 0
	read := Rewinding(uint64(len(data)), func() (io.Reader, error) {
		starts++
		return bytes.NewReader(data), nil
	})
	for _, c := range []struct{ offset, length, starts int }{
		{3, 10, 1}, {3 * windowBytes, 1, 1}, {2*windowBytes + 1, 3*windowBytes + 6, 1}, {0, len(data), 2},
	} {
		got := make([]byte, c.length)
		err := read(got, uint64(c.offset))
		if err != nil || !bytes.Equal(got, data[c.offset:][:c.length]) || starts != c.starts {
			t.Errorf("%+v gave other bytes, or %v after %d starts", c, err, starts)
		}
	}
}
