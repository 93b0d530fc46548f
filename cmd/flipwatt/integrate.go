package main

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
	"github.com/flipwatt/flipwatt/results/foreign"
)

func newIntegrateCommand() *cobra.Command {
	var opts foreign.LogOptions
	cmd := &cobra.Command{
		Use:   "integrate [flags] {LOG | DIR} [WINDOWS.csv]",
		Short: "Give the power and energy of a power log, or of windows of time in it",
		Long: `Integrate reads a run's samples.csv, the output of nvidia-smi --query-gpu, nvidia-smi dmon or
dcgmi dmon, or any table of time with power or an energy counter. It prints each row of WINDOWS.csv, once
for each card, with power_w and energy_j. Without that file it gives the whole log or, for the run
directory of a measured program, its commands and phases.

It says how it has read the log. If there are two ways, it stops and names the flags that settle it.

WINDOWS.csv needs the columns start_s and end_s: seconds, or time stamps. A window that the log does not
cover gets empty cells and a warning.

A COLUMN is a name in the header or a number from 1. Add :UNIT if neither header nor cells have one.`,
		Example: `  nvidia-smi --query-gpu=timestamp,index,power.draw --format=csv -lms 100 > power.csv
  flipwatt integrate power.csv
  flipwatt integrate --time 1 --card 2 --power 3:W noheader.csv windows.csv
  flipwatt integrate --interval 1s dcgmi-dmon.log
  flipwatt integrate runs/killed`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			defer collectEarly()()
			in, err := analysis.IntegrateLog(args[0], append(args, "")[1], opts)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Read %s as %s\n", args[0], in.ReadAs)
			printWarnings(cmd, in.Warnings)
			return results.WriteCSV(cmd.OutOrStdout(), in.Rows)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.Time, "time", "", "`COLUMN[:UNIT]` of time stamps, or of s, ms, us, ns, min or h")
	flags.StringVar(&opts.TimeFormat, "time-format", "", "`layout` of the time stamps, such as '%d/%m/%Y %H:%M:%S'")
	addDurationFlag(cmd, &opts.Interval, "interval", "`time` between the polls of a log that has no times, such as 1s")
	flags.StringVar(&opts.Power, "power", "", "`COLUMN[:UNIT]` of power, in W, mW, uW or kW")
	flags.StringVar(&opts.Energy, "energy", "", "`COLUMN[:UNIT]` of an energy counter, in J, mJ, uJ, kJ, Wh or kWh")
	flags.StringVar(&opts.Card, "card", "",
		"`COLUMNS` that tell cards apart, turns:N if N cards take turns, or none if nothing else does")
	flags.StringVar(&opts.Origin, "origin", "", "`where` the seconds of windows count from: first-row, or the log's own zero")
	return cmd
}

// collectEarly keeps the heap near its live size, until the function that it returns is called. Large files are held in
// a few arrays without pointers, which are cheap to collect and dear to have room for twice.
func collectEarly() (restore func()) {
	before := debug.SetGCPercent(25)
	return func() { debug.SetGCPercent(before) }
}
