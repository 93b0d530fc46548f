// Benchgpu measures a flipwatt binary on one card beside its peers, and prints each figure with
// its ratio and target. It is 'make bench-gpu'; docs/benchmarks.md explains the figures.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/flipwatt/flipwatt/results"
)

// A bench is one go through the parts.
type bench struct {
	flipwatt, reference, device, out, temp string
	tensors, steps                         string
	runs                                   int
	table                                  *tabwriter.Writer
}

var parts = map[string]func(*bench) error{
	"bandwidth":   (*bench).bandwidth,
	"perf":        (*bench).perf,
	"precision":   (*bench).precision,
	"scatter":     (*bench).scatter,
	"long":        (*bench).long,
	"bias":        (*bench).bias,
	"limit":       (*bench).limit,
	"control":     (*bench).control,
	"original":    (*bench).original,
	"measure":     (*bench).measure,
	"jobs":        (*bench).jobs,
	"temperature": (*bench).held,
	"reach":       (*bench).reach,
	"sweeps":      (*bench).sweeps,
	"atlas":       (*bench).atlas,
	"rates":       (*bench).rates,
	"gemm":        (*bench).gemm,
	"mixed":       (*bench).mixed,
	"gate":        (*bench).gate,
	"server":      (*bench).server,

	"held-out":         (*bench).heldOut,
	"example":          (*bench).example,
	"linear":           (*bench).linear,
	"checkpoint":       (*bench).checkpoint,
	"checkpoint-speed": (*bench).checkpointSpeed,
	"decode":           (*bench).decode,
}

const usualParts = "bandwidth,perf,precision,long,bias,temperature,control,reach,limit,atlas,mixed,original,measure,sweeps"

func main() {
	b := &bench{table: tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	flag.StringVar(&b.flipwatt, "flipwatt", "flipwatt", "the binary to measure")
	flag.StringVar(&b.reference, "reference", "", "folder with the built programs bitflip and perf_workload")
	flag.StringVar(&b.device, "device", "0", "CUDA ordinal, or sim to try the benchmark itself")
	flag.StringVar(&b.out, "out", results.DefaultDir(), "folder for every run and log")
	flag.StringVar(&b.tensors, "tensors", ".tools/tensors", "folder that docs/examples/weights.py has filled")
	flag.StringVar(&b.steps, "steps", "docs/examples/steps.py", "the PyTorch program of the jobs part")
	flag.IntVar(&b.runs, "runs", 8, "default runs, for the precision part")
	flag.StringVar(&b.temp, "temp", "auto", "temperature of those runs")
	chosen := flag.String("parts", usualParts, "what to measure")
	loop := flag.String("loop", "", "be the measured program of the measure part")
	flag.Parse()
	log.SetFlags(log.Ltime)
	if *loop != "" {
		if err := runLoop(*loop, b.device); err != nil {
			log.Fatal(err)
		}
		return
	}
	if err := b.run(strings.Split(*chosen, ",")); err != nil {
		log.Fatal(err)
	}
}

// run goes on after a part fails, since the others' figures are still worth having.
func (b *bench) run(chosen []string) error {
	for _, name := range chosen {
		if parts[name] == nil {
			return fmt.Errorf("-parts: no part is named %q; -help lists them", name)
		}
	}
	if err := os.MkdirAll(b.out, 0o777); err != nil {
		return err
	}
	if strings.HasPrefix(b.device, "sim") {
		fmt.Println("SIMULATED: these are not measurements")
	}
	fmt.Fprintln(b.table, "figure\tflipwatt\tpeer\tratio\ttarget")
	var errs []error
	for _, name := range chosen {
		errs = append(errs, parts[name](b))
	}
	return errors.Join(append(errs, b.table.Flush())...)
}

func (b *bench) figure(name string, value float64, target string) {
	fmt.Fprintf(b.table, "%s\t%.5g\t\t\t%s\n", name, value, target)
}

func (b *bench) ratio(name string, ours, peer float64, target string) {
	fmt.Fprintf(b.table, "%s\t%.5g\t%.5g\t%.4g\t%s\n", name, ours, peer, ours/peer, target)
}

func (b *bench) dir(name string) string { return filepath.Join(b.out, name) }

// command runs a program, and keeps its output as NAME.log and its messages as NAME.err.
func (b *bench) command(name, program string, args ...string) (stdout []byte, took time.Duration, err error) {
	log.Println(name)
	var messages bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stderr = &messages
	start := time.Now()
	stdout, err = cmd.Output()
	took = time.Since(start)
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", name, err, &messages)
	}
	return stdout, took, errors.Join(err, os.WriteFile(b.dir(name+".log"), stdout, 0o666), os.WriteFile(b.dir(name+".err"), messages.Bytes(), 0o666))
}

// verb runs one of flipwatt's commands on the card, into the folder NAME.
func (b *bench) verb(name, verb string, args ...string) ([]byte, time.Duration, error) {
	return b.command(name, b.flipwatt, append([]string{verb, "--device", b.device, "--out", b.dir(name)}, args...)...)
}

func (b *bench) trials(name string) (trials []results.Trial, err error) {
	err = results.ScanTrials(filepath.Join(b.dir(name), results.TrialsFile), func(t results.Trial) error {
		trials = append(trials, t)
		return nil
	})
	return trials, err
}

func median(values []float64) float64 {
	return stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}
