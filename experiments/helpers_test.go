package experiments

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

// load reads settings written as "key=value key=value". The performance suite is off.
func load(t testing.TB, settings string) *Campaign {
	t.Helper()
	values := map[string]string{"perf": "false"}
	for setting := range strings.FieldsSeq(settings) {
		key, value, _ := strings.Cut(setting, "=")
		values[key] = value
	}
	c, err := LoadCampaign("", values)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func run(t *testing.T, device, settings string) (dir string, err error) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "run")
	return dir, Run(t.Context(), load(t, settings), RunOptions{Device: device, Out: dir})
}

func mustRun(t *testing.T, device, settings string) string {
	t.Helper()
	dir, err := run(t, device, settings)
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func trialsOf(t *testing.T, dir string) (trials []results.Trial) {
	t.Helper()
	err := results.ScanTrials(filepath.Join(dir, results.TrialsFile), func(trial results.Trial) error {
		trials = append(trials, trial)
		return nil
	})
	if err != nil || len(trials) == 0 {
		t.Fatalf("%d trials, %v", len(trials), err)
	}
	return trials
}

func analyze(t *testing.T, dirs ...string) *analysis.Summary {
	t.Helper()
	summary, err := analysis.Analyze(dirs, analysis.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

func rowsOf(t *testing.T, dirs ...string) map[string]analysis.Row {
	t.Helper()
	rows := map[string]analysis.Row{}
	for _, row := range analyze(t, dirs...).Rows() {
		rows[row.Pattern] = row
	}
	return rows
}
