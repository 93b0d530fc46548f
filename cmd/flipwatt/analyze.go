package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

const betweenRunsUsage = "this card's variation between runs, as analyze prints it for 3 or more (default: assumed)"

func newAnalyzeCommand() *cobra.Command {
	var opts analysis.Options
	cmd := &cobra.Command{
		Use:     "analyze DIR...",
		Aliases: []string{"analyse"},
		Short:   "Compare each pattern with the baseline, with intervals and warnings",
		Long: `Analyze merges runs, shards and cards. For each card, workload, size and temperature it gives
mean power and energy, and each pattern's difference from the baseline in energy for equal work:
paired within rounds, with a Holm-adjusted p and a 95% interval for the mean of many such runs.
Runs are pooled with the run as the unit, and cards of one model with the card as the unit.
Unlike conditions, such as labels and power limits, are kept apart. Of several cards, it first names
those that failed or stand out.

With --threshold the exit code is 0 if every interval ends below it, 1 if one lies wholly above it,
and 4 if the data cannot tell.

Each DIR is a run directory, a directory of runs, or a trials.csv on its own. Warnings go to stderr,
and account for every row that was left out.`,
		Example: `  flipwatt analyze runs/first
  flipwatt analyze runs/monday runs/tuesday --baseline random --format csv
  flipwatt analyze runs/before runs/after --by label=before --format latex
  flipwatt analyze runs/gate --threshold 2% --format markdown
  flipwatt analyze runs/fleet --table cards --format csv
  flipwatt analyze runs/density runs/toggle runs/block-period runs/dtypes --fit`,
		Args: cobra.MinimumNArgs(1),
	}
	addAnalysisFlags(cmd, &opts)
	cmd.Flags().BoolVar(&opts.Fit, "fit", false, "model power from the bit statistics, and report the error on held-out patterns")
	cmd.Flags().StringVar(&opts.Table, "table", "", "the `name` of the one table to give: patterns, costs or cards")
	addThresholdFlag(cmd, &opts.ThresholdPct, "judge every difference in energy against this")
	out := addFormatFlag(cmd, summaryFormats...)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		opts.Table = strings.ToLower(opts.Table)
		summary, err := analysis.Analyze(paths, opts)
		if err != nil {
			return err
		}
		if len(summary.Groups) > 0 || len(summary.Cards) > 1 {
			if err := printAnalysis(cmd.OutOrStdout(), out, summary); err != nil {
				return err
			}
		}
		printWarnings(cmd, summary.Warnings)
		switch {
		case len(summary.Groups) == 0 && summary.Verdict == nil:
			return results.BadInput.Errorf("no usable trial to analyse; trials come from flipwatt run, measure and import, " +
				"and performance figures are for flipwatt compare and report")
		case opts.Fit && len(summary.Fits) == 0:
			return results.BadInput.Errorf("--fit found nothing that it could model; see the warning above")
		}
		return summary.Verdict.Err()
	}
	return cmd
}

// addAnalysisFlags adds the flags that analyze and report share.
func addAnalysisFlags(cmd *cobra.Command, opts *analysis.Options) {
	flags := cmd.Flags()
	flags.StringVar(&opts.Baseline, "baseline", "",
		"`pattern` that the others are compared with (default: the run's own, else zeros)")
	flags.Var(&opts.BetweenRuns, "between-runs", betweenRunsUsage)
	flags.StringVar(&opts.By, "by", "", "compare the levels of a `factor[=reference]`: "+
		"label, power_limit_w, driver, ecc, workload, gpu_name, host, temp_setting or pattern")
	flags.BoolVar(&opts.All, "all", false, "show every card and run, however many there are")
}

// summaryFormats are those that a summary has beside table, csv and json.
var summaryFormats = []string{"markdown", "latex"}

func printAnalysis(w io.Writer, f *format, s *analysis.Summary) error {
	return map[format]func(io.Writer) error{
		"table": s.WriteTable, "csv": s.WriteCSV, "json": s.WriteJSON, "markdown": s.WriteMarkdown, "latex": s.WriteLaTeX,
	}[*f](w)
}
