package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

func newCompareCommand() *cobra.Command {
	var thresholdPct results.Float
	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Compare the energy and performance of two runs or PERF logs",
		Long: `Print B's ratio to A for each pattern's energy for equal work and for each performance figure, and
whether that is better or worse. A and B are run directories, folders of repeated runs, their
trials.csv or metrics.csv files, or PERF logs, flipwatt's or the original perf_workload's: bare metal
and a guest, say, or a kernel before and after a change.

The exit code is 1 if the checksums differ, if either side reports FAIL or is cut short, or if a
figure of B is worse than A's by more than --threshold, is missing or is not a number. Figures taken
once, such as init, get no verdict. Energy is judged by its 95% interval: the exit code is 4 if that
reaches across the threshold, or is missing.`,
		Example: `  flipwatt compare host.log guest.log
  flipwatt compare runs/old-driver runs/new-driver --threshold 5%`,
		Args: cobra.ExactArgs(2),
	}
	addThresholdFlag(cmd, &thresholdPct, "fail if a figure is worse by more than this")
	format := addFormatFlag(cmd, "markdown")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := analysis.Compare(args[0], args[1], thresholdPct)
		if err != nil {
			return err
		}
		if *format == "markdown" {
			err = c.WriteMarkdown(cmd.OutOrStdout())
		} else {
			err = format.print(cmd.OutOrStdout(), c.Figures, c.WriteTable)
		}
		printWarnings(cmd, c.Warnings)
		return cmp.Or(err, c.Err())
	}
	return cmd
}
