//go:build cgo

package main

import (
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

// TestFakeLibraries runs the real adapters on C fakes of the two libraries. The fakes' sources list their switches.
// The cases mostly wait, so many run at once. A fault's time counts from the first samples or the first row on disk.
func TestFakeLibraries(t *testing.T) {
	t.Parallel()
	var cases sync.WaitGroup
	defer cases.Wait()
	room := make(chan struct{}, 12)
	together := func(name string, test func(t *testing.T, dir string)) {
		cases.Go(func() {
			room <- struct{}{}
			defer func() { <-room }()
			t.Run(name, func(t *testing.T) { test(t, t.TempDir()) })
		})
	}
	cuda, nvml, oldNVML := t.TempDir(), t.TempDir(), t.TempDir()
	for _, build := range [][]string{
		{"../../cuda/testdata/fake/build.sh", cuda},
		{"cc", "-shared", "-fPIC", "-o", filepath.Join(nvml, "libnvidia-ml.so.1"), "../../nvml/testdata/fake.c"},
		{"cc", "-shared", "-fPIC", "-DOLD_DRIVER", "-o", filepath.Join(oldNVML, "libnvidia-ml.so.1"), "../../nvml/testdata/fake.c"},
	} {
		if out, err := exec.Command(build[0], build[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	// A machine with a driver cannot show what happens without its libraries.
	hasDriver := !strings.Contains(start(t, nil, "doctor", "--device", "GPU-none").await("CUDA"), "no NVIDIA driver")
	both := "LD_LIBRARY_PATH=" + cuda + ":" + nvml + " "
	const run = "run --size 64KiB --temp off --window 1s --rounds 1 --patterns zeros --no-perf "
	for _, c := range []struct {
		name, env, args string
		code            int
		text            string
		// What the first row must show, if powerW is set. NaN stands for an empty cell.
		powerW       float64
		method, flag string
	}{
		{name: "no library", env: "LD_LIBRARY_PATH=", args: run, code: 3, text: "--device sim"},
		{name: "no library for sensors", env: "LD_LIBRARY_PATH=" + cuda, args: run, code: 3, text: "libnvidia-ml.so.1"},
		{name: "CUDA versions differ", env: both + "FAKE_CUDA_INIT_ERROR=803", args: run, code: 3, text: "version"},
		{name: "NVML versions differ", env: both + "FAKE_NVML_INIT=18", args: run, code: 3, text: "reboot"},
		{name: "CUDA symbol missing", env: both + "FAKE_CUDA_MISSING=cuLaunchKernel", args: run, code: 3, text: "cuLaunchKernel"},
		{name: "MIG", env: both + "FAKE_NVML_MIG=1", args: run, code: 3, text: "MIG"},
		{name: "no sensor", env: both + "FAKE_NVML_NO_POWER=1", args: run, code: 3, text: "no working power sensor"},
		{name: "no sensor, performance", env: both + "FAKE_NVML_NO_POWER=1 FAKE_NVML_MIG=1", args: "bench --workload copy --size 64KiB", text: "OK"},
		{name: "no library for products", env: both, args: "bench --workload gemm-bf16 --size 4KiB", code: 3,
			text: "to LD_LIBRARY_PATH"},
		{name: "cuBLAS", env: "LD_LIBRARY_PATH=" + cuda + ":" + cuda + "/cublas:" + nvml,
			args: "bench --workload gemm-bf16 --size 4KiB --validate", text: "OK"},
		{name: "card lost", env: both + "FAKE_NVML_LOST=100", args: run + "--rounds 60", code: 1, text: "the GPU is lost"},
		{name: "old driver", env: "LD_LIBRARY_PATH=" + cuda + ":" + oldNVML, args: run + "--window 2s", powerW: 300, method: results.MethodAverage},
		{name: "no counter", env: both + "FAKE_NVML_COUNTER=3", args: run, powerW: 300, method: results.MethodInstant},
		{name: "failing polls", env: both + "FAKE_NVML_FLAKY=7", args: run + "--window 2s", powerW: 300, method: results.MethodTicks},
		{name: "other order", env: both + "FAKE_CUDA_CARDS=2,0,1", args: run + "--window 2s", text: "GPU-00000002", powerW: 500, method: results.MethodTicks},
		{name: "shared", env: both + "FAKE_NVML_PROCESSES=2 FAKE_NVML_COUNTER=3", args: run, powerW: 300, method: results.MethodInstant, flag: results.FlagOtherProcess},
		{name: "throttled", env: both + "FAKE_NVML_REASONS=4 FAKE_NVML_COUNTER=3", args: run, powerW: 300, method: results.MethodInstant, flag: results.FlagThrottled},
		{
			name: "counter falls", env: both + "FAKE_NVML_FALL=3000", args: run + "--window 5s --protocol gated", code: 1, text: "no trial has a usable energy",
			powerW: math.NaN(), method: results.MethodTicks, flag: results.FlagSensorFault,
		},
		// A card that draws the same at rest cannot show that its samples follow a load, so they are not used.
		{name: "automatic window", env: both, args: run + "--window auto", powerW: 300,
			method: results.MethodTicks},
		{name: "whole module", env: both + "FAKE_NVML_SHARE=160", args: run, text: "is not used", powerW: 300,
			method: results.MethodInstant},
		{name: "above the limit", env: both + "FAKE_NVML_LIMIT=35", args: run, code: 3, text: "limited to 35 W"},
		{name: "sensors die", env: both + "FAKE_NVML_DIE=100 FAKE_NVML_DEATH=10", args: run + "--rounds 60", code: 1,
			text: "stopped answering"},
		{name: "A100", env: both + "FAKE_NVML_CAPABILITY=80 FAKE_NVML_NO_FIELDS=1 FAKE_NVML_COUNTER=3", args: run,
			powerW: 300, method: results.MethodInstant},
		{name: "processes unknown", env: both + "FAKE_NVML_PROCESSES=-4 FAKE_NVML_COUNTER=3", args: run,
			text: "would go unnoticed"},
		{name: "board limit", env: both + "FAKE_NVML_REASONS=1536 FAKE_NVML_COUNTER=3", args: run, powerW: 300,
			method: results.MethodInstant, flag: results.FlagThrottled},
		{name: "slices of one card", env: both + "FAKE_CUDA_CARDS=0,0 FAKE_NVML_MIG=1", args: run + "--device 0,1",
			code: 3, text: "card 1: Fake GPU is split"},
		{
			name: "a list of UUIDs", env: both + "FAKE_CUDA_CARDS=3,2 CUDA_VISIBLE_DEVICES=GPU-00000003,GPU-00000002",
			args: "measure --temp off --rounds 1 -- testdata/card.sh", text: "sees 3 PCI_BUS_ID.",
		},
		{
			name: "measure on two of three cards", env: both + "FAKE_CUDA_CARDS=3,1,2",
			args: "measure --device 2,0 --temp off --rounds 1 -- testdata/card.sh", text: "sees 2,3 PCI_BUS_ID.",
		},
		{
			name: "measure with a context on each card", env: both + "FAKE_CUDA_CARDS=1,0",
			args: "measure --device all --rounds 1 -- sleep 0.5", text: "2 × Fake GPU (total)",
		},
		{
			name: "no bus order", env: "LD_LIBRARY_PATH=" + cuda + ":" + oldNVML +
				" FAKE_CUDA_CARDS=3,2 CUDA_VISIBLE_DEVICES=5,4",
			args: "measure --device 1 --temp off --rounds 1 -- testdata/card.sh", text: "sees 4 .",
		},
		{name: "two cards", env: both + "FAKE_CUDA_CARDS=1,0 FAKE_CUDA_VANISH=20:0", args: run + "--window 2s --device all", code: 1, text: "Results are in"},
		{
			name: "measure without a context", env: both + "FAKE_CUDA_CARDS=2,1 FAKE_CUDA_JIT_ERROR=218 FAKE_CUDA_MEMORY=16 FAKE_NVML_PROCESSES=0",
			args: "measure --device 1 --temp off --rounds 1 -- testdata/card.sh", text: "sees 1 PCI_BUS_ID",
			powerW: 400, method: results.MethodEnclosing,
		},
	} {
		together(c.name, func(t *testing.T, dir string) {
			if hasDriver && strings.HasPrefix(c.name, "no library") {
				t.Skip("a driver is installed")
			}
			env := append(strings.Fields(c.env), "FAKE_CUDA_SLEEPS=1", "FAKE_NVML_AFTER="+filepath.Join(dir, results.SamplesFile))
			start(t, env, slices.Insert(strings.Fields(c.args), 1, "--out", dir)...).want(t, c.code, c.text)
			if c.powerW == 0 {
				return
			}
			row := readTrials(t, dir)[0]
			if c.name == "automatic window" {
				checkDriverSamples(t, dir)
			}
			if row.PowerW.Known == math.IsNaN(c.powerW) || math.Abs(row.PowerW.Float64()/c.powerW-1) > 0.02 || row.EnergyMethod != c.method ||
				(c.flag != "" && !row.Flags.Has(c.flag)) || row.Simulated || row.MemTempC.Known || row.MemPowerW.Known {
				t.Errorf("%+v", row)
			}
		})
	}
	together("limit changes", func(t *testing.T, dir string) {
		env := strings.Fields(both + "FAKE_CUDA_SLEEPS=1 FAKE_NVML_COUNTER=3 FAKE_NVML_RELIMIT=0 FAKE_NVML_AFTER=" +
			filepath.Join(dir, results.TrialsFile))
		start(t, env, strings.Fields(run+"--rounds 3 --out "+dir)...).want(t, 0, "3 rounds")
		if rows := readTrials(t, dir); rows[0].PowerLimitW.Value != 700 || rows[2].PowerLimitW.Value != 450 {
			t.Errorf("%+v", rows)
		}
	})
	together("samples stamped since boot", func(t *testing.T, dir string) {
		start(t, strings.Fields(both+"FAKE_CUDA_SLEEPS=1 FAKE_NVML_SINCE_BOOT=1"), strings.Fields(run+"--out "+dir)...).want(t, 0, "zeros")
		err := results.ScanSamples(filepath.Join(dir, results.SamplesFile), func(s results.Sample) error {
			if s.SampledS.Known {
				t.Errorf("%+v", s)
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func checkDriverSamples(t *testing.T, dir string) {
	t.Helper()
	var timesS []float64
	var fetchedS float64
	err := results.ScanSamples(filepath.Join(dir, results.SamplesFile), func(s results.Sample) error {
		if s.SampledMW.Value == 300_000 && !s.EnergyMJ.Known {
			timesS, fetchedS = append(timesS, s.SampledS.Value), s.CallEndS
		}
		return nil
	})
	if err != nil || len(timesS) != 120 {
		t.Fatalf("%d samples, %v", len(timesS), err)
	}
	if ageS := fetchedS - timesS[119]; math.Abs(timesS[119]-timesS[0]-119*0.02) > 1e-3 || ageS < 0 || ageS > 1 {
		t.Errorf("fetched at %g s: %v", fetchedS, timesS)
	}
}
