package main

import (
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

func init() { register(groupOffline, newCompareCommand) }

func newCompareCommand() *cobra.Command {
	var threshold string
	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Compare the energy and performance of two runs or PERF logs",
		Long: `Print B's ratio to A for each pattern's energy for equal work and for each performance figure, and
whether that is better or worse. A and B are run directories, folders of repeated runs, their
trials.csv or metrics.csv files, or PERF logs, flipwatt's or the original perf_workload's: bare metal
and a guest, say, or a kernel before and after a change.

The exit code is 1 if the checksums differ, if either side reports FAIL or is cut short, or if a
figure of B is worse than A's by more than --threshold, is missing or is not a number. Figures taken
once, such as init, get no verdict. Energy fails only if its whole 95% interval is past the threshold.`,
		Example: `  flipwatt compare host.log guest.log
  flipwatt compare runs/old-driver runs/new-driver --threshold 5%`,
		Args: cobra.ExactArgs(2),
	}
	cmd.Flags().StringVar(&threshold, "threshold", "off", "fail if a figure is worse by more than this, such as 5%")
	format := addFormatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		thresholdPct, err := parseThreshold(threshold)
		if err != nil {
			return err
		}
		c, err := analysis.Compare(args[0], args[1], thresholdPct)
		if err != nil {
			return err
		}
		if err := format.print(cmd.OutOrStdout(), c.Figures, c.WriteTable); err != nil {
			return err
		}
		printWarnings(cmd, c.Warnings)
		return c.Err()
	}
	return cmd
}

// parseThreshold wants the percent sign below 1, where 0.05 may mean 5% or 0.05%.
func parseThreshold(text string) (results.Float, error) {
	if strings.EqualFold(text, "off") {
		return results.Float{}, nil
	}
	number, hasSign := strings.CutSuffix(strings.TrimSpace(text), "%")
	pct, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	switch {
	case err != nil || pct < 0 || math.IsNaN(pct) || math.IsInf(pct, 0):
		return results.Float{}, results.BadInput.Errorf("--threshold %q is not a percentage; write it like 5%% or 2.5%%", text)
	case !hasSign && pct > 0 && pct < 1:
		return results.Float{}, results.BadInput.Errorf("--threshold %s is ambiguous; write %.6g%% or %.6g%%", text, 100*pct, pct)
	}
	return results.Some(pct), nil
}
