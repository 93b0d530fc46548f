package engine

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/results"
	"github.com/flipwatt/flipwatt/results/foreign"
)

// The sample data is format version 1 as a release wrote it. It is never edited to make these tests pass.
const sampleData = "../../../docs/data"

func TestVersion1OpensWhole(t *testing.T) {
	for _, c := range []struct {
		dir, pattern string
		trials       int
		diffPct      float64
	}{
		{"h100/default", "random", 36, 37.66}, {"h200/default", "random", 36, 43.99}, {"h100/kernel", "ones", 18, 2.53},
		{"h100/density", "density:0.5", 40, 37.34}, {"h100/toggle", "toggle:1:4", 36, 4.80}, {"h100/block-period", "block:8", 40, 16.95},
		{"h100/cache", "random", 56, 36.93}, {"h100/matmul", "normal", 16, 94.82},
		{"h100/dtypes", "normal:bf16", 68, 27.77}, {"h100/temperature", "random", 24, 37.52},
	} {
		dir := filepath.Join(sampleData, c.dir)
		s, err := analysis.Analyze([]string{dir}, analysis.Options{})
		if err != nil {
			t.Fatal(err)
		}
		trials, diffPct := 0, math.NaN()
		for _, row := range s.Rows() {
			if trials += row.Trials; row.Pattern == c.pattern {
				diffPct = row.DiffPct.Float64()
			}
		}
		if trials != c.trials || !(math.Abs(diffPct-c.diffPct) < 0.006) {
			t.Errorf("%s: %d trials, %s %+.3f%%", c.dir, trials, c.pattern, diffPct)
		}
		if _, err := analysis.IntegrateLog(filepath.Join(dir, results.SamplesFile), filepath.Join(dir, results.TrialsFile), foreign.LogOptions{}); err != nil {
			t.Error(err)
		}
		var stored, kept any
		text, _ := os.ReadFile(filepath.Join(dir, results.ManifestFile))
		again, _ := json.Marshal(s.Runs[0].Manifest)
		if json.Unmarshal(text, &stored) != nil || json.Unmarshal(again, &kept) != nil || !reflect.DeepEqual(stored, kept) {
			t.Errorf("%s: the manifest is read as %s", c.dir, again)
		}
	}
	if metrics, err := results.ReadMetrics(filepath.Join(sampleData, "h100/default", results.MetricsFile)); err != nil || len(metrics) != 31 {
		t.Errorf("%d metrics, %v", len(metrics), err)
	}
}

// Resuming finds nothing left to do, and so never asks for the card.
func TestVersion1Resumes(t *testing.T) {
	for _, name := range []string{"default", "density", "toggle", "block-period", "cache", "dtypes", "temperature"} {
		dir, file := t.TempDir(), filepath.Join(t.TempDir(), "stored.json")
		if err := os.CopyFS(dir, os.DirFS(filepath.Join(sampleData, "h100", name))); err != nil {
			t.Fatal(err)
		}
		m, _ := results.ReadManifest(dir)
		if err := os.WriteFile(file, m.Campaign, 0o666); err != nil {
			t.Fatal(err)
		}
		commands := []string{file}
		if name == "default" || name == "temperature" || name == "dtypes" { // made by name, without flags
			commands = append(commands, name)
		}
		for _, source := range commands {
			c, err := campaign.Load(source, nil)
			if err != nil {
				t.Fatal(err)
			}
			p, _ := plan.New(c, "")
			var phase string
			err = Run(t.Context(), p, nil, Options{Dir: dir, Observe: func(p Progress) { phase = p.Phase }})
			if err != nil || phase != "already complete" {
				t.Errorf("%s as %s: %s, %v", name, source, phase, err)
			}
		}
	}
}
