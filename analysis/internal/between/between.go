// Package between holds what one run cannot see of its own error: how far its result lies from the mean of
// many runs, because the card stays on one of its power levels for longer than a run lasts.
package between

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/results"
)

// A Term is the variation between runs on one card.
type Term struct {
	// Percent is for differences in percent, and Watts for those in watts and in energy per bit or operation.
	Percent, Watts Spread
	// LevelPct is the standard deviation of a pattern's own power, which pairing cancels and unpaired
	// comparisons do not, in percent.
	LevelPct float64
	// DF is the degrees of freedom of these figures: how much they can be trusted.
	DF float64
	// MemoryS is the time in which the correlation between two runs falls to 1/e.
	MemoryS float64
}

// A Spread is the standard deviation of a difference: a share of the difference itself and a floor, which is
// a share of the baseline. They add as variances.
type Spread struct{ SharePct, FloorPct float64 }

// SD is the standard deviation of a difference from a baseline, in the unit of both.
func (s Spread) SD(difference, baseline float64) float64 {
	return math.Hypot(s.SharePct*difference, s.FloorPct*baseline) / 100
}

// Correlation is that of the card's levels at two times.
func (t Term) Correlation(apartS float64) float64 { return math.Exp(-apartS / t.MemoryS) }

// A Setting is a user's own figures for a card, in place of some or all of the assumed ones.
// The zero value changes none. A pointer to it is a flag.Value.
type Setting struct {
	text   string
	values [len(keys)]results.Float
}

// keys are the names in a Setting, in the order of Term.fields.
var keys = [...]struct {
	name        string
	least, most float64
}{
	{"share", 0, 100}, {"floor", 0, 100}, {"watt_share", 0, 100}, {"watt_floor", 0, 100}, {"level", 0, 100},
	{"df", 1, 1e6}, {"memory_s", 0.001, 1e6},
}

func (t *Term) fields() [len(keys)]*float64 {
	return [...]*float64{&t.Percent.SharePct, &t.Percent.FloorPct, &t.Watts.SharePct, &t.Watts.FloorPct,
		&t.LevelPct, &t.DF, &t.MemoryS}
}

// Set reads a list such as "share=0.3,floor=0.02,df=6", which is the form of the column between_runs.
func (s *Setting) Set(text string) error {
	var names []string
	for _, key := range keys {
		names = append(names, key.name)
	}
	next := Setting{text: text}
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		name, number, _ := strings.Cut(item, "=")
		i := slices.Index(names, strings.ToLower(strings.TrimSpace(name)))
		if i < 0 || next.values[i].Known {
			return results.BadInput.Errorf("%q: write a list such as share=0.3,floor=0.02, as analyze prints it for "+
				"several runs, with each of %s at most once", item, strings.Join(names, ", "))
		}
		value, err := strconv.ParseFloat(strings.Trim(number, " %"), 64)
		if next.values[i] = results.Some(value); err != nil || !next.values[i].Known ||
			value < keys[i].least || value > keys[i].most {
			return results.BadInput.Errorf("%q: write a number from %g to %.0f", item, keys[i].least, keys[i].most)
		}
	}
	*s = next
	return nil
}

// String returns what Set was given.
func (s *Setting) String() string { return s.text }

// Type names the value in a command's help.
func (s *Setting) Type() string { return "list" }

// apply returns a term with the user's figures in place of its own.
func (s Setting) apply(t Term) Term {
	for i, field := range t.fields() {
		if s.values[i].Known {
			*field = s.values[i].Value
		}
	}
	return t
}

// Format writes a measured term as Setting.Set reads it, to two digits.
func Format(t Term) string {
	var items []string
	for i, field := range t.fields() {
		if field != &t.MemoryS {
			rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.2g", min(*field, keys[i].most)), 64)
			items = append(items, keys[i].name+"="+strconv.FormatFloat(rounded, 'f', -1, 64))
		}
	}
	return strings.Join(items, ",")
}

// A Scatter is the standard deviation between runs that was found for one difference.
type Scatter struct{ Difference, Baseline, SD float64 }

// Refit returns the spread that describes what was found. The floor comes from the differences in which it
// is the larger part, and the share from the others. A part that no difference shows stays as it is.
func (s Spread) Refit(found []Scatter) Spread {
	var floor, share stats.Sum
	large := func(f Scatter) bool { return math.Abs(s.SharePct*f.Difference) > s.FloorPct*f.Baseline }
	for _, f := range found {
		if !large(f) {
			floor.Add(stats.Square(s.FloorPct * f.SD / s.SD(f.Difference, f.Baseline)))
		}
	}
	refitted := s
	if floor.N > 0 {
		refitted.FloorPct = math.Sqrt(floor.Mean())
	}
	// The largest differences show the share best, so each counts by its square.
	var squares stats.Sum
	for _, f := range found {
		if large(f) {
			share.Add(stats.Square(100*f.SD) - stats.Square(refitted.FloorPct*f.Baseline))
			squares.Add(f.Difference * f.Difference)
		}
	}
	if share.N > 0 {
		refitted.SharePct = math.Sqrt(max(share.Mean(), 0) / squares.Mean())
	}
	return refitted
}
