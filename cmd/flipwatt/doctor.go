package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/experiments"
)

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check what this machine can measure",
		Long: `Doctor checks the driver, runs a copy for about three seconds and tests the sensors under it: the
period of the energy counter, whether it agrees with the power sensor, and whether polling changes it.
Each problem comes with a remedy. The exit code is 3 if energy cannot be measured.`,
		Example: "  flipwatt doctor\n  flipwatt doctor --device all --format json",
		Args:    cobra.NoArgs,
	}
	device := addCardsFlag(cmd)
	out := addFormatFlag(cmd)
	cmd.RunE = stoppable(func(cmd *cobra.Command, _ []string) error {
		checks, err := experiments.Doctor(cmd.Context(), *device)
		if checks == nil {
			return err
		}
		return cmp.Or(err, out.print(cmd.OutOrStdout(), checks, func(w io.Writer) {
			for i, check := range checks {
				if check.Card.Known && (i == 0 || check.Card != checks[i-1].Card) {
					fmt.Fprintf(w, "card %s%s\n", check.Card, simulatedLabel(check.Simulated))
				}
				fmt.Fprintf(w, "  %s\t%s\t%s\n", check.Status, check.Name, check.Detail)
			}
		}))
	})
	return cmd
}
