package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

// awkward is a name that means something in HTML, XML, spreadsheets, Python, Markdown and TeX.
const awkward = `=<b id="x">&amp;</b> $\oops$ """ 'Δµ日本😀`

// A fixture describes a made-up run. Its zero value is three patterns for four rounds on one card.
type fixture struct {
	patterns, temps []string
	sizes           []int64
	rounds, card    int
	// repeat numbers the runs of a card, which start a minute apart.
	repeat int
	// edit changes each trial before it is stored.
	edit func(*results.Trial)
}

func orDefault[T any](given []T, fallback ...T) []T {
	if len(given) == 0 {
		return fallback
	}
	return given
}

func sixtyPatterns() []string {
	patterns := []string{"zeros", "ones", "random", awkward,
		"file:/scratch/projects/language-models/checkpoints/step-120000/model-00001-of-00004.safetensors",
		"file:/scratch/projects/language-models/checkpoints/step-240000/model-00001-of-00004.safetensors"}
	for i := range 9 {
		share := float64(i) / 8
		patterns = append(patterns, fmt.Sprint("density:", share), fmt.Sprint("sparse:", share),
			fmt.Sprint("block:", 1<<i),
			fmt.Sprintf("toggle:%g:4", share), fmt.Sprintf("toggle:%g:32", share), fmt.Sprintf("const:0x%08X",
				0x01010101<<i&0xFFFFFFFF))
	}
	return patterns
}

// plantedPct is the made-up effect of a pattern.
func plantedPct(pattern string) float64 {
	name, rest, _ := strings.Cut(pattern, ":")
	var x, distance float64
	_, _ = fmt.Sscanf(rest, "%g:%g", &x, &distance)
	switch name {
	case "zeros", results.ControlPattern:
		return 0
	case "random":
		return 38
	case "ones":
		return 2
	case "density", "toggle":
		return (140 + distance) * x * (1 - x)
	case "sparse":
		return 38 * (1 - x*x)
	case "block":
		return 16 / (1 + math.Abs(math.Log2(x/8)))
	}
	return float64(len(pattern)%23) - 4
}

func (f fixture) write(t testing.TB, dir string) string {
	t.Helper()
	random := rand.New(rand.NewPCG(uint64(1+f.repeat), uint64(f.card)))
	card := results.Card{Name: "Made-up GPU", UUID: fmt.Sprintf("GPU-%08x-0000-0000-0000-000000000000", f.card),
		Driver: "580.1", PowerLimitW: results.Some(700.0)}
	m := results.Manifest{
		FormatVersion: 1, ToolVersion: "1.2.3", RunID: fmt.Sprint("run", f.card, strings.Repeat("+", f.repeat)),
		Command: "run", Simulated: true, Status: results.StatusComplete,
		Campaign: json.RawMessage(`{"window":"1s","rounds":4}`), Seed: 7, Sessions: []results.Session{{Card: card}},
	}
	patterns := orDefault(f.patterns, "zeros", "ones", "random")
	var trials []results.Trial
	var samples []results.Sample
	for i, temp := range orDefault(f.temps, "auto") {
		for _, bytes := range orDefault(f.sizes, 1<<30) {
			for round := range cmp.Or(f.rounds, 4) {
				for order, p := range random.Perm(len(patterns)) {
					startS, tempC := 1.25*float64(len(trials)), float64(48+4*i)
					effect := plantedPct(patterns[p]) * math.Log2(float64(bytes)) / 30 * (1 + 0.01*float64(f.card+i))
					powerW := (370 + 2*float64(i)) * (1 + effect/100) * (1 + 0.001*random.NormFloat64())
					trial := results.Trial{
						RunID: m.RunID, Trial: len(trials), Round: round, Order: order,
						StartS: results.Some(startS + 0.2), EndS: results.Some(startS + 1.2),
						GPUName: card.Name, GPUUUID: card.UUID, Simulated: true, Workload: "copy",
						Pattern: patterns[p], Bytes: results.Some(bytes), Reps: 1400,
						DurationS: results.Some(1.0), PowerW: results.Some(powerW),
						EnergyJ: results.Some(powerW), GBps: results.Some(3006.0),
						PJPerBit: results.Some(powerW / 24), IdlePowerW: results.Some(120.0),
						TempStartC: results.Some(tempC), TempTargetC: results.Some(tempC),
						TempSetting: temp, Baseline: patterns[0], Mismatches: results.Some[int64](0),
					}
					trial.StartUTC = time.Unix(int64(1e9+60*f.repeat)+int64(startS), 0).UTC().Format(time.RFC3339)
					if f.edit != nil {
						f.edit(&trial)
					}
					trials, samples = append(trials, trial), append(samples, madeUpSamples(startS, powerW, tempC)...)
				}
			}
		}
	}
	writeRows(t, dir, results.TrialsFile, trials)
	writeRows(t, dir, results.SamplesFile, samples)
	writeManifest(t, dir, m)
	return dir
}

func madeUpSamples(startS, powerW, tempC float64) (samples []results.Sample) {
	for i := range 10 {
		atS, w := startS+0.125*float64(i), powerW
		if i < 2 {
			w = 430
		}
		samples = append(samples, results.Sample{CallStartS: atS, CallEndS: atS + 0.003,
			PowerInstantMW: results.Some(int64(1000 * w)), TempC: results.Some(int64(tempC + (w-400)/50))})
	}
	return samples
}

// addPerformance gives the run in dir a metrics.csv and a dispatch.csv.
func addPerformance(t testing.TB, dir string, tests ...string) {
	random := rand.New(rand.NewPCG(2, 2))
	var metrics []results.Metric
	dispatches := [][]string{strings.Split("run_id,simulated,test,params,index,seconds,outlier", ",")}
	for i, test := range tests {
		for j, name := range []string{"mean", "p50", "p99"} {
			metrics = append(metrics, results.Metric{Simulated: true, Suite: "dispatch", Test: test,
				Params: "wait=active", Metric: name, Value: results.Some(5.25 + float64(i+j)), Unit: "us"})
		}
		for j := range 200 {
			seconds := (5*math.Pow(20, float64(i)) + 0.2*random.NormFloat64()) * 1e-6
			dispatches = append(dispatches,
				[]string{"run0", "true", test, "wait=active", fmt.Sprint(j), fmt.Sprint(seconds), "false"})
		}
		dispatches = append(dispatches, []string{"run0", "true", test, "wait=active", "200", "0.01", "true"})
	}
	writeRows(t, dir, results.MetricsFile, metrics)
	writeRows(t, dir, results.DispatchFile, dispatches)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeRows(t testing.TB, dir, name string, rows any) {
	var csv bytes.Buffer
	must(t, results.WriteCSV(&csv, rows))
	must(t, os.MkdirAll(dir, 0o777))
	must(t, os.WriteFile(filepath.Join(dir, name), csv.Bytes(), 0o666))
}

func writeManifest(t testing.TB, dir string, m results.Manifest) {
	data, err := json.Marshal(m)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, results.ManifestFile), data, 0o666))
}

func read(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

func analyze(t testing.TB, paths ...string) *analysis.Summary {
	t.Helper()
	s, err := analysis.Analyze(paths, analysis.Options{})
	must(t, err)
	return s
}

func pageOf(t testing.TB, paths ...string) *page {
	t.Helper()
	p, err := newPage(analyze(t, paths...))
	must(t, err)
	return p
}

// skipOutsideCI skips a test that needs another program, which CI must have.
func skipOutsideCI(t *testing.T, missing string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(missing)
	}
	t.Skip(missing)
}
