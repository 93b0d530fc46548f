package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/experiments"
	"github.com/flipwatt/flipwatt/results"
)

func newValidateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate",
		Short: "Check that a card allocates, copies and computes correctly",
		Long: `Run six checks and give PASS or FAIL for each: list the cards, allocate three
buffers of 1 GiB (less on a small card), upload two vectors, add them, download
and compare the sums, and measure the bandwidth of a kernel and of pageable and
pinned transfers. The exit code is 0 only if all six pass.`,
		Example: `  flipwatt validate
  flipwatt validate --device 1 --format json`,
		Args: cobra.NoArgs,
	}
	target, format := addTargetFlags(cmd), addFormatFlag(cmd)
	cmd.RunE = stoppable(func(cmd *cobra.Command, _ []string) error {
		checks, err := experiments.Validate(cmd.Context(), target())
		if len(checks) == 0 {
			if !errors.Is(err, results.Unsupported) {
				return err
			}
			checks = []experiments.ValidateCheck{{Number: 1, Name: "devices", Status: "FAIL", Detail: err.Error()}}
		}
		return errors.Join(err, format.print(cmd.OutOrStdout(), checks, func(w io.Writer) { writeValidateChecks(w, checks, err == nil) }))
	})
	return cmd
}

func writeValidateChecks(w io.Writer, checks []experiments.ValidateCheck, passed bool) {
	for _, c := range checks {
		fmt.Fprintf(w, "[%d] %s %s%s\n", c.Number, c.Status, c.Name, simulatedLabel(c.Simulated))
		for line := range strings.Lines(c.Detail) {
			fmt.Fprintln(w, "   ", strings.TrimSuffix(line, "\n"))
		}
	}
	if passed {
		fmt.Fprintf(w, "All %d checks passed%s.\n", len(checks), simulatedLabel(checks[0].Simulated))
	}
}
