package report

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

func TestNotebookReproducesTheAnalysis(t *testing.T) {
	python := cmp.Or(os.Getenv("PYTHON"), "python3")
	const probe = "import importlib.util as u; assert all(map(u.find_spec, " +
		"'nbclient ipykernel pandas scipy matplotlib'.split()))"
	if exec.Command(python, "-c", probe).Run() != nil {
		skipOutsideCI(t, python+" lacks nbclient, ipykernel, pandas, scipy or matplotlib; "+
			"PYTHON names another interpreter")
	}
	project := filepath.Join(t.TempDir(), "before")
	runs := filepath.Join(project, `it's "Δ" {runs}\n`)
	troubled := fixture{patterns: []string{"zeros", "random", "NA", awkward}, sizes: []int64{1 << 20, 1 << 30},
		edit: func(t *results.Trial) {
			t.PowerLimitW = results.Some(700 - 10*float64(t.Round%2))
			switch t.Trial {
			case 1:
				t.Flags = results.Flags{results.FlagThrottled, results.FlagAbandoned}
			case 6:
				if strings.HasPrefix(t.GPUUUID, "GPU-00000004") {
					t.Mismatches = results.Some[int64](3)
				}
			case 11:
				t.EnergyJ = results.Float{}
			case 17:
				t.Flags, t.Reps = results.Flags{results.FlagThrottled}, 1300
			}
		}}
	troubled.write(t, filepath.Join(runs, "copy"))
	for _, troubled.card = range []int{0, 1, 4} {
		troubled.write(t, filepath.Join(runs, fmt.Sprint(troubled.card)))
	}
	fixture{card: 2, rounds: 1, edit: func(t *results.Trial) {
		t.Workload, t.Bytes = "command",
			results.Int{}
	}}.write(t, filepath.Join(runs, "measured"))
	resaved := strings.NewReplacer(",", ";", ".", ",", "true", "TRUE", "\n",
		"\r\n").Replace(read(t, runs, "measured", results.TrialsFile))
	must(t, os.WriteFile(filepath.Join(runs, "measured", results.TrialsFile), []byte("\ufeff"+resaved), 0o666))

	// Further runs of card 0: three in a row, of which one is shorter, and one under another label.
	for i := range 4 {
		troubled.card, troubled.rounds, troubled.repeat = 0, 4-i/2, i+1
		troubled.edit = func(t *results.Trial) {
			if i == 3 {
				t.Label, t.Protocol, t.DurationS = "other", results.ProtocolInterleaved, results.Some(0.3)
			}
		}
		troubled.write(t, filepath.Join(runs, fmt.Sprint("again", i)))
	}
	for i, hash := range []string{"aaaaaaaa11", "bbbbbbbb22"} {
		fixture{card: 3, repeat: i, patterns: []string{"zeros", "file:w"}, sizes: []int64{1 << 25},
			edit: func(t *results.Trial) {
				t.Protocol = results.ProtocolSteady
				t.StartS = results.Some(float64(2*t.Round + (t.Order+t.Round)%2))
				t.EndS, t.PowerW.Value = t.StartS, t.PowerW.Value+t.StartS.Value
				t.DataSHA256 = when(t.Pattern == "file:w", hash)
			}}.write(t, filepath.Join(runs, hash))
	}

	for card := range 2 {
		fixture{card: 5 + card, patterns: []string{"normal:bf16", "normal:bf16+quant:int4"}, sizes: []int64{1 << 26},
			edit: twoSizes}.write(t, filepath.Join(runs, fmt.Sprint("sizes", card)))
	}

	s := analyze(t, runs)
	_, err := Write(s, Outputs{Notebook: filepath.Join(project, "paper", "results.ipynb")})
	must(t, err)
	moved := filepath.Join(filepath.Dir(project), "after")
	must(t, os.Rename(project, moved))
	var stderr strings.Builder
	run := exec.Command(python, "testdata/execute.py", filepath.Join(moved, "paper", "results.ipynb"))
	run.Stderr = &stderr
	figures, err := run.Output()
	if want := fmt.Sprint(len(overview(s))); err != nil || strings.TrimSpace(string(figures)) != want {
		t.Fatalf("the notebook drew %s figures, want %s: %v\n%s", figures, want, err, &stderr)
	}

	table := readCSV(t, moved, "paper", "table.csv")
	if len(table) != len(s.Rows()) {
		t.Errorf("the notebook has %d rows, analyze %d", len(table), len(s.Rows()))
	}
	number := func(cell string) float64 {
		v, err := strconv.ParseFloat(cmp.Or(cell, "NaN"), 64)
		must(t, err)
		return v
	}
	for _, want := range s.Rows() {
		i := slices.IndexFunc(table, func(row map[string]string) bool {
			return row["gpu_uuid"] == want.GPUUUID && row["pattern"] == want.Pattern && row["label"] == want.Label &&
				number(row["bytes"]) == float64(want.Bytes.Value)
		})
		if i < 0 || table[i]["simulated"] != "True" {
			t.Fatalf("the notebook has no simulated row for %s, %s", want.Setup, want.Pattern)
		}
		columns := map[string]results.Float{"power_w": want.PowerW, "energy_j": want.EnergyJ,
			"pj_per_bit": want.PJPerBit,
			"diff_pct":   want.DiffPct, "ci_low_pct": want.CILowPct, "ci_high_pct": want.CIHighPct}
		if want.Lead.PerElement {
			columns["diff_per_element_pct"], columns["diff_per_element_high_pct"] = want.Lead.Pct, want.Lead.HighPct
		}
		if want.DiffPct.Known {
			columns["n"] = results.Some(float64(want.N))
		}
		for name, value := range columns {
			if got := results.Some(number(table[i][name])); got.Known != value.Known ||
				math.Abs(got.Value-value.Value) > 1e-6 {
				t.Errorf("%s, %s: the notebook's %s is %v, analyze's %v", want.Setup, want.Pattern, name, got, value)
			}
		}
	}
}

func TestAnAtlasNotebookHasItsCosts(t *testing.T) {
	nb, err := notebook(analyze(t, "../../docs/data/h100/atlas-1"), "n.ipynb")
	must(t, err)
	wantText(t, string(nb.data), []string{"## Costs", ",read-l2,zeros,bit,"}, nil)
}
