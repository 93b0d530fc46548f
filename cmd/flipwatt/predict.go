package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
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

func newPredictCommand() *cobra.Command {
	var opts experiments.PredictOptions
	cmd := &cobra.Command{
		Use:   "predict PATTERN...",
		Short: "Predict what your data, or an encoding of it, would cost on a card",
		Long: `Predict reads each pattern's data and ranks the patterns by the energy that they would save against a
baseline, beside the numerical error that their transforms bring. It prices one pass of copy, which
reads and writes, of read, or of decode under linear@TOKENS, with 95% intervals for a measurement.

Its figures come from a model, and are no measurements. Notes and warnings go to stderr.`,
		Example: `  W=file:llama; flipwatt predict $W $W+round:4 $W+quant:fp8 --workload linear@32
  flipwatt predict file:gptq file:model.gguf --baseline file:llama --workload read
  flipwatt predict file:model.gguf --per-tensor --card h200 --format csv
  flipwatt predict normal:bf16 normal:bf16+prune:2of4 --model runs/density runs/toggle runs/dtypes`,
		Args: cobra.MinimumNArgs(1),
	}
	cmd.Flags().StringVar(&opts.Card, "card", "", "the shipped model to use: `h100` (the default) or h200")
	cmd.Flags().StringArrayVar(&opts.Runs, "model", nil, "fit a model to the runs in `DIR`, and in any that follow")
	cmd.Flags().StringVar(&opts.Workload, "workload", "copy", "what to price: copy, read or linear@TOKENS")
	cmd.Flags().StringVar(&opts.Baseline, "baseline", "", "count savings against this `PATTERN` (the first without a transform)")
	cmd.Flags().BoolVar(&opts.PerTensor, "per-tensor", false, "give a row for each tensor of a file, and sum them by layer")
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
		err = out.print(cmd.OutOrStdout(), prediction.Rows, func(w io.Writer) { writePrediction(w, prediction) })
		fmt.Fprintln(printable{cmd.ErrOrStderr()}, strings.Join(append(prediction.Notes, checkAdvice(prediction)), "\n"))
		printWarnings(cmd, prediction.Warnings)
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

func writePrediction(w io.Writer, p *experiments.Prediction) {
	first, energy := p.Rows[0], "one pass"
	if first.Simulated {
		first.PredictedFor = "SIMULATED " + first.PredictedFor
	}
	if first.JPerUnit.Known {
		energy = "per token"
	}
	fmt.Fprintf(w, "PREDICTED, not measured: %s on %s, with 95%% intervals\n", first.Workload, first.PredictedFor)
	fmt.Fprintf(w, "  pattern\tsize\tsaving per %s\terror\t%s\tpJ/element\tvs zeros\n", p.Per, energy)
	for _, r := range p.Outline {
		switch {
		case r.Tensor != "" && r.Layer != "":
			writePredicted(w, "    "+r.Tensor, r)
		case r.Tensor != "" || r.Layer != "":
			writePredicted(w, "  "+r.Tensor+r.Layer, r)
		default:
			writePredicted(w, r.Pattern, r)
		}
	}
}

func writePredicted(w io.Writer, name string, r experiments.PredictionRow) {
	known := func(format string, value results.Float, more ...any) string {
		if !value.Known {
			return ""
		}
		return fmt.Sprintf(format, append([]any{value.Value}, more...)...)
	}
	saving, remark := known("%.1f ± %.1f%%", r.SavingPct, r.SavingHighPct.Value-r.SavingPct.Value), ""
	if r.Pattern == r.Baseline {
		saving = "baseline"
	}
	if r.Ruined {
		remark = "  values ruined"
	} else if r.OutsideModel {
		remark = "  outside the model"
	}
	fmt.Fprintf(w, "  %s\t%s\t%s\t%s\t%s\t%s\t%+.1f ± %.1f%%%s\n",
		strings.NewReplacer("\n", "?", "\t", "?").Replace(name), humanize.IBytes(r.Bytes), saving,
		known("%.3g%%", results.Some(100*r.RelError.Float64())), formatEnergy(r), known("%.0f", r.PJPerElement),
		r.DiffPct, r.CIHighPct-r.DiffPct, remark)
}

// formatEnergy gives that of a token, or else of a pass.
func formatEnergy(r experiments.PredictionRow) string {
	value, prefix := humanize.ComputeSI(cmp.Or(r.JPerUnit.Value, r.EnergyJ))
	decimals, high := max(0, 2-int(math.Log10(value))), value*r.EnergyJHigh/r.EnergyJ
	if high > 1.5*value { // the interval reaches much further up than down
		return fmt.Sprintf("%.*f to %.0f %sJ", decimals, value*r.EnergyJLow/r.EnergyJ, math.Ceil(high), prefix)
	}
	return fmt.Sprintf("%.*f ± %.*f %sJ", decimals, value, decimals, high-value, prefix)
}

func checkAdvice(p *experiments.Prediction) string {
	first, list := p.Rows[0], strings.Join(p.Check, ",")
	if strings.Count(list, ",") >= len(p.Check) {
		return "To check them on a card, list them in a campaign file, since one holds a comma."
	}
	return fmt.Sprintf("To check on a card: flipwatt run --no-perf --workload %s --baseline %s --patterns %s",
		first.Workload, shellQuote(first.Baseline), shellQuote(list))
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
