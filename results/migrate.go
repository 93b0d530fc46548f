package results

import (
	"bufio"
	"cmp"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
)

// firstWidths counts each file's columns in format version 1. A shorter header is not flipwatt's.
var firstWidths = map[string]int{TrialsFile: 55, SamplesFile: 11, MetricsFile: 9}

// olderHeader returns the first line of head if an earlier release wrote it as this table's header,
// or else "". Columns are only ever added at the end.
func (t *table) olderHeader(head string) string {
	line, _, whole := strings.Cut(head, "\n")
	if whole && strings.HasPrefix(t.header, line+",") && width(line) >= firstWidths[filepath.Base(t.path)] {
		return line + "\n"
	}
	return ""
}

func width(header string) int { return strings.Count(header, ",") + 1 }

// migrate brings the directory up to FormatVersion. Each file is replaced whole and is judged by its
// own header, so a migration that was cut short loses nothing and goes on at the next resume.
func (w *Writer) migrate() error {
	for _, t := range w.tables() {
		if t.oldHeader == "" {
			continue
		}
		if err := w.replace(filepath.Base(t.path), t.writeWidened); err != nil {
			return err
		}
		t.oldHeader = ""
	}
	if w.Manifest.FormatVersion == FormatVersion {
		return nil
	}
	w.Manifest.FormatVersion = FormatVersion
	return w.replace(ManifestFile, w.writeManifest)
}

// writeWidened copies the file with an empty cell for each new column. A row is one line, so the old
// cells need not be read and keep their text.
func (t *table) writeWidened(out io.Writer) error {
	f, err := os.Open(t.path)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // only read
	emptyCells := strings.Repeat(",", width(t.header)-width(t.oldHeader))
	lines := bufio.NewScanner(f)
	lines.Buffer(nil, math.MaxInt)
	for err == nil && lines.Scan() {
		line := lines.Text() + emptyCells + "\n"
		if lines.Text()+"\n" == t.oldHeader {
			line = t.header
		}
		_, err = io.WriteString(out, line)
	}
	return cmp.Or(err, lines.Err())
}
