package report

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/figure"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// colours gives each pattern one of the figures' colours for the whole report.
type colours struct {
	// byFamily is set where the patterns outnumber the colours. Those of one family then share theirs.
	byFamily bool
	numbers  map[string]int
}

func newColours(groups []analysis.Group) colours {
	names := lists.Map(summary.RowsOf(groups), func(r analysis.Row) string { return r.Pattern })
	c := colours{len(lists.Distinct(names)) > figure.MaxSeries, map[string]int{}}
	for _, name := range names {
		c.of(name)
	}
	return c
}

func (c colours) of(pattern string) figure.Colour {
	if at := parameter.FindStringIndex(pattern); c.byFamily && at != nil {
		pattern = pattern[:at[0]] + pattern[at[1]:]
	} else if c.byFamily {
		pattern, _, _ = strings.Cut(pattern, ":")
	}
	return figure.Colour(lists.Number(c.numbers, pattern) % figure.MaxSeries)
}

// meanings put the names of built-in patterns into words. docs/patterns.md has the full definitions.
var meanings = []struct {
	name  *regexp.Regexp
	words string
}{
	{regexp.MustCompile(`^int:(\d+)$`), "$1-bit signed integers in 32-bit words"},
	{regexp.MustCompile(`^uint:(\d+)$`), "$1-bit unsigned integers in 32-bit words"},
	{regexp.MustCompile(`^normal:(\w+)$`), "normally distributed $1"},
	{regexp.MustCompile(`^uniform:(\w+)$`), "uniformly distributed $1"},
	{regexp.MustCompile(`^sparse:([\d.]+)$`), "random, with $1% of the words zeroed"},
	{regexp.MustCompile(`^sparse:([\d.]+):(\w+)$`), "normal $2, with $1% zeroed"},
	{regexp.MustCompile(`^density:([\d.]+)$`), "$1% of the bits set"},
	{regexp.MustCompile(`^toggle:([\d.]+)$`), "$1% of the bits flip every 32 bytes"},
	{regexp.MustCompile(`^toggle:([\d.]+):(\d+)$`), "$1% of the bits flip every $2 bytes"},
	{regexp.MustCompile(`^block:(\d+)$`), "$1-word blocks of ones and zeros"},
	{regexp.MustCompile(`^checker$`), "alternating bits"},
	{regexp.MustCompile(`^` + results.ControlPattern + `$`), "the baseline again"},
}

// share matches a number in those words that is a share of 1, and has to become a percentage.
var share = regexp.MustCompile(`[\d.]+%`)

// meaning spells out a row's pattern. It is empty for a user's own name, and for one that speaks for itself.
func meaning(r analysis.Row) string {
	source, transforms, _ := strings.Cut(r.Pattern, "+")
	for _, m := range meanings {
		if m.name.MatchString(source) && !summary.IsCommand(r.Setup) {
			words := share.ReplaceAllStringFunc(m.name.ReplaceAllString(source, m.words), func(s string) string {
				share, _ := strconv.ParseFloat(strings.TrimSuffix(s, "%"), 64)
				return fmt.Sprintf("%.6g%%", 100*share)
			})
			return words + around(", then ", strings.ReplaceAll(transforms, "+", ", "), "")
		}
	}
	return ""
}

// label names a row in a figure.
func label(r analysis.Row) string {
	return r.Pattern + around(" (", meaning(r), ")") + around(", ", summary.LevelWords(r, r.Level), "")
}
