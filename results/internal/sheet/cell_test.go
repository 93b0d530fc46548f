package sheet

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
)

func TestNumbers(t *testing.T) {
	// A wanted value is the number, or words from the error.
	for _, c := range []struct {
		mark              byte
		cell, real, whole string
	}{
		{'.', "3.0", "3", "3"},
		{'.', "00001111", "1111", "1111"},
		{'.', "2.9", "2.9", "not a whole number"},
		{'.', "1.234", "1.234", "not a whole number"},
		{'.', "1,234", "ambiguous", "1234"},
		{'.', "3,959.295", "3959.295", "not a whole number"},
		{'.', "1,073,741,824", "ambiguous", "1073741824"},
		{'.', "370,25", "decimal mark", "decimal mark"},
		{'.', "1.07E+09", "rounded", "rounded"},
		{'.', "1E+09", "rounded", "rounded"},
		{'.', "1.07374e+09", "1.07374e+09", "rounded"},
		{'.', "1.073741824E+09", "1.073741824e+09", "1073741824"},
		{'.', "1e+05", "100000", "100000"},
		{'.', "1.5E-05", "1.5e-05", "not a whole number"},
		{'.', "9007199254740993", "9.007199254740992e+15", "9007199254740993"},
		{'.', "9007199254740993.0", "9.007199254740992e+15", "too large"},
		{'.', "1e999", "not a number", "not a number"},
		{'.', "inf", "not a number", "not a number"},
		{'.', "0x10", "not a number", "not a number"},
		{'.', "1_000", "not a number", "not a number"},
		{'.', "01.Feb", "not a number", "not a number"},
		{'.', "370.123.456", "not a number", "not a number"},
		{',', "-370,25", "-370.25", "not a whole number"},
		{',', "1,234", "1.234", "not a whole number"},
		{',', "1.234", "ambiguous", "1234"},
		{',', "3.959,295", "3959.295", "not a whole number"},
		{',', "3\u00a0959,295", "3959.295", "not a whole number"},
		{',', "370.123.456", "ambiguous", "370123456"},
		{',', "1,07E+09", "rounded", "rounded"},
		{',', "0.5", "decimal mark", "decimal mark"},
		{0, "1.234", "ambiguous", "ambiguous"},
		{0, "1,234", "ambiguous", "ambiguous"},
		{0, "0,234", "0.234", "not a whole number"},
		{0, "3.959,295", "3959.295", "not a whole number"},
		{0, "11 209", "11209", "11209"},
	} {
		expect := func(v any, err error, want string) {
			_, isWords := strconv.ParseFloat(want, 64)
			if isWords == nil && (err != nil || fmt.Sprint(v) != want) || isWords != nil && (err == nil || !strings.Contains(err.Error(), want)) {
				t.Errorf("%q with mark %q as %T: got %v, %v; want %s", c.cell, c.mark, v, v, err, want)
			}
		}
		f, err := (&Numbers{c.mark}).Float(c.cell)
		expect(f, err, c.real)
		n, err := (&Numbers{c.mark}).Int(c.cell)
		expect(n, err, c.whole)
	}
}

// FuzzNumbers requires that the two decimal marks mirror each other, and that Int agrees with Float.
func FuzzNumbers(f *testing.F) {
	for _, seed := range []string{"1.5", "1,234.5", "1.07E+09", "-3", "1 000", "1.234.567"} {
		f.Add(seed)
	}
	swap := strings.NewReplacer(".", ",", ",", ".")
	f.Fuzz(func(t *testing.T, cell string) {
		v, err := (&Numbers{'.'}).Float(cell)
		mirrored, mirroredErr := (&Numbers{','}).Float(swap.Replace(cell))
		if v != mirrored || (err == nil) != (mirroredErr == nil) || math.IsInf(v, 0) {
			t.Fatalf("%v, %v with a point; %v, %v with a comma", v, err, mirrored, mirroredErr)
		}
		if n, intErr := (&Numbers{'.'}).Int(cell); err == nil && intErr == nil && float64(n) != v {
			t.Fatalf("Int gives %d, Float %v", n, v)
		}
	})
}
