package main

import (
	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

func init() { register(groupOffline, newIntegrateCommand) }

func newIntegrateCommand() *cobra.Command {
	var columns results.LogColumns
	cmd := &cobra.Command{
		Use:   "integrate [flags] LOG [WINDOWS.csv]",
		Short: "Give the power and energy of a power log, or of windows of time in it",
		Long: `Integrate reads a run's samples.csv, the CSV of nvidia-smi --query-gpu, or any table of time with
power or an energy counter. It prints each row of WINDOWS.csv, once for each card, with power_w, energy_j
and the estimator that it chose. Without that file it gives the whole log.

WINDOWS.csv needs the columns start_s and end_s: seconds from the log's first row, or time stamps. For a
samples.csv they are on its own clock. A window that the log does not cover gets empty cells and a warning.

A COLUMN is a name in the header or a number from 1. Add :UNIT if neither header nor cells have one.`,
		Example: `  nvidia-smi --query-gpu=timestamp,index,power.draw --format=csv -lms 100 > power.csv
  flipwatt integrate power.csv
  flipwatt integrate --time 1 --card 2 --power 3:W noheader.csv windows.csv
  flipwatt integrate runs/first/samples.csv windows.csv > energy.csv`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			rows, warnings, err := analysis.IntegrateLog(args[0], append(args, "")[1], columns)
			if err != nil {
				return err
			}
			printWarnings(cmd, warnings)
			return results.WriteCSV(cmd.OutOrStdout(), rows)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&columns.Time, "time", "", "`COLUMN[:UNIT]` of time stamps, or of s, ms, us, ns, min or h")
	flags.StringVar(&columns.Power, "power", "", "`COLUMN[:UNIT]` of power, in W, mW, uW or kW")
	flags.StringVar(&columns.Energy, "energy", "", "`COLUMN[:UNIT]` of an energy counter, in J, mJ, uJ, kJ, Wh or kWh")
	flags.StringVar(&columns.Card, "card", "", "`COLUMN` that tells several cards apart, or none")
	return cmd
}
