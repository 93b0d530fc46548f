package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

// A conclusion is how a command that measures ends: with what it found, and with its verdict under a threshold.
type conclusion struct {
	cmd  *cobra.Command
	out  *format
	opts analysis.Options
	// stopIsTimeUp says that only --max-time stops the command without cancelling its context.
	stopIsTimeUp bool
}

// addConclusionFlags adds --format and --threshold.
func addConclusionFlags(cmd *cobra.Command) *conclusion {
	c := &conclusion{cmd: cmd, out: addFormatFlag(cmd, summaryFormats...)}
	addThresholdFlag(cmd, &c.opts.ThresholdPct, "add rounds until they tell whether energy is up by more than this")
	return c
}

// print says what a measurement found and where its files are, and returns its error or its verdict. After a
// signal it is brief, so that the process ends at once.
func (c *conclusion) print(dir string, runErr error) error {
	if _, err := os.Stat(dir); err != nil || c.cmd.Context().Err() != nil || errors.Is(runErr, results.BadInput) {
		return runErr
	}
	summary, err := analysis.Analyze([]string{dir}, c.opts)
	if err != nil {
		return cmp.Or(runErr, err)
	}
	verdict := summary.Verdict
	if verdict != nil && c.stopIsTimeUp && errors.Is(runErr, results.Stopped) && !verdict.Unfinished {
		runErr = nil // Only the rounds that the threshold added were cut short.
	}
	if len(summary.Groups) == 0 {
		if runErr == nil {
			printWarnings(c.cmd, summary.Warnings)
		}
		return cmp.Or(runErr, verdict.Err(), fmt.Errorf("%s: %w", dir, errNoEnergy))
	}
	err = printAnalysis(c.cmd.OutOrStdout(), c.out, summary)
	printWarnings(c.cmd, summary.Warnings)
	fmt.Fprintf(printable{c.cmd.ErrOrStderr()}, "Results are in %s. For figures: flipwatt report %s --out report.html\n",
		dir, shellQuote(dir))
	return cmp.Or(runErr, err, verdict.Err())
}
