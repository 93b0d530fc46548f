package main

import (
	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

func init() { register(groupOffline, newIntegrateCommand) }

func newIntegrateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "integrate SAMPLES.csv WINDOWS.csv",
		Short: "Give the power and energy of windows of time in a sensor trace",
		Long: `Integrate prints each row of WINDOWS.csv, which needs the columns start_s and end_s, with power_w
and energy_j added. It uses the estimator of 'flipwatt run': whole ticks of the energy counter inside
the window, after a lead-in, with the tick period fitted to the trace. Each window should hold one
steady load. One that cannot be measured gets empty cells and a warning.`,
		Example: "  flipwatt integrate runs/first/samples.csv windows.csv > energy.csv",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			rows, warnings, err := analysis.Integrate(args[0], args[1])
			if err != nil {
				return err
			}
			printWarnings(cmd, warnings)
			return results.WriteCSV(cmd.OutOrStdout(), rows)
		},
	}
}
