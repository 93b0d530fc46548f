package report

import (
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/figure"
	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/results"
)

// A set is a few distinct, non-empty strings in the order in which they came.
type set []string

func (s *set) add(words ...string) {
	for _, w := range words {
		if w != "" && !slices.Contains(*s, w) {
			*s = append(*s, w)
		}
	}
}

// join leaves out the empty parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(p string) bool { return p == "" }), separator)
}

// list gives "a, b and c", and cuts a long list short.
func list(words []string) string {
	const most = 8
	if len(words) > most {
		words = append(slices.Clone(words[:most-2]), lists.Count(len(words)-most+2, "other"))
	}
	return english.WordSeries(words, "and")
}

// around puts text around s, unless s is empty.
func around(before, s, after string) string {
	if s == "" {
		return ""
	}
	return before + s + after
}

// digits rounds v to n significant digits, but keeps all of its whole part.
func digits(v results.Float, n int) string {
	return when(v.Known, figure.Number(v.Value, grid.Decimals(math.Abs(v.Value), n)))
}

// mean gives "15.39 ± 0.17", as much of it as is known.
func mean(value, high results.Float) string {
	return grid.Numbers("", "", []float64{value.Float64()}, high.Float64()-value.Value).Full()[0]
}

// plusMinus gives "+140.8 ± 0.4" as a table would, with a typographic minus sign.
func plusMinus(value, high results.Float, decimals int) string {
	c := grid.Intervals("", "", decimals, []float64{value.Float64()}, []float64{high.Float64() - value.Value})
	return strings.Replace(c.Cells[0], "-", "−", 1)
}

// difference gives "+38.20 ± 0.21%", as much of it as the row has.
func difference(r analysis.Row) string {
	return around("", plusMinus(r.Lead.Pct, r.Lead.HighPct, 2), "%")
}

// size gives "1 GiB" or "22.63 MiB".
func size(bytes float64) string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for bytes >= 1024 && len(units) > 1 {
		bytes, units = bytes/1024, units[1:]
	}
	return humanize.FtoaWithDigits(math.Round(100*bytes)/100, 2) + " " + units[0]
}

func when(condition bool, s string) string {
	if condition {
		return s
	}
	return ""
}
