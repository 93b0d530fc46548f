package main

import (
	"encoding/json"
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments"
	"github.com/flipwatt/flipwatt/results/foreign"
)

// The first allocation and the large copies vary by a factor of up to two from run to run, in both
// programs. Medians of a handful of runs differ by more than the target through chance alone.
const perfRuns = 41

// perf runs the two programs in turn and compares the medians.
func (b *bench) perf() error {
	if b.reference == "" {
		log.Println("leaving out perf: no -reference")
		return nil
	}
	ours, theirs := perfFigures{values: map[string][]float64{}}, perfFigures{values: map[string][]float64{}}
	for i := range perfRuns {
		stdout, _, err := b.verb(fmt.Sprint("perf-", i), "perf")
		if err := ours.add(stdout, err); err != nil {
			return err
		}
		stdout, _, err = b.command(fmt.Sprint("perf_workload-", i), "env", "CUDA_VISIBLE_DEVICES="+b.device, filepath.Join(b.reference, "perf_workload"))
		if err := theirs.add(stdout, err); err != nil {
			return err
		}
	}
	for _, name := range ours.names {
		peer := theirs.values[name]
		b.ratio(name, median(ours.values[name]), median(peer), fmt.Sprintf("5%% or the peer's range, %.4g to %.4g", slices.Min(peer), slices.Max(peer)))
	}
	stdout, _, err := b.verb("dispatch", "dispatch", "-t", "0x300", "--format", "json")
	if err != nil {
		return err
	}
	var rows []experiments.DispatchRow
	err = json.Unmarshal(stdout, &rows)
	for _, row := range rows {
		b.ratio(row.Test+", launches/s", row.LaunchesPerS.Float64(), median(theirs.values["throughput kps"]), "≥ 3")
	}
	return err
}

// perfFigures holds the figures of several PERF logs that the two programs take in the same way.
type perfFigures struct {
	names  []string
	values map[string][]float64
}

func (f *perfFigures) add(stdout []byte, err error) error {
	if err != nil {
		return err
	}
	parsed, err := foreign.ParsePerfLog(stdout, "PERF lines")
	for _, m := range parsed.Metrics {
		if !slices.Contains([]string{"p50", "gflops", "kps", "gbps"}, m.Metric) && m.Test != "malloc_first" {
			continue
		}
		name := m.Test + " " + m.Metric
		if m.Test == "copy" {
			name = strings.Join([]string{m.Test, m.Params, m.Metric}, " ")
		}
		if f.values[name] == nil {
			f.names = append(f.names, name)
		}
		f.values[name] = append(f.values[name], m.Value.Float64())
	}
	return err
}
