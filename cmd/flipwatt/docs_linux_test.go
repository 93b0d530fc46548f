package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	// A block after <!-- file: NAME --> is saved under that name.
	fencedBlock = regexp.MustCompile("(?s)(?:<!-- file: (\\S+) -->\\s*)?```(\\w*)\n(.*?)```")
	localLink   = regexp.MustCompile(`\]\(([^):#]+)(?:#[^)]*)?\)`)
)

func manualPages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("../../docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

// TestManualCommands runs, page by page and on the simulator, each line of an sh block that starts with flipwatt.
func TestManualCommands(t *testing.T) {
	t.Parallel()
	for path, page := range manualPages(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			docs, err := filepath.Abs("../../docs")
			if err := errors.Join(err, os.Symlink(docs, filepath.Join(dir, "docs"))); err != nil {
				t.Fatal(err)
			}
			for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
				if block[1] != "" {
					if err := os.WriteFile(filepath.Join(dir, block[1]), []byte(block[3]), 0o777); err != nil {
						t.Fatal(err)
					}
				}
				for line := range strings.Lines(strings.ReplaceAll(block[3], "\\\n", "")) {
					if block[2] != "sh" || !strings.HasPrefix(line, "flipwatt ") {
						continue
					}
					cmd := exec.Command("sh", "-c", simulated(line))
					cmd.Dir = dir
					if out, err := cmd.CombinedOutput(); err != nil {
						t.Errorf("%s%v\n%s", line, err, out)
					}
				}
			}
		})
	}
}

func simulated(line string) string {
	root, _ := newRootCommand()
	name := strings.Fields(line)[1]
	if verb, _, err := root.Find([]string{name}); err != nil || verb.Flags().Lookup("device") == nil {
		return line
	}
	return strings.Replace(strings.Replace(line, "--device all", "--device sim0,sim1", 1), " "+name, " "+name+" --device sim", 1)
}

func TestManualLinks(t *testing.T) {
	for path, page := range manualPages(t) {
		for _, link := range localLink.FindAllStringSubmatch(page, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}
