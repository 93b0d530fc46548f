package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/experiments"
	"github.com/flipwatt/flipwatt/results"
)

func newBenchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Time the workloads: bandwidth, GFLOPS and their share of peak",
		Long: `Time each workload between two events, and show ms per launch, GB/s, GFLOPS and
their share of the card's peak. The card verifies every output; --validate has
the CPU check it too. 'flipwatt list' describes the workloads and patterns.

With --energy they first run as a short campaign, as in 'flipwatt run', and the
table gains watts, pJ/bit, pJ/FLOP and µJ per launch.`,
		Example: `  flipwatt bench
  flipwatt bench --workload copy,memcpy --size 8MiB,1GiB -i 100 --validate
  flipwatt bench --energy --patterns zeros,random`,
		Args: cobra.NoArgs,
	}
	target, format, flags := addTargetFlags(cmd), addFormatFlag(cmd), cmd.Flags()
	var opts experiments.BenchOptions
	workloads := flags.StringArray("workload", nil, "`list` of workloads (default all)")
	patterns := flags.StringArray("patterns", nil, "`list` of patterns (default random)")
	sizes := flags.StringArray("size", nil, "`list` of sizes of one buffer (default 1GiB)")
	flags.IntVarP(&opts.Iters, "iters", "i", 20, "`launches` to time")
	flags.IntVar(&opts.Warmup, "warmup", 5, "`launches` before those, not timed")
	skipWarmup := flags.Bool("skip-warmup", false, "the same as --warmup=0")
	flags.BoolVar(&opts.CrossCheck, "validate", false, "also check the start of each output on the CPU")
	flags.BoolVar(&opts.Energy, "energy", false, "also measure power and energy, which takes about 4 s a row after warming up")
	cmd.RunE = stoppable(func(cmd *cobra.Command, _ []string) error {
		opts.Workloads, opts.Patterns, opts.Sizes = strings.Join(*workloads, ","), strings.Join(*patterns, ","), strings.Join(*sizes, ",")
		if *skipWarmup {
			opts.Warmup = 0
		}
		progress, to := newDisplay(cmd.ErrOrStderr()), target()
		closeDisplay := sync.OnceFunc(progress.close)
		opts.Observe, to.Log = progress.observe, afterDisplay{to.Log, closeDisplay}
		rows, err := experiments.Bench(cmd.Context(), to, opts)
		closeDisplay()
		if len(rows) == 0 {
			return err
		}
		return errors.Join(err, format.print(cmd.OutOrStdout(), rows, func(w io.Writer) { writeBenchTable(w, rows, opts.Energy) }))
	})
	return cmd
}

// afterDisplay closes the campaign's progress bar before it writes, so that the bar draws over no line.
type afterDisplay struct {
	w            io.Writer
	closeDisplay func()
}

func (a afterDisplay) Write(p []byte) (int, error) {
	a.closeDisplay()
	return a.w.Write(p)
}

func writeBenchTable(w io.Writer, rows []experiments.BenchRow, energy bool) {
	cell := func(format string, value results.Float) string {
		if !value.Known {
			return "-\t"
		}
		return fmt.Sprintf(format+"\t", value.Value)
	}
	fmt.Fprint(w, "workload\tpattern\tsize\tms\tGB/s\tof peak\tGFLOPS\tof peak\t")
	if energy {
		fmt.Fprint(w, "W\tpJ/bit\tpJ/FLOP\tµJ/launch\t")
	}
	fmt.Fprintln(w, "status")
	for _, r := range rows {
		fmt.Fprintf(w, "%s\t%s\t%s\t", r.Workload, r.Pattern, humanize.IBytes(r.Bytes))
		fmt.Fprint(w, cell("%.4f", r.MS), cell("%.1f", r.GBps), cell("%.1f%%", r.PeakGBpsPct), cell("%.1f", r.GFLOPS), cell("%.1f%%", r.PeakGFLOPSPct))
		if energy {
			fmt.Fprint(w, cell("%.1f", r.PowerW), cell("%.2f", r.PJPerBit), cell("%.2f", r.PJPerFLOP), cell("%.1f", r.UJPerLaunch))
		}
		status := []string{r.Status}
		if r.Status == "OK" && !r.Mismatches.Known {
			status = append(status, "no output to check")
		}
		fmt.Fprintln(w, strings.Join(append(status, r.Flags...), ", ")+simulatedLabel(r.Simulated))
	}
}
