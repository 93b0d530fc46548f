package results

import (
	"errors"
	"io"
	"os"
	"slices"

	"github.com/flipwatt/flipwatt/results/internal/sheet"
)

// A Window is one row of a windows file: a span on the clock of samples.csv.
type Window struct {
	StartS, EndS float64
	// Cells holds the whole row as text, one cell per column, with decimal points in its numbers.
	Cells []string
}

// ReadWindows reads a CSV file that has the columns start_s and end_s, and any others, as strictly
// as ScanTrials does. People type these files, so the last line needs no line break.
func ReadWindows(path string) (header []string, windows []Window, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, nil, BadInput.Errorf("%w", err)
	}
	defer f.Close() //nolint:errcheck // only read
	return readWindows(f, path)
}

func readWindows(r io.Reader, name string) (header []string, windows []Window, err error) {
	var w Window
	fields := []field{{name: "start_s", target: &w.StartS}, {name: "end_s", target: &w.EndS}}
	s, err := sheet.Open(r, name, schemaOf(fields, each("start_s", "end_s")))
	if err != nil {
		return nil, nil, BadInput.Errorf("%w", err)
	}
	fields = locate(fields, s)
	for {
		cells, err := s.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, nil, BadInput.Errorf("%w", err)
		}
		for _, f := range fields {
			if err := f.set(cells[f.column], &s.Numbers); err != nil {
				return nil, nil, badCell(s, f.name, cells[f.column], err)
			}
		}
		if w.EndS < w.StartS {
			return nil, nil, BadInput.Errorf("%w", s.Errorf("end_s %v is before start_s %v", w.EndS, w.StartS))
		}
		w.Cells = make([]string, len(cells))
		for i, cell := range cells {
			w.Cells[i] = unescape(s.Pointed(cell))
		}
		windows = append(windows, w)
	}
	header = append(header, s.Header...)
	for _, f := range fields {
		header[f.column] = f.name
	}
	return trimColumns(header, windows), windows, nil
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
