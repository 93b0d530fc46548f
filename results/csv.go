package results

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"github.com/gocarina/gocsv"
)

// WriteCSV writes a header and rows, which is a slice of structs with csv tags or a [][]string
// that starts with its own header. Text that a spreadsheet would run as a formula gets a leading
// apostrophe, which this package's readers take off again.
func WriteCSV(w io.Writer, rows any) error {
	out := textWriter{Writer: csv.NewWriter(w)}
	cells, ok := rows.([][]string)
	if !ok {
		return gocsv.MarshalCSV(rows, out)
	}
	for _, row := range cells {
		if err := out.Write(row); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// writeRows writes a slice of structs for a run directory.
func writeRows(w io.Writer, rows any, withHeader bool) error {
	out := textWriter{Writer: csv.NewWriter(w), oneLine: true}
	if withHeader {
		return gocsv.MarshalCSV(rows, out)
	}
	return gocsv.MarshalCSVWithoutHeaders(rows, out)
}

// textWriter is a CSV writer whose text cells stay text in a spreadsheet.
type textWriter struct {
	*csv.Writer
	oneLine bool // so that the last line break of a file always ends a row
}

var lineBreaks = strings.NewReplacer("\r", " ", "\n", " ")

func (w textWriter) Write(row []string) error {
	safe := make([]string, len(row))
	for i, cell := range row {
		if w.oneLine {
			cell = lineBreaks.Replace(cell)
		}
		if isFormula(cell) {
			cell = "'" + cell
		}
		safe[i] = cell
	}
	return w.Writer.Write(safe)
}

func isFormula(cell string) bool {
	if cell == "" || !strings.ContainsRune("=+-@\t\r", rune(cell[0])) {
		return false
	}
	_, err := strconv.ParseFloat(cell, 64)
	return err != nil
}
