package report

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"
)

// A probe is what testdata/probe.html finds in a page.
type probe struct {
	Problems, Patterns []string
	Figures            int
}

func inChromium(t *testing.T, page string) (found probe) {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		skipOutsideCI(t, "chromium is not on PATH")
	}
	files := map[string]string{"/": "testdata/probe.html", "/report.html": page}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, files[r.URL.Path])
	}))
	defer server.Close()
	args := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(), "--dump-dom"}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium does not start as root without it
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, chromium, append(args, server.URL)...).Output()
	must(t, err)
	printed := regexp.MustCompile(`&lt;&lt;(\S+)&gt;&gt;`).FindSubmatch(dom)
	if printed == nil {
		t.Fatalf("the probe printed nothing: %s", dom)
	}
	text, err := url.PathUnescape(string(printed[1]))
	must(t, err)
	must(t, json.Unmarshal([]byte(text), &found))
	return found
}

func TestPageIsReadableInChromium(t *testing.T) {
	for _, patterns := range [][]string{{"zeros", "ones", "random"}, sixtyPatterns()} {
		t.Run(fmt.Sprint(len(patterns), " patterns"), func(t *testing.T) {
			root := t.TempDir()
			f := fixture{patterns: patterns}
			if len(patterns) == 3 {
				f.sizes, f.temps = []int64{4 << 10, 32 << 20, 1 << 30}, []string{"48C", "52C"}
			}
			for f.card = range 2 {
				addPerformance(t, f.write(t, filepath.Join(root, fmt.Sprint(f.card))), "launch", "raw launch", "graph",
					awkward)
			}
			page := filepath.Join(root, "report.html")
			_, err := Write(analyze(t, root), Outputs{Page: page})
			must(t, err)
			found := inChromium(t, page)
			for _, problem := range found.Problems {
				t.Error(problem)
			}
			if want := len(plotNames(pageOf(t, root))); found.Figures != want {
				t.Errorf("the browser shows %d figures, want %d", found.Figures, want)
			}
			for _, pattern := range patterns {
				if !slices.Contains(found.Patterns, pattern) {
					t.Errorf("no table shows %q", pattern)
				}
			}
		})
	}
}
