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

// A Schema says which columns a kind of file has, by their lower-case names.
type Schema struct {
	// Required lists what the header must hold; any one name of each entry will do.
	Required [][]string
	// IsNumeric lists the columns that are read, so must not appear twice. Numeric ones show the decimal mark.
	IsNumeric map[string]bool
}

// FindHead takes the first line that holds the required columns under one of the separators.
func (s Schema) FindHead(lines []string) (Head, error) {
	all := s.missing(nil)
	best, fewest := Head{}, all
	for i, line := range lines[:min(len(lines), maxTitleLines)] {
		for _, separator := range separators {
			h := Head{Names: Split(line, separator), Separator: separator, Lines: i + 1, isNumeric: s.IsNumeric}
			for _, name := range h.Names {
				words := strings.FieldsFunc(strings.ToLower(name),
					func(r rune) bool { return strings.ContainsRune(" \u00a0-_#()[]", r) })
				h.keys = append(h.keys, strings.Join(words, "_"))
			}
			if missing := s.missing(h.keys); missing == nil {
				return h, h.check(lines[:i])
			} else if len(missing) < len(fewest) {
				best, fewest = h, missing
			}
		}
	}
	if len(fewest) == len(all) {
		return best, fmt.Errorf("no header row; expected a CSV file with the columns %s", strings.Join(all, ", "))
	}
	return best, fmt.Errorf("the header lacks the column %s; restore it from the original file", strings.Join(fewest, ", "))
}

func (s Schema) missing(keys []string) (missing []string) {
	for _, names := range s.Required {
		if !slices.ContainsFunc(names, func(name string) bool { return slices.Contains(keys, name) }) {
			missing = append(missing, strings.Join(names, " or "))
		}
	}
	return missing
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

// check refuses a column that appears twice, and data among the lines above the header,
// which is what sorting a whole sheet leaves.
func (h Head) check(above []string) error {
	for i, key := range h.keys {
		if _, read := h.isNumeric[key]; read && slices.Index(h.keys, key) < i {
			return fmt.Errorf("the column %s appears twice; delete or rename one", key)
		}
	}
	for _, line := range above {
		if numbers := slices.DeleteFunc(h.cellsIn(line), func(c string) bool { return !plainNumber.MatchString(c) }); len(numbers) >= 2 {
			return errors.New("there are rows of data above this header; move the header to the top")
		}
	}
	return nil
}
