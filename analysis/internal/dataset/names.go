package dataset

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/results"
)

var nameParts = regexp.MustCompile(`[0-9]+(\.[0-9]+)?|[^0-9]+`)

// SortPatterns puts the baseline first and the control last. In between, numbers sort by value, so a
// sweep reads in order although its trials ran shuffled.
func SortPatterns(patterns []string, baseline string) []string {
	rank := map[string]int{results.ControlPattern: 1}
	rank[baseline] = -1
	slices.SortFunc(patterns, func(a, b string) int { return cmp.Or(cmp.Compare(rank[a], rank[b]), CompareNames(a, b)) })
	return patterns
}

// PatternsOf lists the patterns of some groups, sorted with the first one's baseline.
func PatternsOf(groups []*Group) []string {
	patterns := lists.Map(groups, func(g *Group) []string { return slices.Collect(maps.Keys(g.Patterns)) })
	return SortPatterns(lists.Distinct(slices.Concat(patterns...)), groups[0].Baseline)
}

// CompareNames orders the numbers in names by their value.
func CompareNames(a, b string) int {
	return cmp.Or(slices.CompareFunc(nameParts.FindAllString(a, -1), nameParts.FindAllString(b, -1), compareParts),
		cmp.Compare(a, b))
}

func compareParts(a, b string) int {
	if a[0] < '0' || a[0] > '9' || b[0] < '0' || b[0] > '9' {
		return cmp.Compare(a, b)
	}
	// Both are digits, and a number too large to parse comes back as infinity.
	x, _ := strconv.ParseFloat(a, 64)
	y, _ := strconv.ParseFloat(b, 64)
	return cmp.Compare(x, y)
}
