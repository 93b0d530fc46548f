package report

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// A kind is what an output is, for telling an earlier one from a user's own file by its contents.
type kind func(data []byte) bool

// isEarlierPage goes by the title, which every release writes alike.
func isEarlierPage(data []byte) bool {
	return bytes.HasPrefix(data, []byte("<!DOCTYPE html>")) && bytes.Contains(data, []byte("\n<title>flipwatt report"))
}

var (
	figureName = regexp.MustCompile(`^(differences(-per-element)?|[pm]j-per-(bit|element|token)|levels|cards|atlas(-fits)?|` +
		`trace|dispatch-histogram|sweep-[a-z-]+)(-\d+)?\.\w+$`)
	// figureKinds know each format by how flipwatt writes it. An editor that saves a figure writes it otherwise.
	figureKinds = map[string]kind{
		".svg": regexp.MustCompile(`^<svg width="[\d.]+pt" (?s:.*)<text textLength=`).Match,
		".pdf": regexp.MustCompile(`^%PDF-(?s:.*)/MediaBox \[0 0 [\d.]+ (?s:.*)/BaseFont /utf8`).Match,
		".csv": regexp.MustCompile(`^((curve,x,)?gpu_uuid,gpu_name,simulated,|simulated,(series|test),)`).Match,
	}
)

// holds reports whether the file at path is of the kind. It reads no more than any output needs to be known.
func (k kind) holds(path string) bool {
	const enough = 16 << 20
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close() //nolint:errcheck // only read
	data, err := io.ReadAll(io.LimitReader(f, enough))
	return err == nil && k(data)
}

// earlierFigures lists the files in dir that an earlier report drew. A CSV file counts only beside its figure,
// since analyze writes the same columns.
func earlierFigures(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // A directory that is not there yet has none.
	for _, entry := range entries {
		ext := filepath.Ext(entry.Name())
		stem := filepath.Join(dir, strings.TrimSuffix(entry.Name(), ext))
		is := func(ext string) bool { return figureKinds[ext] != nil && figureKinds[ext].holds(stem+ext) }
		if entry.Type().IsRegular() && figureName.MatchString(entry.Name()) && is(ext) && (is(".svg") || is(".pdf")) {
			paths = append(paths, stem+ext)
		}
	}
	return paths
}
