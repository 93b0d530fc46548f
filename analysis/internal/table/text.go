package table

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
)

const (
	pageWidth = 100
	gap       = "  "
	// shortName is the longest name of a row for which optional columns give way.
	shortName = 20
)

// Text is the Format of a terminal of 100 columns.
func Text(sheets []Sheet) string {
	return strings.Join(lists.Map(sheets, func(s Sheet) string {
		return wrap("", s.Title) + strings.Join(lists.Map(s.Tables, textTable), "\n") +
			strings.Join(lists.Map(s.Notes, func(note string) string { return wrap(gap, note) }), "")
	}), "\n")
}

// wrap breaks text into lines after an indent. Empty text has none.
func wrap(indent, text string) (lines string) {
	words := strings.Fields(text)
	if len(words) == 0 {
		return ""
	}
	current := indent + words[0]
	for _, word := range words[1:] {
		if width(current)+1+width(word) <= pageWidth {
			current += " " + word
		} else {
			lines, current = lines+textLine(current), gap+gap+word
		}
	}
	return lines + textLine(current)
}

// textTable sets the columns that have something in them. A name too long for the page gets a line to itself.
func textTable(columns []grid.Column) string {
	headed := func(c grid.Column) []string { return append([]string{c.Name, c.Unit}, c.Cells...) }
	names := headed(columns[0])
	lines := make([]string, len(names))
	for _, c := range lists.Filter(columns[1:], isFilled) {
		cellWidth := widest(headed(c), math.MaxInt)
		if c.Text {
			cellWidth = -cellWidth
		}
		for i, cell := range headed(c) {
			lines[i] += fmt.Sprintf("%s%*s", gap, cellWidth, cell)
		}
	}
	room := pageWidth - len(gap) - width(lines[0])
	optional := slices.IndexFunc(columns, func(c grid.Column) bool { return c.Optional })
	if optional >= 0 && widest(names, shortName) > room {
		return textTable(slices.Delete(slices.Clone(columns), optional, optional+1))
	}
	var out strings.Builder
	nameWidth := widest(names, max(room, width(names[0])))
	for i, name := range names {
		if width(name) > nameWidth {
			out.WriteString(textLine(gap + name))
			name = ""
		}
		out.WriteString(textLine(fmt.Sprintf("%s%-*s%s", gap, nameWidth, name, lines[i])))
	}
	return out.String()
}

func textLine(text string) string { return printable(strings.TrimRight(text, " ")) + "\n" }

// printable shows control characters as "?".
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '?'
		}
		return r
	}, text)
}

func width(text string) int { return utf8.RuneCountInString(text) }

// widest is the width of the widest cell that is within limit.
func widest(cells []string, limit int) int {
	return slices.Max(append(lists.Filter(lists.Map(cells, width), func(w int) bool { return w <= limit }), 0))
}
