// Package grid puts numbers and their intervals into words, alone and in the columns of a table.
package grid

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
)

// A Column has a heading of two lines and a cell for each row.
type Column struct {
	Name, Unit string
	Cells      []string
	// HalfWidths, if set, are those of the cells' intervals. A terminal has no room for them.
	HalfWidths []string
	// Optional columns give way, from the left, where the page is too narrow. On paper, Minor ones do next.
	Optional, Minor bool
	// Text is set for words, which align left.
	Text bool
}

// Full returns the cells with their intervals.
func (c Column) Full() []string {
	cells := lists.Map(c.Cells, strings.TrimSpace)
	for i, half := range c.HalfWidths {
		if half != "" {
			cells[i] += " ± " + half
		}
	}
	return cells
}

// Cells makes a column with a cell for each item.
func Cells[T any](name string, items []T, cell func(T) string) Column {
	return Column{Name: name, Cells: lists.Map(items, cell)}
}

// Words is Cells for text.
func Words[T any](name string, items []T, cell func(T) string) Column {
	return Column{Name: name, Text: true, Cells: lists.Map(items, cell)}
}

// Numbers makes a column with four significant digits in its largest value. NaN is an empty cell.
// It takes the half-width of each value's interval, or none.
func Numbers(name, unit string, values []float64, halfWidths ...float64) Column {
	places := Decimals(slices.Max(append(lists.Finite(lists.Map(values, math.Abs)), 0)), 4)
	cell := func(v float64) string {
		if math.IsNaN(v) {
			return ""
		}
		return fmt.Sprintf("%.*f", places, v)
	}
	return Column{Name: name, Unit: unit, Cells: lists.Map(values, cell), HalfWidths: lists.Map(halfWidths, cell)}
}

// Intervals makes a column of differences such as "+2.26 ± 0.07%", with the signs lined up. It has the given
// number of decimal places, or one more if an interval needs it. A value whose half-width is NaN stands alone.
func Intervals(name, suffix string, places int, values, halfWidths []float64) Column {
	if slices.ContainsFunc(halfWidths, func(half float64) bool { return half < math.Pow10(-places) }) {
		places++
	}
	widest := slices.Max(append(lists.Finite(slices.Clone(halfWidths)), 0))
	c := Column{Name: name, Cells: make([]string, len(values))}
	halfLength := len(fmt.Sprintf("%.*f", places, widest))
	for i, v := range values {
		switch {
		case math.IsNaN(v):
		case math.IsNaN(halfWidths[i]):
			c.Cells[i] = fmt.Sprintf("%+.*f%s", places, v, suffix)
		default:
			c.Cells[i] = fmt.Sprintf("%+.*f ± %*.*f%s", places, v, halfLength, places, halfWidths[i], suffix)
		}
	}
	return c
}

// Percent gives v to at least two significant digits.
func Percent(v float64) string { return fmt.Sprintf("%.*f%%", Decimals(math.Abs(v), 2), v) }

// Signed gives v with its sign, to at least two significant digits.
func Signed(v float64) string { return fmt.Sprintf("%+.*f", Decimals(math.Abs(v), 2), v) }

// Decimals is how many decimal places show a number of that size to so many significant digits.
func Decimals(size float64, digits int) int {
	if size == 0 {
		return 0
	}
	return min(max(digits-1-int(math.Floor(math.Log10(size))), 0), 6)
}

// Interval gives one percentage as Intervals would.
func Interval(value, halfWidth float64) string {
	return Intervals("", "%", 2, []float64{value}, []float64{halfWidth}).Cells[0]
}
