package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/experiments"
	"github.com/flipwatt/flipwatt/results"
)

func newPerfCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "perf",
		Short: "Time allocations, launches and copies, as PERF lines",
		Long: `Time the start of CUDA, allocations, kernel launches, an FMA chain and copies in
both directions, and verify every result. Standard output holds only PERF lines,
in the order and format of perf_workload, so 'flipwatt compare' and existing
scripts read both.

The exit codes are perf_workload's too: 0 after PERF STATUS OK, 1 after
PERF STATUS FAIL (also where there is no GPU), and 2 for a bad flag.`,
		Example: `  flipwatt perf > host.log
  flipwatt perf --n-warm=500 --n-thru=10000 --no-clock64 --out runs/guest`,
		Args: cobra.NoArgs,
	}
	target := addTargetFlags(cmd)
	var opts experiments.PerfOptions
	cmd.Flags().IntVar(&opts.WarmLaunches, "n-warm", experiments.DefaultWarmLaunches, "`launches` to time one by one")
	cmd.Flags().IntVar(&opts.ThroughputLaunches, "n-thru", experiments.DefaultThroughputLaunches, "`launches` to time as one burst")
	cmd.Flags().BoolVar(&opts.NoClock64, "no-clock64", false, "do not read the SMs' cycle counter")
	cmd.RunE = stoppable(func(cmd *cobra.Command, _ []string) error {
		if min(opts.WarmLaunches, opts.ThroughputLaunches) < 1 {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning: a count below 1 is taken as 1")
			opts.WarmLaunches, opts.ThroughputLaunches = max(1, opts.WarmLaunches), max(1, opts.ThroughputLaunches)
		}
		err := experiments.Perf(cmd.Context(), target(), opts, cmd.OutOrStdout())
		if errors.Is(err, results.Unsupported) {
			return errors.New(err.Error()) // without its class it exits 1, as the scripts around perf_workload expect
		}
		return err
	})
	return cmd
}

// addTargetFlags defines the flags that all performance commands take.
func addTargetFlags(cmd *cobra.Command) func() experiments.Target {
	device, out, label := addCardFlag(cmd), addOutFlag(cmd), cmd.Flags().String("label", "", labelUsage)
	return func() experiments.Target {
		return experiments.Target{Device: *device, Out: *out, Label: *label, Log: cmd.ErrOrStderr()}
	}
}

// simulatedLabel ends each line of a table that the simulator made.
func simulatedLabel(simulated bool) string {
	if simulated {
		return " (simulated)"
	}
	return ""
}
