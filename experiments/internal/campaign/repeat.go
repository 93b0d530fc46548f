package campaign

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/results"
)

// An Original is a stored run that a campaign repeats.
type Original struct {
	results.Manifest
	// Path is how the user named it.
	Path string
}

// isStoredRun leaves a folder with the name of a built-in campaign to that campaign, as read does.
func isStoredRun(path string) bool {
	info, err := os.Stat(path)
	if _, builtin := lookupBuiltin(path); err != nil || builtin {
		return false
	}
	if info.IsDir() {
		return true
	}
	if filepath.Base(path) != results.ManifestFile || !info.Mode().IsRegular() {
		return false
	}
	// A campaign file may have that name too, but not this key.
	text, _ := readText(path)
	return strings.Contains(text, `"format_version"`)
}

// repeat resolves the campaign of a stored run, or of the shards or cards of one.
func repeat(path string, overrides map[string]string) (*Campaign, error) {
	original, dir, err := readOriginal(path)
	if err != nil {
		return nil, err
	}
	// Its files are looked for where they were, and then where a project that has moved would have them.
	dirs := slices.Concat(original.InputDirs, []string{"", dir, filepath.Dir(dir)})
	s, err := parseStored(original.Campaign, origin{file: filepath.Join(dir, results.ManifestFile), dir: dirs[0]})
	if err != nil {
		return nil, err
	}
	delete(s, "max_time") // that was the limit of one job, and no part of the plan
	hasPatterns := func(v value) bool { _, err := parsePatterns(v); return err == nil }
	for key, found := range map[string]func(value) bool{
		"patterns": hasPatterns, "patterns_b": hasPatterns, "baseline": hasPatterns,
		"kernels": func(v value) bool { _, err := parseKernels(v); return err == nil },
	} {
		v, given := s[key]
		for _, v.dir = range dirs {
			if given && found(v) {
				s[key] = v
				break
			}
		}
	}
	c, err := layer(s, overrides)
	if err == nil {
		c.Original = original
	}
	return c, err
}

func readOriginal(path string) (original *Original, dir string, err error) {
	runs, err := results.Find(path)
	if err != nil {
		return nil, "", results.BadInput.Errorf("%w; give a campaign file, or a run directory to repeat", err)
	}
	for _, run := range runs {
		switch m := run.Manifest; {
		case m == nil || m.Campaign == nil && m.Command == "run":
			return nil, "", results.BadInput.Errorf("%s: has no %s with a campaign, so it cannot be repeated; "+
				"give the campaign file or, to resume a run, repeat its command with the same --out",
				run.Dir, results.ManifestFile)
		case m.Command != "run":
			return nil, "", results.BadInput.Errorf("%s holds the results of 'flipwatt %s', and run repeats only "+
				"campaigns; give that command again", run.Dir, m.Command)
		case original == nil:
			original, dir = &Original{*m, path}, run.Dir
		case !samePlan(original.Campaign, m.Campaign):
			return nil, "", results.BadInput.Errorf("%s holds runs of different campaigns; name one, such as %s",
				path, dir)
		case m.Shard != original.Shard:
			original.Shard = "" // together they are the whole campaign
		}
	}
	return original, dir, nil
}

func samePlan(a, b json.RawMessage) bool {
	var keys [2]map[string]json.RawMessage
	err := cmp.Or(json.Unmarshal(a, &keys[0]), json.Unmarshal(b, &keys[1]))
	delete(keys[0], "max_time")
	delete(keys[1], "max_time")
	return err == nil && maps.EqualFunc(keys[0], keys[1], slices.Equal)
}

func inputDirs(s settings) (dirs []string) {
	for _, key := range []string{"patterns", "kernels", "baseline", "patterns_b"} {
		if dir, err := filepath.Abs(s[key].dir); err == nil && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
