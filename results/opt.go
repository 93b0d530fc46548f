package results

import (
	"encoding/json"
	"math"
	"strconv"
)

// An Opt is a number that may be unknown. The zero value is unknown: an empty cell in CSV, null in JSON.
type Opt[T int64 | float64] struct {
	Value T
	Known bool
}

// A Float is a fraction that may be unknown.
type Float = Opt[float64]

// An Int is a whole number that may be unknown.
type Int = Opt[int64]

// Some returns v as a known number. NaN and the infinities come back unknown, so a division by zero
// never reaches a file.
func Some[T int64 | float64](v T) Opt[T] {
	if f := float64(v); math.IsNaN(f) || math.IsInf(f, 0) {
		return Opt[T]{}
	}
	return Opt[T]{Value: v, Known: true}
}

// Float64 returns the number, or NaN if it is unknown. With Some, it carries unknowns through arithmetic.
func (o Opt[T]) Float64() float64 {
	if !o.Known {
		return math.NaN()
	}
	return float64(o.Value)
}

// String gives integers in full, other numbers to 12 significant digits, and "" for an unknown.
func (o Opt[T]) String() string {
	if !o.Known {
		return ""
	}
	if n, ok := any(o.Value).(int64); ok {
		return strconv.FormatInt(n, 10)
	}
	return strconv.FormatFloat(float64(o.Value), 'g', 12, 64)
}

// MarshalCSV returns the cell for o.
func (o Opt[T]) MarshalCSV() (string, error) { return o.String(), nil }

// MarshalJSON writes the number, or null.
func (o Opt[T]) MarshalJSON() ([]byte, error) {
	if !o.Known {
		return []byte("null"), nil
	}
	return []byte(o.String()), nil
}

// UnmarshalJSON reads a number, or null.
func (o *Opt[T]) UnmarshalJSON(data []byte) error {
	*o = Opt[T]{Known: string(data) != "null"}
	return json.Unmarshal(data, &o.Value)
}
