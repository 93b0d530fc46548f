package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/flipwatt/flipwatt/experiments"
	"github.com/flipwatt/flipwatt/results"
)

func init() { register(groupOffline, newPredictCommand) }

func newPredictCommand() *cobra.Command {
	var opts experiments.PredictOptions
	cmd := &cobra.Command{
		Use:   "predict PATTERN...",
		Short: "Predict what your data, or an encoding of it, would cost on a card",
		Long: `Predict reads each pattern's data and says what it would cost to stream it once from a card's main
memory, as the workload copy does: against zeros, in pJ/bit and in joules, with intervals for a
measurement. It ranks the patterns, and prints the run command that would check the ranking.

Its figures come from a model, and are no measurements. Notes and warnings go to stderr.`,
		Example: `  flipwatt predict file:model.safetensors file:model.safetensors+quant:int4
  flipwatt predict file:model.gguf --per-tensor --card h200 --format csv
  flipwatt predict normal:bf16 normal:bf16+prune:2of4 --model runs/density runs/toggle runs/dtypes`,
		Args: cobra.MinimumNArgs(1),
	}
	cmd.Flags().StringVar(&opts.Card, "card", "", "the shipped model to use: `h100` (the default) or h200")
	cmd.Flags().StringArrayVar(&opts.Runs, "model", nil, "fit a model to the runs in `DIR`, and in any that follow")
	cmd.Flags().BoolVar(&opts.PerTensor, "per-tensor", false, "give a row for each tensor of a file")
	out := addFormatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var patterns []string
		for _, arg := range args {
			if len(opts.Runs) > 0 && isRunPath(arg) {
				opts.Runs = append(opts.Runs, arg)
			} else {
				patterns = append(patterns, arg)
			}
		}
		if len(opts.Runs) > 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), "Fitting a model takes about a second for each pattern in the runs.")
		}
		var stop func()
		opts.Observe, stop = showReading(cmd.ErrOrStderr())
		prediction, err := experiments.Predict(cmd.Context(), patterns, opts)
		if stop(); err != nil {
			return err
		}
		err = out.print(cmd.OutOrStdout(), prediction.Rows, func(w io.Writer) { writePrediction(w, prediction.Rows) })
		fmt.Fprintln(cmd.ErrOrStderr(), "\nThese are predictions, with 95% intervals for a measurement.")
		fmt.Fprintln(cmd.ErrOrStderr(), strings.Join(prediction.Notes, "\n"))
		printWarnings(cmd, prediction.Warnings)
		fmt.Fprintf(cmd.ErrOrStderr(), "\n%s\n", checkAdvice(prediction.Check))
		return err
	}
	return cmd
}

// isRunPath tells the further directories of --model from patterns, whose first word never holds a slash.
func isRunPath(arg string) bool {
	word, _, _ := strings.Cut(arg, ":")
	runs, _ := results.Find(arg)
	return len(runs) > 0 || strings.Contains(word, "/")
}

func writePrediction(w io.Writer, rows []experiments.PredictionRow) {
	card := rows[0].PredictedFor
	if rows[0].Simulated {
		card = "SIMULATED " + card
	}
	fmt.Fprintln(w, "PREDICTED, not measured: one pass of copy on", card)
	perTensor := slices.ContainsFunc(rows, func(r experiments.PredictionRow) bool { return r.Tensor != "" })
	name := func(pattern, tensor string) string {
		if !perTensor {
			return pattern
		}
		quoted := strconv.Quote(tensor) // a file may call a tensor anything
		return pattern + "\t" + quoted[1:len(quoted)-1]
	}
	fmt.Fprintf(w, "  %s\tsize\tvs zeros\tpJ/bit\tpJ/element\tenergy\n", name("pattern", "tensor"))
	for _, r := range rows {
		perElement, doubt := "", ""
		if r.PJPerElement.Known {
			perElement = fmt.Sprintf("%.0f", r.PJPerElement.Value)
		}
		if r.OutsideModel {
			doubt = "  outside the model"
		}
		fmt.Fprintf(w, "  %s\t%s\t%+.1f ± %.1f%%\t%.1f ± %.1f\t%s\t%s%s\n", name(r.Pattern, r.Tensor),
			humanize.IBytes(r.Bytes), r.DiffPct, r.CIHighPct-r.DiffPct, r.PJPerBit, r.PJPerBitHigh-r.PJPerBit,
			perElement, formatEnergy(r), doubt)
	}
}

func formatEnergy(r experiments.PredictionRow) string {
	value, prefix := humanize.ComputeSI(r.EnergyJ)
	decimals := max(0, 2-int(math.Log10(value)))
	return fmt.Sprintf("%.*f ± %.*f %sJ", decimals, value, decimals, value*(r.EnergyJHigh/r.EnergyJ-1), prefix)
}

func checkAdvice(patterns []string) string {
	if !slices.Contains(patterns, "zeros") {
		patterns = append([]string{"zeros"}, patterns...)
	}
	list := strings.Join(patterns, ",")
	if strings.Count(list, ",") >= len(patterns) {
		return "To check them on a card, list these in a campaign file, since one holds a comma:\n  " +
			strings.Join(patterns, "\n  ")
	}
	return "To check them on a card: flipwatt run --no-perf --patterns " + shellQuote(list)
}

// showReading gives a bar on a terminal, and anywhere else a line now and then.
func showReading(w io.Writer) (observe func(doneBytes, totalBytes uint64), stop func()) {
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		bars := mpb.New(mpb.WithOutput(w), mpb.WithWidth(20))
		bar := bars.AddBar(0, mpb.AppendDecorators(decor.CountersKibiByte("read % .1f of % .1f")))
		observe = func(done, total uint64) {
			bar.SetTotal(int64(total), false)
			bar.SetCurrent(int64(done))
		}
		return observe, func() {
			bar.Abort(true)
			bars.Wait()
		}
	}
	last := time.Now()
	return func(done, total uint64) {
		if done > 0 && time.Since(last) > 5*time.Second {
			last = time.Now()
			fmt.Fprintf(w, "%s read %s of %s\n", last.Format(time.TimeOnly), humanize.IBytes(done),
				humanize.IBytes(total))
		}
	}, func() {}
}
