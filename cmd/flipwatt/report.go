package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"gonum.org/v1/plot/font"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/report"
)

func newReportCommand() *cobra.Command {
	var out report.Outputs
	var opts analysis.Options
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Write a web page, figures or a notebook from results",
		Long: `Report merges runs as analyze does, and writes one HTML page that works offline: a line for
each experiment, and folded below that the differences with intervals, sweep curves, the sensor trace,
every card, performance tables, dispatch histograms, warnings and methods.

With none of --out, --figures and --notebook it writes report.html. It prints the paths that it
wrote. It replaces only what an earlier report wrote, and removes the figures of that one which it
does not draw again.`,
		Example: `  flipwatt report runs/first --out report.html
  flipwatt report runs/first runs/second --figures figures --figure-width 3.3in
  flipwatt report runs/before runs/after --by label
  flipwatt report runs/first --notebook results.ipynb`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if out.Page+out.Figures+out.Notebook == "" {
				out.Page = "report.html"
			}
			summary, err := analysis.Analyze(paths, opts)
			if err != nil {
				return err
			}
			written, err := report.Write(summary, out)
			if err != nil {
				return err
			}
			printWarnings(cmd, summary.Warnings)
			for _, path := range written {
				fmt.Fprintln(printable{cmd.OutOrStdout()}, path)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&out.Page, "out", "", "write the page to this HTML `file`")
	flags.StringVar(&out.Figures, "figures", "", "write each plot as SVG, PDF and CSV to this `directory`")
	flags.Func("figure-width", "`width` of those figures, such as 3.3in, 84mm or 241pt (default 6.5in)", func(text string) error {
		width, err := font.ParseLength(strings.ReplaceAll(strings.ToLower(text), " ", ""))
		if out.FigureWidthPt = width.Points(); err != nil || width <= 0 || !strings.ContainsAny(text, "nmtNMT") {
			return fmt.Errorf("%q is not a width: write it like 3.3in, 8.4cm, 84mm or 241pt", text)
		}
		return nil
	})
	flags.StringVar(&out.Notebook, "notebook", "", "write a pandas notebook to this .ipynb `file`")
	addAnalysisFlags(cmd, &opts)
	return cmd
}
