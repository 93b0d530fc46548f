package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/experiments"
)

func newDispatchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dispatch",
		Short: "Time the launch of empty kernels",
		Long: `Time a burst of empty kernels from the first launch to the end of the wait, many
times over, for each way of launching and waiting. One Tukey pass (1.5 × IQR)
takes out the outliers; dispatch.csv keeps every sample.

The bits of --tests:
  0x001  high-level-active          arguments built for each launch; spin
  0x002  high-level-blocked         the same; sleep
  0x004  raw-active                 prebuilt arguments; spin
  0x008  raw-blocked                the same; sleep
  0x010  code-object-completion     kernel from a file; an event for each launch
  0x020  code-object-no-completion  the same; one event after the burst
  0x040  graph-active               the burst as a CUDA graph; spin
  0x080  graph-blocked              the same; sleep
  0x100  graph-long                 a graph of 1000 launches in order
  0x200  graph-wide                 1000 launches as graphs on 4 streams`,
		Example: `  flipwatt dispatch
  flipwatt dispatch -d 1000 -b 100 --execute_any_order
  flipwatt dispatch -t 0x30 --queue_wait --gnuplot --out runs/dispatch`,
		Args: cobra.NoArgs,
	}
	target, format, flags := addTargetFlags(cmd), addFormatFlag(cmd), cmd.Flags()
	var opts experiments.DispatchOptions
	flags.IntVarP(&opts.Count, "dispatch_count", "d", 10000, "`bursts` to time for each test; a hundredth of it for graph-long and graph-wide")
	flags.IntVarP(&opts.Burst, "burst_count", "b", 1, "`launches` before each wait")
	flags.IntVarP(&opts.Tests, "tests", "t", experiments.AllDispatchTests, "bit `mask` of the tests to run")
	flags.Lookup("tests").DefValue = fmt.Sprintf("%#x", experiments.AllDispatchTests)
	flags.BoolVarP(&opts.QueueWait, "queue_wait", "W", false, "spin on the stream instead of an event")
	flags.BoolVarP(&opts.AnyOrder, "execute_any_order", "a", false, "spread each burst over 4 streams")
	flags.BoolVarP(&opts.SystemScope, "system_scope", "S", false, "have each kernel fence at system scope")
	flags.StringVar(&opts.CodeObjectPath, "code_object", "", "PTX or cubin `file` for the code-object tests (default dispatch.ptx, written to --out)")
	flags.BoolVar(&opts.Gnuplot, "gnuplot", false, "also write TEST.dat for each test to --out")
	cmd.RunE = stoppable(func(cmd *cobra.Command, _ []string) error {
		rows, err := experiments.Dispatch(cmd.Context(), target(), opts)
		if len(rows) == 0 {
			return err
		}
		return errors.Join(err, format.print(cmd.OutOrStdout(), rows, func(w io.Writer) { writeDispatchTable(w, rows) }))
	})
	return cmd
}

func writeDispatchTable(w io.Writer, rows []experiments.DispatchRow) {
	fmt.Fprintln(w, "test\tburst\tstreams\twait\tscope\tn\toutliers\tmean µs\tp50\tp95\tp99\tlaunches/s\tstatus")
	for _, r := range rows {
		fmt.Fprintf(w, "%s\t%d\t%d\t%s\t%s\t%d\t%d\t%.2f\t%.2f\t%.2f\t%.2f\t%.0f\t%s%s\n", r.Test, r.Burst, r.Streams, r.Wait, r.Scope, r.N, r.Outliers,
			r.MeanUS.Float64(), r.P50US.Float64(), r.P95US.Float64(), r.P99US.Float64(), r.LaunchesPerS.Float64(), r.Status, simulatedLabel(r.Simulated))
	}
}
