package results

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/results/internal/sheet"
)

// findDepth is how far below a given directory Find looks: runs/CAMPAIGN/SHARD/CARD.
const findDepth = 3

// A Run is a run directory, or a CSV file of trials given alone.
type Run struct {
	Dir string
	// TrialsPath is empty if the directory has no trials, as after `flipwatt perf`.
	TrialsPath string
	// Manifest is nil if there is none.
	Manifest *Manifest
	// Warnings tells the user what reading this run leaves out, such as a torn last row.
	Warnings []string
	// Failures tells of each session that failed, other than the one that Manifest.Error speaks of.
	Failures []string
}

// Find returns the runs at and below paths, in order, each once however it is named or linked.
// A path without any run is a BadInput error.
func Find(paths ...string) ([]Run, error) {
	var runs []Run
	var seen []os.FileInfo
	for _, path := range paths {
		found, err := findAt(path)
		if err != nil {
			return nil, err
		}
		for _, run := range found {
			info, err := os.Stat(cmp.Or(run.TrialsPath, run.Dir))
			if err != nil {
				return nil, BadInput.Errorf("%w", err)
			}
			if !slices.ContainsFunc(seen, func(s os.FileInfo) bool { return os.SameFile(s, info) }) {
				seen, runs = append(seen, info), append(runs, run)
			}
		}
	}
	return runs, nil
}

func findAt(path string) ([]Run, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, BadInput.Errorf("%s does not exist; give a run directory or a %s", path, TrialsFile)
	case err != nil:
		return nil, BadInput.Errorf("%w", err)
	case info.IsDir():
		runs, err := findBelow(filepath.Clean(path), findDepth)
		if err == nil && len(runs) == 0 {
			err = BadInput.Errorf("%s holds no run: no %s or %s in it or its subdirectories", path, ManifestFile,
				TrialsFile)
		}
		return runs, err
	case filepath.Base(path) == TrialsFile || filepath.Base(path) == ManifestFile:
		return findBelow(filepath.Dir(path), 0)
	default:
		return []Run{{Dir: filepath.Dir(path), TrialsPath: path}}, nil
	}
}

func findBelow(dir string, depth int) ([]Run, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, BadInput.Errorf("%w", err)
	}
	run := Run{Dir: dir}
	var runs []Run
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case strings.EqualFold(entry.Name(), TrialsFile):
			run.TrialsPath = path
		case entry.Name() == ManifestFile:
			m, err := ReadManifest(dir)
			if err != nil {
				return nil, err
			}
			run.Manifest, run.Failures = &m, m.earlierFailures(dir)
		case depth > 0 && !strings.HasPrefix(entry.Name(), ".") && isDir(path):
			below, err := findBelow(path, depth-1)
			if err != nil {
				return nil, err
			}
			runs = append(runs, below...)
		}
	}
	if run.TrialsPath == "" && run.Manifest == nil {
		return runs, nil
	}
	for _, name := range growingFiles {
		if path := filepath.Join(dir, name); endsTorn(path) {
			run.Warnings = append(run.Warnings, path+" ends in a half-written row, which is left out")
		}
	}
	return append([]Run{run}, runs...), nil
}

// isDir follows symbolic links.
func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// ReadManifest reads the manifest of a run directory. Errors are BadInput; if there is no manifest,
// the error is also fs.ErrNotExist.
func ReadManifest(dir string) (Manifest, error) {
	return readManifest(OpenInput, filepath.Join(dir, ManifestFile), dir)
}

func readManifest(open opener, name, dir string) (Manifest, error) {
	f, err := open(name)
	if err != nil {
		return Manifest{}, BadInput.Errorf("%s is not a run directory: %w", dir, err)
	}
	defer f.Close() //nolint:errcheck // only read
	return parseManifest(f, filepath.Join(dir, ManifestFile))
}

const manifestRemedy = "restore the file, or move it away to read the CSV files without it"

func parseManifest(r io.Reader, name string) (Manifest, error) {
	data, err := readAtMost(sheet.Text(r), name, maxWholeBytes, manifestRemedy)
	if err != nil {
		return Manifest{}, err
	}
	var m Manifest
	err = json.Unmarshal(data, &m)
	var syntax *json.SyntaxError
	switch {
	case m.FormatVersion > FormatVersion: // before err: a newer format may have other types
		return Manifest{}, BadInput.Errorf("%s has format_version %d, and this flipwatt knows only up to %d; "+
			"use a newer flipwatt",
			name, m.FormatVersion, FormatVersion)
	case errors.As(err, &syntax):
		name = fmt.Sprintf("%s:%d", name, 1+strings.Count(string(data[:syntax.Offset]), "\n"))
	case err == nil && m.FormatVersion < 1:
		err = errors.New("no format_version, so flipwatt did not write it")
	}
	if err != nil {
		return Manifest{}, BadInput.Errorf("%s: %w; %s", name, err, manifestRemedy)
	}
	return m, nil
}

// growingFiles are those that a run appends to.
var growingFiles = []string{TrialsFile, SamplesFile, MetricsFile, MarksFile}

// inUnfinishedRun reports whether path is a file that a run may still add rows to.
func inUnfinishedRun(path string) bool {
	if !slices.Contains(growingFiles, filepath.Base(path)) {
		return false
	}
	m, err := ReadManifest(filepath.Dir(path))
	return err == nil && m.Status != StatusComplete
}
