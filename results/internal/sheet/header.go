package sheet

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	separators    = ",;\t|"
	maxTitleLines = 50
)

// A header is one line of a file, split at one separator.
type header struct {
	cells, keys []string
	separator   rune
	line, end   int // its line number, and the offset of the next line
	missing     []string
}

// findHeader returns the first line that holds the required columns under one of the separators.
// With an error it returns the line to blame.
func findHeader(text string, schema Schema) (header, error) {
	var best header
	line, end := 0, 0
	for content := range strings.Lines(text) {
		line, end = line+1, end+len(content)
		if line > maxTitleLines {
			break
		}
		for _, separator := range separators {
			h := splitHeader(content, separator, schema)
			h.line, h.end = line, end
			if len(h.missing) == 0 {
				return checkHeader(h, text[:end-len(content)], schema)
			}
			if best.line == 0 || len(h.missing) < len(best.missing) {
				best = h
			}
		}
	}
	if none := splitHeader("", ',', schema); best.line == 0 || len(best.missing) == len(none.missing) {
		return header{line: 1}, fmt.Errorf("no header row; expected a CSV file with the columns %s", strings.Join(none.missing, ", "))
	}
	return best, fmt.Errorf("the header lacks the column %s; restore it from the original file", strings.Join(best.missing, ", "))
}

func splitHeader(line string, separator rune, schema Schema) header {
	h := header{separator: separator, cells: Split(line, separator)}
	for _, cell := range h.cells {
		words := strings.FieldsFunc(strings.ToLower(cell),
			func(r rune) bool { return strings.ContainsRune(" \u00a0-_#()[]", r) })
		h.keys = append(h.keys, strings.Join(words, "_"))
	}
	for _, names := range schema.Required {
		if !slices.ContainsFunc(names, func(name string) bool { return slices.Contains(h.keys, name) }) {
			h.missing = append(h.missing, strings.Join(names, " or "))
		}
	}
	return h
}

// Row splits one line of a file without a header at the separator that gives n cells, and returns
// the reader for its numbers. If no separator does, it returns no cells.
func Row(line string, n int) ([]string, Numbers) {
	for _, separator := range separators {
		if cells := TrimEmpty(Split(line, separator)); len(cells) == n {
			return cells, numbersOf(cells, separator)
		}
	}
	return nil, Numbers{}
}

// Split returns the trimmed cells of one line, or nothing if it is not CSV.
func Split(line string, separator rune) []string {
	cells, err := newCSV(strings.NewReader(line), separator).Read()
	if err != nil {
		return nil
	}
	return trimCells(cells)
}

// checkHeader refuses a column that appears twice, and data among the lines above the header,
// which is what sorting a whole sheet leaves.
func checkHeader(h header, above string, schema Schema) (header, error) {
	for i, key := range h.keys {
		if _, read := schema.IsNumeric[key]; read && slices.Index(h.keys, key) < i {
			return h, fmt.Errorf("the column %s appears twice; delete or rename one", key)
		}
	}
	for line := range strings.Lines(above) {
		numbers := slices.DeleteFunc(h.cellsIn(line, schema),
			func(c string) bool { return !plainNumber.MatchString(c) })
		if len(numbers) >= 2 {
			return h, errors.New("there are rows of data above this header; move the header to the top")
		}
	}
	return h, nil
}

// cellsIn returns the cells of text's lines that lie in numeric columns.
func (h header) cellsIn(text string, schema Schema) (picked []string) {
	for line := range strings.Lines(text) {
		for i, cell := range Split(line, h.separator) {
			if i < len(h.keys) && schema.IsNumeric[h.keys[i]] {
				picked = append(picked, cell)
			}
		}
	}
	return picked
}
