package results

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/results/internal/sheet"
)

// A Window is one row of a windows file: a span on the clock of samples.csv, or of another log.
type Window struct {
	StartS float64 `csv:"start_s"`
	EndS   float64 `csv:"end_s"`
	// Cells holds the whole row as text, one cell per column, with decimal points in its numbers.
	Cells []string
}

// windowColumns has the names of a window's start and those of its end, in order of preference.
var windowColumns = [][]string{{"start_s", "start", "start_time"}, {"end_s", "end", "end_time"}}

// ReadWindows reads a CSV file that has the columns start_s and end_s, and any others, as strictly
// as ScanTrials does. People type these files, so the last line needs no line break.
func ReadWindows(path string) (header []string, windows []Window, err error) {
	return (&Log{Samples: true}).ReadWindows(path)
}

// ReadWindows is the function of that name for this log, whose time stamps the windows may use too.
func (l *Log) ReadWindows(path string) (header []string, windows []Window, err error) {
	err = withFile(OpenInput, path, func(f source) error {
		if header, windows, err = l.readWindows(f, path); err != nil {
			return BadInput.Errorf("%w", err)
		}
		return nil
	})
	return header, windows, err
}

func (l *Log) readWindows(r io.Reader, name string) (header []string, windows []Window, err error) {
	schema := sheet.Schema{Required: windowColumns, IsNumeric: map[string]bool{}}
	for _, column := range slices.Concat(windowColumns...) {
		schema.IsNumeric[column] = true
	}
	table, err := sheet.Open(r, name, schema)
	if err != nil {
		return nil, nil, err
	}
	header = slices.Clone(table.Header)
	var columns [2]int
	for i, names := range windowColumns {
		found := names[slices.IndexFunc(names, func(name string) bool { return table.Column(name) >= 0 })]
		columns[i] = table.Column(found)
		header[columns[i]] = found
	}
	for cells, err := range table.Rows {
		if err != nil {
			return nil, nil, err
		}
		var timesS [2]float64
		for i, column := range columns {
			if timesS[i], err = l.windowTimeS(cells[column], &table.Numbers); err != nil {
				return nil, nil, table.Errorf("%s: %.40q %w", header[column], cells[column], err)
			}
		}
		if start, end := columns[0], columns[1]; timesS[1] < timesS[0] {
			return nil, nil, table.Errorf("%s %s is before %s %s", header[end], cells[end], header[start], cells[start])
		}
		w := Window{timesS[0], timesS[1], make([]string, len(cells))}
		for i, cell := range cells {
			w.Cells[i] = unescape(table.Pointed(cell))
		}
		windows = append(windows, w)
	}
	// A log that starts about one poll after its zero has, in effect, one clock.
	if originS := l.origin.seconds; originS < earliestUnixS && (originS < 0 || originS > 1.5*l.secondRowS) {
		l.Warnings = append(l.Warnings, fmt.Sprintf("the log's time starts at %.9g s, and windows count from that "+
			"first row; if those in %s are on the log's own clock, subtract that from them", originS, name))
	}
	return trimColumns(header, windows), windows, nil
}

// windowTimeS puts seconds, Unix time or a time stamp on the log's clock.
func (l *Log) windowTimeS(cell string, numbers *sheet.Numbers) (float64, error) {
	at, isStamp, err := readStamp(cell)
	if !isStamp {
		if number, unit := sheet.CutUnit(cell); strings.EqualFold(unit, "s") {
			cell = number
		}
		if at.seconds, err = numbers.Float(cell); at.seconds < earliestUnixS || l.origin.seconds < earliestUnixS {
			return at.seconds, err
		}
	}
	switch {
	case err != nil:
		return 0, err
	case l.origin.seconds < earliestUnixS:
		return 0, errors.New("is a time stamp, and the log has none; give seconds instead")
	case at.local != l.origin.local:
		warning := fmt.Sprintf("only some times say which zone they are in, so the others are taken as this "+
			"machine's (%s); if they were written elsewhere, set TZ to that zone", l.origin.zone())
		if !slices.Contains(l.Warnings, warning) {
			l.Warnings = append(l.Warnings, warning)
		}
	}
	return at.since(l.origin), nil
}

// trimColumns takes off the last columns if they have neither name nor content, as spreadsheets leave them.
func trimColumns(header []string, windows []Window) []string {
	width := len(header)
	for header[width-1] == "" && !slices.ContainsFunc(windows, func(w Window) bool { return w.Cells[width-1] != "" }) {
		width--
	}
	for i := range windows {
		windows[i].Cells = windows[i].Cells[:width]
	}
	return header[:width]
}
