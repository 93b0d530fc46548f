package results

import (
	"io"
	"slices"
)

// A Window is one row of a windows file: a span on the clock of samples.csv.
type Window struct {
	StartS float64 `csv:"start_s"`
	EndS   float64 `csv:"end_s"`
	// Cells holds the whole row as text, one cell per column, with decimal points in its numbers.
	Cells []string
}

// ReadWindows reads a CSV file that has the columns start_s and end_s, and any others, as strictly
// as ScanTrials does. People type these files, so the last line needs no line break.
func ReadWindows(path string) (header []string, windows []Window, err error) {
	err = withFile(OpenInput, path, func(f source) error {
		header, windows, err = readWindows(f, path)
		return err
	})
	return header, windows, err
}

func readWindows(r io.Reader, name string) (header []string, windows []Window, err error) {
	var w Window
	d, err := newDecoder(r, name, &w, each("start_s", "end_s"))
	if err != nil {
		return nil, nil, err
	}
	for cells, err := range d.Rows {
		if err := d.decode(cells, err); err != nil {
			return nil, nil, err
		}
		if w.EndS < w.StartS {
			return nil, nil, BadInput.Errorf("%w", d.Errorf("end_s %v is before start_s %v", w.EndS, w.StartS))
		}
		w.Cells = make([]string, len(cells))
		for i, cell := range cells {
			w.Cells[i] = unescape(d.Pointed(cell))
		}
		windows = append(windows, w)
	}
	for _, f := range d.fields {
		d.Header[f.column] = f.name
	}
	return trimColumns(d.Header, windows), windows, nil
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
