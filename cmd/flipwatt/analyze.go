package main

import (
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

const betweenRunsUsage = "this card's variation between runs, as analyze prints it for 3 or more (default: assumed)"

func init() { register(groupOffline, newAnalyzeCommand) }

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
Unlike conditions, such as labels and power limits, are kept apart.

Each DIR is a run directory, a directory of runs, or a trials.csv on its own. Warnings go to stderr,
and account for every row that was left out.`,
		Example: `  flipwatt analyze runs/first
  flipwatt analyze runs/monday runs/tuesday --baseline random --format csv
  flipwatt analyze runs/before runs/after --by label=before --format latex
  flipwatt analyze runs/density runs/toggle runs/block-period runs/dtypes --fit`,
		Args: cobra.MinimumNArgs(1),
	}
	addAnalysisFlags(cmd, &opts)
	cmd.Flags().BoolVar(&opts.Fit, "fit", false, "model power from the bit statistics, and report the error on held-out patterns")
	out := addFormatFlag(cmd)
	formatFlag := cmd.Flags().Lookup("format")
	formatFlag.Value, formatFlag.Usage = formatOrLaTeX{out}, "output format: table, csv, json or latex"
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		summary, err := analysis.Analyze(paths, opts)
		if err != nil {
			return err
		}
		if len(summary.Groups) > 0 {
			if err := printAnalysis(cmd.OutOrStdout(), out, summary); err != nil {
				return err
			}
		}
		printWarnings(cmd, summary.Warnings)
		switch {
		case len(summary.Groups) == 0:
			return results.BadInput.Errorf("no usable trial to analyse; trials come from flipwatt run, measure and import, " +
				"and performance figures are for flipwatt compare and report")
		case opts.Fit && len(summary.Fits) == 0:
			return results.BadInput.Errorf("--fit found nothing that it could model; see the warning above")
		}
		return nil
	}
	return cmd
}

// formatOrLaTeX is a format that can also be latex.
type formatOrLaTeX struct{ *format }

func (f formatOrLaTeX) Set(value string) error {
	if strings.EqualFold(value, "latex") {
		*f.format = "latex"
	} else if f.format.Set(value) != nil {
		return errors.New("use table, csv, json or latex")
	}
	return nil
}

// addAnalysisFlags adds the flags that analyze and report share.
func addAnalysisFlags(cmd *cobra.Command, opts *analysis.Options) {
	flags := cmd.Flags()
	flags.StringVar(&opts.Baseline, "baseline", "",
		"`pattern` that the others are compared with (default: the run's own, else zeros)")
	flags.Var(&opts.BetweenRuns, "between-runs", betweenRunsUsage)
	flags.StringVar(&opts.By, "by", "", "compare the levels of a `factor[=reference]`: "+
		"label, power_limit_w, driver, ecc, workload, gpu_name or temp_setting")
	flags.BoolVar(&opts.All, "all", false, "show every card and run, however many there are")
}

func printAnalysis(w io.Writer, f *format, summary *analysis.Summary) error {
	switch *f {
	case "csv":
		return summary.WriteCSV(w)
	case "json":
		return f.print(w, struct {
			Simulated bool               `json:"simulated"`
			Rows      []analysis.Row     `json:"rows"`
			Warnings  []analysis.Warning `json:"warnings"`
			Fits      []analysis.Fit     `json:"fits,omitempty"`
			Atlas     []analysis.Cost    `json:"atlas,omitempty"`
		}{summary.Simulated, summary.Rows(), append([]analysis.Warning{}, summary.Warnings...), summary.Fits,
			summary.Atlas}, nil)
	case "latex":
		return summary.WriteLaTeX(w)
	default:
		return summary.WriteTable(w)
	}
}
