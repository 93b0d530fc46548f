package results

import (
	"bufio"
	"cmp"
	"io"
	"math"
	"strings"
)

// firstWidths counts each file's columns in format version 1. A shorter header is not flipwatt's.
var firstWidths = map[string]int{TrialsFile: 55, SamplesFile: 11, MetricsFile: 9}

// storedHeader returns the header of an earlier release if the file has one, and else today's.
// Columns are only ever added at the end.
func (t *table) storedHeader() string {
	line, _, whole := strings.Cut(t.head, "\n")
	if whole && strings.HasPrefix(t.header, line+",") && width(line) >= firstWidths[t.name] {
		return line + "\n"
	}
	return t.header
}

func width(header string) int { return strings.Count(header, ",") + 1 }

// takeOver readies the files that Resume found for new rows, and brings the directory up to FormatVersion. Each file is
// replaced whole and is judged by its own header, so a migration that was cut short loses nothing and goes on at the
// next resume.
func (w *Writer) takeOver() error {
	for _, t := range w.tables() {
		if t.storedHeader() == t.header && !t.torn {
			continue
		}
		if err := w.replace(t.name, t.writeMended); err != nil {
			return err
		}
		t.head, t.torn = t.header, false
	}
	if !w.outdated {
		return nil
	}
	w.Manifest.MigratedFrom = cmp.Or(w.Manifest.MigratedFrom, w.Manifest.FormatVersion)
	w.Manifest.FormatVersion, w.outdated = FormatVersion, false
	return w.replace(ManifestFile, w.writeManifest)
}

// writeMended copies the file's whole rows, with an empty cell for each new column. A row is one line, so the old cells
// need not be read and keep their text.
func (t *table) writeMended(out io.Writer) error {
	oldHeader := t.storedHeader()
	emptyCells := strings.Repeat(",", width(t.header)-width(oldHeader))
	return withFile(t.w.dir.Open, t.name, func(f Source) error {
		lines := bufio.NewScanner(io.LimitReader(f, t.size))
		lines.Buffer(nil, math.MaxInt)
		_, err := io.WriteString(out, t.header)
		for err == nil && lines.Scan() {
			if lines.Text()+"\n" != oldHeader {
				_, err = io.WriteString(out, lines.Text()+emptyCells+"\n")
			}
		}
		return cmp.Or(err, lines.Err())
	})
}
