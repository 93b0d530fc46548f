package report

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/results"
)

type file struct {
	path string
	data []byte
	// replaces tells what may be in its place already.
	replaces kind
}

var runFiles = []string{results.TrialsFile, results.SamplesFile, results.MetricsFile, results.PerfLogFile,
	results.ManifestFile, results.MarksFile, results.DispatchFile}

// save writes the files once it has found that none of them would destroy results or a user's own work.
// Then it removes those of the earlier files that it did not replace.
func save(files []file, earlier []string) ([]string, error) {
	paths := make([]string, len(files))
	taken := map[string]bool{}
	for i, f := range files {
		if err := checkTarget(f); err != nil {
			return nil, err
		}
		if taken[resolve(f.path)] {
			return nil, results.BadInput.Errorf("two outputs would go to %s: give each its own name", f.path)
		}
		paths[i], taken[resolve(f.path)] = f.path, true
	}
	if err := writeAll(files); err != nil {
		return nil, err
	}
	for _, path := range earlier {
		if !taken[resolve(path)] {
			if err := os.Remove(path); err != nil {
				return nil, results.BadInput.Errorf("%w; delete that figure, which is of other results", err)
			}
		}
	}
	return paths, nil
}

// writeAll writes every file beside its place before it moves any there, so that a full disk changes nothing.
func writeAll(files []file) error {
	failed := func(f file, err error) error {
		return results.BadInput.Errorf("cannot write %s: %w; choose another path", f.path, err)
	}
	commits := make([]func() error, len(files))
	for i, f := range files {
		target := resolve(f.path)
		info, statErr := os.Stat(f.path)
		if statErr == nil && !info.Mode().IsRegular() { // such as /dev/stdout
			commits[i] = func() error { return os.WriteFile(f.path, f.data, 0o666) }
			continue
		}
		pending := filepath.Join(filepath.Dir(target), ".flipwatt-"+rand.Text())
		defer os.Remove(pending) //nolint:errcheck // gone once it is renamed
		err := cmp.Or(os.MkdirAll(filepath.Dir(target), 0o777), writeDurably(pending, f.data))
		if err != nil {
			return failed(f, err)
		}
		if statErr == nil {
			_ = os.Chmod(pending, info.Mode().Perm()) // Some file systems have no modes to keep.
		}
		commits[i] = func() error { return os.Rename(pending, target) }
	}
	for i, commit := range commits {
		if err := commit(); err != nil {
			return failed(files[i], err)
		}
	}
	return nil
}

func writeDurably(path string, data []byte) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return cmp.Or(err, f.Sync(), f.Close())
}

// checkTarget refuses the names that the files of every run have, and any file that no report wrote.
func checkTarget(f file) error {
	path := f.path
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return results.BadInput.Errorf("%s is a directory: name a file to write", path)
	}
	if slices.Contains(runFiles, strings.ToLower(filepath.Base(resolve(path)))) {
		return results.BadInput.Errorf("%s is a run's own file, which a report never replaces: choose another name",
			path)
	}
	if err == nil && info.Mode().IsRegular() && info.Size() > 0 && !f.replaces.holds(path) {
		return results.BadInput.Errorf("%s exists and may hold your own work: choose another name, "+
			"or delete it first", path)
	}
	return nil
}

// resolve makes a path absolute and follows the links in as much of it as exists.
func resolve(path string) string {
	abs, err := filepath.Abs(path)
	if err != nil {
		return path
	}
	if target, err := filepath.EvalSymlinks(abs); err == nil {
		return target
	}
	if parent := filepath.Dir(abs); parent != abs {
		return filepath.Join(resolve(parent), filepath.Base(abs))
	}
	return abs
}

// runFile returns the path of one of a run's files, or "" if the run lacks it. A CSV file given
// alone, under a name of its own, has nothing to do with the files beside it.
func runFile(run results.Run, name string) string {
	path := filepath.Join(run.Dir, name)
	if _, err := os.Stat(path); isLoneFile(run) || os.IsNotExist(err) {
		return ""
	}
	return path
}

func isLoneFile(run results.Run) bool {
	return run.TrialsPath != "" && !strings.EqualFold(filepath.Base(run.TrialsPath), results.TrialsFile)
}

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
