package report

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/results"
)

type file struct {
	path string
	data []byte
}

var runFiles = []string{results.TrialsFile, results.SamplesFile, results.MetricsFile, results.PerfLogFile, results.ManifestFile, dispatchFile}

// save writes the files once it has found that none of them would destroy results.
func save(files []file, runs []results.Run) ([]string, error) {
	inputs := inputFiles(runs)
	paths := make([]string, len(files))
	taken := map[string]bool{}
	for i, f := range files {
		if err := checkTarget(f.path, inputs); err != nil {
			return nil, err
		}
		if taken[resolve(f.path)] {
			return nil, results.BadInput.Errorf("two outputs would go to %s: give each its own name", f.path)
		}
		paths[i], taken[resolve(f.path)] = f.path, true
	}
	for _, f := range files {
		err := os.MkdirAll(filepath.Dir(f.path), 0o777)
		if err == nil {
			err = os.WriteFile(f.path, f.data, 0o666)
		}
		if err != nil {
			return nil, results.BadInput.Errorf("cannot write %s: %w; choose another path", f.path, err)
		}
	}
	return paths, nil
}

func inputFiles(runs []results.Run) []os.FileInfo {
	var inputs []os.FileInfo
	for _, run := range runs {
		paths := []string{run.TrialsPath}
		for _, name := range runFiles {
			paths = append(paths, runFile(run, name))
		}
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				inputs = append(inputs, info)
			}
		}
	}
	return inputs
}

// checkTarget refuses the inputs under any name, and the names that the files of every run have.
func checkTarget(path string, inputs []os.FileInfo) error {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return results.BadInput.Errorf("%s is a directory: name a file to write", path)
	}
	isInput := err == nil && slices.ContainsFunc(inputs, func(in os.FileInfo) bool { return os.SameFile(in, info) })
	if isInput || slices.Contains(runFiles, strings.ToLower(filepath.Base(resolve(path)))) {
		return results.BadInput.Errorf("%s is a run's own file, which a report never replaces: choose another name", path)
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
