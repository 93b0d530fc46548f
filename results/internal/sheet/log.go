package sheet

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// reading matches a cell that starts as a number or a date does, or is nvidia-smi's word for a missing one.
var reading = regexp.MustCompile(`^(?:[-+]?[.,]?\d|\[)`)

// OpenLog is Open for another program's log, which may have no header. That is the first line that isHeader accepts.
// Failing that, the rows start at the first line with two readings. The line above it is the header if it has as
// many cells; if not, the columns are called "column 1" and so on.
func OpenLog(r io.Reader, name string, isHeader func(cells []string) bool) (*Reader, error) {
	return open(r, name, func(text string) (header, []string, error) {
		lines := slices.Collect(strings.Lines(text))
		h, err := findLogHeader(lines[:min(len(lines), maxTitleLines)], isHeader)
		if err != nil {
			return h, nil, err
		}
		h.keys, h.end = h.cells, len(strings.Join(lines[:h.line], ""))
		var numbers []string
		for _, line := range lines[h.line:] {
			for _, cell := range split(line, h.separator) {
				number, _ := CutUnit(cell)
				numbers = append(numbers, number)
			}
		}
		return h, numbers, nil
	})
}

func findLogHeader(lines []string, isHeader func([]string) bool) (header, error) {
	// Commas come last because they may be decimal marks, and spaces after all else because titles have them.
	for _, candidates := range []string{";\t|,", " "} {
		for i, line := range lines {
			for _, separator := range candidates {
				if cells := trimEmpty(split(line, separator)); isHeader(cells) {
					return header{cells: cells, separator: separator, line: i + 1}, nil
				}
			}
		}
		for i, line := range lines {
			for _, separator := range candidates {
				if cells := trimEmpty(split(line, separator)); countReadings(cells) >= 2 {
					return headerAbove(lines[:i], separator, len(cells)), nil
				}
			}
		}
	}
	return header{line: 1}, errors.New("no row has both a time and a reading; expected a log such as that of " +
		"nvidia-smi --query-gpu=timestamp,index,power.draw --format=csv -lms 100")
}

func countReadings(cells []string) int {
	return len(slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return !reading.MatchString(cell) }))
}

func headerAbove(lines []string, separator rune, width int) header {
	h := header{separator: separator, line: len(lines)}
	for _, line := range slices.Backward(lines) {
		if h.cells = trimEmpty(split(line, separator)); len(h.cells) > 0 {
			break
		}
	}
	if len(h.cells) != width {
		h.cells = make([]string, width)
		for i := range h.cells {
			h.cells[i] = fmt.Sprint("column ", i+1)
		}
	}
	return h
}

// CutUnit parts a cell such as "250.5 W" into its number and the letters after it.
func CutUnit(cell string) (number, unit string) {
	last := strings.LastIndexAny(cell, "0123456789.")
	return cell[:last+1], strings.TrimSpace(cell[last+1:])
}
