package foreign

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func content(t testing.TB, path string) string {
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func tempFile(t testing.TB, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func wantBadInput(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.Is(err, results.BadInput) || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want bad input with %q", err, want)
	}
}

// imported returns the rows that importing a text stores.
func imported(t *testing.T, text string, bufferBytes results.Int) (trials []results.Trial) {
	im, err := ReadImport(tempFile(t, "log", text), bufferBytes)
	check(t, err)
	dir := t.TempDir()
	check(t, im.Save(dir, "test"))
	check(t, results.ScanTrials(filepath.Join(dir, results.TrialsFile), func(row results.Trial) error {
		trials = append(trials, row)
		return nil
	}))
	return trials
}

const (
	perfRecording    = "../testdata/perf_workload-h100.log"
	bitflipRecording = "../testdata/bitflip-h100.log"
)

func parsePerf(t *testing.T, text string) PerfLog {
	t.Helper()
	log, err := ParsePerfLog([]byte(text), "log")
	check(t, err)
	return log
}

func TestPerfLogAmongOtherOutput(t *testing.T) {
	clean := content(t, perfRecording)
	want := parsePerf(t, clean)
	copyRate := results.Metric{Suite: "perf", Test: "copy", Params: "dir=dtoh bytes=16777216", Metric: "gbps",
		Value: results.Some(8.87), Unit: "GB/s"}
	if want.Device != "NVIDIA H100 80GB HBM3" || want.Simulated || want.Fault() != "" || len(want.Metrics) != 31 ||
		!slices.Contains(want.Metrics, copyRate) || want.Checksums["fma"] != "0.00999368541" {
		t.Fatalf("got %+v", want)
	}
	for name, text := range map[string]string{
		"CRLF":     "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"prefixes": strings.ReplaceAll(clean, "PERF ", "[ 12.5] guest: \x1b[32mPERF\x1b[0m "),
		"noise": strings.Repeat("=", 200_000) + "\n" + strings.ReplaceAll(clean, "\n",
			"\nSUPERF copy x\n10%\r20%\r"),
		"pasted": strings.ReplaceAll(clean, " ", "\u00a0"),
	} {
		if got := parsePerf(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	if log := parsePerf(t, strings.Replace(clean, "NVIDIA", "Simulated", 1)); !log.Simulated ||
		!log.Metrics[0].Simulated {
		t.Error("a simulated device's figures are not labelled")
	}
}

func TestCutPerfLogGivesNoWrongFigure(t *testing.T) {
	clean := content(t, perfRecording)
	all := parsePerf(t, clean).Metrics
	for size := len("PERF device"); size < len(clean)-1; size++ {
		log := parsePerf(t, clean[:size])
		if !strings.Contains(log.Fault(), "cut short") || !slices.Equal(log.Metrics, all[:len(log.Metrics)]) {
			t.Fatalf("cut at %d: got %+v", size, log)
		}
	}
}

func TestBitflipRowsBecomeTrials(t *testing.T) {
	trials := imported(t, content(t, bitflipRecording), results.Some[int64](1<<30))
	var patterns []string
	var joules []float64
	for _, row := range trials[3:6] {
		patterns, joules = append(patterns, row.Pattern), append(joules, row.EnergyJ.Value)
	}
	if len(trials) != 30 || !slices.Equal(patterns, []string{"ones", "zeros", "random"}) ||
		!slices.Equal(joules, []float64{3983.178, 3867.520, 5039.958}) {
		t.Fatalf("%d trials; the second round is %q with %v J", len(trials), patterns, joules)
	}
	row := trials[5]
	if row.Trial != 5 || row.Round != 1 || row.Order != 2 || row.GPUName != "NVIDIA H100 80GB HBM3" ||
		math.Abs(row.PowerW.Value-504.066) > 1e-3 || math.Abs(row.GBps.Value-2407.45) > 1e-2 ||
		math.Abs(row.PJPerBit.Value-26.172) > 1e-3 {
		t.Errorf("got %+v", row)
	}
}

func TestCopiesOfOneOutputShareTheirRunID(t *testing.T) {
	clean := content(t, bitflipRecording)
	_, rows, _ := strings.Cut(clean, "MHz)\n")
	runID := func(text string) string {
		trials := imported(t, text, results.Int{})
		if row := trials[0]; row.Bytes.Known || row.GBps.Known || row.PJPerBit.Known {
			t.Errorf("without a size: %+v", row)
		}
		return trials[0].RunID
	}
	for name, text := range map[string]string{
		"no banner": strings.TrimSpace(rows),
		"spreadsheet": "reps;a;b;c;d;e;f\r\n" + strings.NewReplacer(", ", ";", ".", ",", "\n",
			"\r\n").Replace(strings.ReplaceAll(rows, "10.0030", "10.003")),
		"srun":      "0: " + strings.ReplaceAll(clean, "\n", "\n0: "),
		"with PERF": content(t, perfRecording) + clean,
	} {
		if runID(text) != runID(clean) {
			t.Errorf("%s has another run id", name)
		}
	}
	if runID(strings.Replace(clean, "5042961", "5042962", 1)) == runID(clean) {
		t.Error("other figures have the same run id")
	}
}

func TestImportRefuses(t *testing.T) {
	perf, bitflip := content(t, perfRecording), content(t, bitflipRecording)
	for want, text := range map[string]string{
		"log holds no results":                    "hello\n",
		"log:21: a second run":                    perf + perf,
		"log:3: a second run":                     "PERF device=Card\nPERF init_ms=1.000\n" + perf,
		"log:14: a second run":                    bitflip + bitflip,
		"log:13: the repetition count changes":    bitflip + "7, 1, 1.0, 1, 1.0, 1, 1.0\n",
		"log:8: PERF kernel_fma lacks its gflops": strings.Replace(perf, " gflops=6902.13", "", 1),
		`log:2: PERF init_ms: ms is "336,245"`:    strings.Replace(perf, "336.245", "336,245", 1),
		"log:12: the file ends inside":            bitflip[:len(bitflip)-3],
		"log:12: a row of the bit-flip program":   bitflip[:len(bitflip)-30],
		`log:3: random mJ: "5.04E+06" has been`:   strings.Replace(bitflip, "5042961", "5.04E+06", 1),
		`log:3: ones seconds: "0.0" is not above`: strings.Replace(bitflip, "9.9959", "0.0", 1),
		`log:4: reps: "x11209" is not a number`:   strings.Replace(bitflip, "11209, 5039958", "x11209, 5039958", 1),
	} {
		_, err := ReadImport(tempFile(t, "log", text), results.Int{})
		wantBadInput(t, err, want)
	}
}

func TestCounterThatFellLeavesEnergyUnknown(t *testing.T) {
	trials := imported(t, strings.Repeat("5, -7, 1.0000, 2000, 1.0000, 0, 1.0000\n", 400), results.Int{})
	if len(trials) != 1200 || trials[1199].Trial != 1199 {
		t.Fatalf("%d rows", len(trials))
	}
	for i, wantKnown := range []bool{true, false, false} {
		if row := trials[i]; row.EnergyJ.Known != wantKnown || row.Flags.Has(results.FlagSensorFault) == wantKnown {
			t.Errorf("got %+v", row)
		}
	}
}

func FuzzPerfLog(f *testing.F) {
	f.Add(content(f, perfRecording))
	f.Add("PERF ERROR no CUDA devices\nPERF STATUS FAIL\n")
	f.Fuzz(func(t *testing.T, text string) {
		log, err := ParsePerfLog([]byte(text), "fuzz")
		if err != nil {
			wantBadInput(t, err, "fuzz")
			return
		}
		if again := parsePerf(t, string(log.lines)); again.Fault() != log.Fault() ||
			!slices.Equal(again.Metrics, log.Metrics) {
			t.Fatalf("the log gives %+v, its PERF lines alone %+v", log, again)
		}
	})
}

func FuzzBitflip(f *testing.F) {
	f.Add(content(f, bitflipRecording))
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = scanBitflip(strings.NewReader(text), "fuzz", func(round bitflipRound) error {
			for _, row := range round.trials(0) {
				if row.Reps <= 0 || row.DurationS.Value <= 0 || row.EnergyJ.Known && row.EnergyJ.Value <= 0 {
					t.Fatalf("%+v", row)
				}
			}
			return nil
		})
	})
}

func TestFailedPerfLogsAreKept(t *testing.T) {
	dir, passed := t.TempDir(), content(t, perfRecording)
	w, err := results.Create(dir, results.NewManifest("perf", "test"))
	check(t, err)
	for _, log := range []string{passed, "PERF ERROR one\nPERF STATUS FAIL\n", "PERF STATUS FAIL\n", passed} {
		check(t, StorePerfLog(w, []byte(log)))
	}
	check(t, w.Close())
	failed, _ := filepath.Glob(filepath.Join(dir, "perf-failed-*.log"))
	if len(failed) != 2 || !strings.Contains(content(t, failed[0]), "one") || content(t, failed[1]) != "PERF STATUS FAIL\n" ||
		content(t, filepath.Join(dir, results.PerfLogFile)) != passed {
		t.Errorf("got %q", failed)
	}
}
