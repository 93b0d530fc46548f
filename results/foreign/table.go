package foreign

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/results/internal/sheet"
)

// A head is the start of a log: where its table begins, and the first rows, from which its columns are told.
type head struct {
	sheet.Head
	rows  [][]string
	lines []string // of those rows
	named bool     // the columns have a header
}

var (
	// aReading starts as a number or a date does, or is nvidia-smi's word for a missing one.
	aReading = regexp.MustCompile(`^(?:[-+]?[.,]?\d|\[)`)
	aNumber  = regexp.MustCompile(`^[-+]?[.,]?\d`)
	// dcgmiHeader has what a wrapper such as ts puts before each line, and the fields.
	dcgmiHeader = regexp.MustCompile(`^([^#]*)# ?Entity\s(.*)`)
)

func countReadings(cells []string) (n int) {
	for _, cell := range cells {
		if aReading.MatchString(cell) {
			n++
		}
	}
	return n
}

// openTable finds the table in a log.
func openTable(r io.Reader, name string) (table *sheet.Reader, h head, err error) {
	const looked = 500
	table, err = sheet.Open(r, name, func(lines []string) (_ sheet.Head, err error) {
		if lines = lines[:min(len(lines), looked)]; !h.findDCGMI(lines) {
			err = h.find(lines)
		}
		for _, line := range lines[h.Lines:] {
			if cells := sheet.Split(line, h.Separator); len(cells) >= len(h.Names) && countReadings(cells) > 0 && !h.Skip(cells) {
				h.rows, h.lines = append(h.rows, cells), append(h.lines, line)
			}
		}
		if err == nil && len(h.rows) == 0 {
			err = errNoRows
		}
		return h.Head, err
	})
	return table, h, err
}

var errNoRows = errors.New("no row has a reading; expected a log such as that of " +
	"nvidia-smi --query-gpu=timestamp,index,power.draw --format=csv -lms 100")

// findDCGMI knows the output of dcgmi dmon, which writes a card's name as two words and repeats its header.
func (h *head) findDCGMI(lines []string) bool {
	h.Lines = 1 + slices.IndexFunc(lines, dcgmiHeader.MatchString)
	if h.Lines == 0 {
		return false
	}
	m := dcgmiHeader.FindStringSubmatch(lines[h.Lines-1])
	at, fields := len(strings.Fields(m[1])), strings.Fields(m[2])
	h.Names = slices.Concat(slices.Repeat([]string{"time [s]"}, at), []string{"type", "Entity"}, fields)
	h.Separator, h.named = ' ', true
	h.Skip = func(cells []string) bool {
		if len(cells) <= at || cells[at] == "GPU" {
			return false
		}
		// The rest are the line of units, and the parts of a card that is split.
		return strings.EqualFold(cells[at], "ID") || strings.HasPrefix(cells[at], "GPU-") ||
			strings.HasPrefix(cells[at], "#") && slices.Equal(cells[max(0, len(cells)-len(fields)):], fields)
	}
	return true
}

// find takes the table's shape from its rows, and then looks above them for a header of that shape.
func (h *head) find(lines []string) error {
	var headers [][]string
	h.Skip = func(cells []string) bool {
		return slices.ContainsFunc(headers, func(header []string) bool { return slices.Equal(header, sheet.TrimEmpty(cells)) })
	}
	split, typical := h.findSeparator(lines)
	if !strings.ContainsAny(strings.Join(typical, ""), "0123456789") {
		return errNoRows
	}
	first, filled := slices.IndexFunc(typical, aReading.MatchString), len(sheet.TrimEmpty(typical))
	isRow := func(cells []string) bool { return len(cells) >= filled && aReading.MatchString(cells[first]) }
	var names []string
	rowsAbove := 0
	for i, cells := range split {
		switch line := uncommented(sheet.TrimEmpty(cells)); {
		case len(line) == 0:
		case names != nil && (isRow(cells) || len(cells) >= filled && countReadings(cells) > 0): // it may be a bad row
			h.Names, h.named = names, true
			if rowsAbove > 1 { // one may be a title
				return errors.New("there are rows of data above this header; move the header to the top")
			}
			return nil
		case isRow(cells):
			rowsAbove++
		case names != nil && addUnits(names, uncommented(cells)):
			headers, h.Lines = append(headers, sheet.TrimEmpty(cells)), i+1
		case len(line) < filled || len(line) > len(typical):
		default:
			names, headers, h.Lines = slices.Clone(line), [][]string{sheet.TrimEmpty(cells)}, i+1
		}
	}
	headers, h.Lines = nil, slices.IndexFunc(split, isRow)
	for i := range filled {
		h.Names = append(h.Names, fmt.Sprint("column ", i+1))
	}
	return nil
}

// findSeparator returns the lines' cells, and the fullest row of the usual width. Commas come late because they may be
// decimal marks, and spaces last because time stamps have them.
func (h *head) findSeparator(lines []string) (split [][]string, typical []string) {
	const separators = ";\t|, "
	splits, rows := map[rune][][]string{}, map[rune][][]string{}
	most := 0
	for least := 2; least > 0 && most == 0; least-- { // a log without times may have only one column
		for _, separator := range separators {
			splits[separator] = nil
			for _, line := range lines {
				cells := sheet.Split(line, separator)
				if splits[separator] = append(splits[separator], cells); countReadings(cells) >= least {
					rows[separator] = append(rows[separator], cells)
				}
			}
			most = max(most, len(rows[separator]))
		}
	}
	h.Separator = rune(separators[strings.IndexFunc(separators, func(s rune) bool { return 2*len(rows[s]) >= most })])
	widths := map[int]int{}
	for _, cells := range rows[h.Separator] {
		widths[len(cells)]++
	}
	for _, cells := range slices.Backward(rows[h.Separator]) {
		if more := widths[len(cells)] - widths[len(typical)]; more > 0 ||
			more == 0 && len(sheet.TrimEmpty(cells)) > len(sheet.TrimEmpty(typical)) {
			typical = cells
		}
	}
	return splits[h.Separator], typical
}

// uncommented takes off the # that starts the header of nvidia-smi dmon, among others.
func uncommented(cells []string) []string {
	if len(cells) > 0 && cells[0] == "#" && !slices.Contains(cells[1:], "#") {
		return cells[1:]
	}
	return cells
}

// addUnits joins a second line of the header to the names, if it gives units or says that there are none.
func addUnits(names, line []string) bool {
	if len(line) < len(names) || slices.ContainsFunc(line, func(cell string) bool { return len(cell) > len("#YYYYMMDD") }) {
		return false
	}
	found := nameKey(strings.Join(line, "")) == ""
	for i, name := range names {
		if unit := nameKey(line[i]); timeQuantity.units[unit]+powerQuantity.units[unit]+energyQuantity.units[unit] > 0 {
			if found = true; !strings.HasSuffix(nameKey(name), "_"+unit) {
				names[i] += " [" + strings.Trim(line[i], "[]()") + "]"
			}
		}
	}
	return found
}
