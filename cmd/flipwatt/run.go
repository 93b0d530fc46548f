package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/experiments"
	"github.com/flipwatt/flipwatt/results"
)

// mostRepeats take three and a half days.
const mostRepeats = 1000

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [CAMPAIGN | DIR]",
		Short: "Measure the energy of moving bit patterns",
		Long: `Run warms the card, then moves each pattern once per round: until its power is steady, and on through a
window that is measured. It verifies every byte. It writes a row per trial and ends with each pattern's difference
from the baseline.

CAMPAIGN is a YAML file or a name from 'flipwatt list campaigns'; flags override it. A run that was
stopped or killed carries on when the same command is given the same --out.

DIR is a stored run, or its manifest.json, to repeat with the same plan into a new --out.`,
		Example: `  flipwatt run
  flipwatt run --device sim
  flipwatt run --repeat 3 --out runs/paper
  flipwatt run --patterns zeros,normal:bf16,normal:bf16+sort --precision 0.1% --out runs/sorted
  flipwatt run runs/sorted --label new-driver --out runs/sorted-again
  flipwatt run density --dry-run`,
		Args: cobra.MaximumNArgs(1),
	}
	overrides := addCampaignFlags(cmd)
	device, dir, end := addCardsFlag(cmd), addOutFlag(cmd), addConclusionFlags(cmd)
	end.stopIsTimeUp = true
	shard := cmd.Flags().String("shard", "", "run only share `i/n` of the rounds, with i from 0")
	repeat := cmd.Flags().Int("repeat", 0, "make this `number` of separate runs, five minutes apart, into 1, 2, … under --out, and pool them")
	dryRun := cmd.Flags().Bool("dry-run", false, "print the plan with its time and memory; needs no GPU")
	cmd.Flags().Var(&end.opts.BetweenRuns, "between-runs", betweenRunsUsage)
	cmd.RunE = stoppable(func(cmd *cobra.Command, args []string) error {
		campaign, err := overrides.load(args)
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("repeat") && (*repeat < 1 || *repeat > mostRepeats) {
			return results.BadInput.Errorf("--repeat is %d: use a number from 1 to %d", *repeat, mostRepeats)
		}
		if *dryRun {
			plan, err := campaign.Plan(*shard)
			if err != nil {
				return err
			}
			return end.out.print(cmd.OutOrStdout(), plan.Cells, func(w io.Writer) {
				writePlan(w, plan)
				if pause := end.opts.BetweenRuns.Pause(); *repeat > 1 {
					fmt.Fprintf(w, "%d such runs, %v apart, take about %v.\n", *repeat, pause,
						wholeSeconds(float64(*repeat)*plan.Seconds+float64(*repeat-1)*pause.Seconds()))
				}
			})
		}
		progress := newDisplay(cmd.ErrOrStderr())
		opts := experiments.RunOptions{Device: *device, Out: cmp.Or(*dir, results.DefaultDir()), Shard: *shard, Repeat: *repeat}
		opts.BetweenRuns, opts.ThresholdPct = end.opts.BetweenRuns, end.opts.ThresholdPct
		opts.Observe = following(&opts.Out, progress)
		err = experiments.Run(cmd.Context(), campaign, opts)
		progress.close()
		if campaign.Original() != nil && !errors.Is(err, results.BadInput) {
			listChangedConditions(cmd.ErrOrStderr(), args[0], opts.Out)
		}
		if err = end.print(opts.Out, err); errors.Is(err, results.Stopped) {
			return fmt.Errorf("%w. To resume, run the same command with --out %s", err, shellQuote(opts.Out))
		}
		return err
	})
	return cmd
}

var errNoEnergy = errors.New("no trial has a usable energy; run 'flipwatt doctor'")

func writePlan(w io.Writer, plan experiments.Plan) {
	fmt.Fprintln(w, "temp\tworkload\tsize\tpatterns\trounds\twindow\ttime\tcard memory\thost memory")
	for _, c := range plan.Cells {
		fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%d\t%gs\t%v\t%s\t%s\n", c.TempSetting, c.Workload, humanize.IBytes(c.Bytes),
			c.Patterns, c.Rounds, c.WindowS, wholeSeconds(c.Seconds), humanize.IBytes(c.DeviceBytes), humanize.IBytes(c.HostBytes))
	}
	fmt.Fprintf(w, "\nPatterns, in the order of the first round: %s\n", strings.Join(plan.Patterns, ", "))
	fmt.Fprintf(w, "%d trials, about %v with warming up", plan.Trials, wholeSeconds(plan.Seconds))
	if plan.MostSeconds > plan.Seconds {
		fmt.Fprintf(w, " (up to %v if the card meets its power limit, or is hard to hold)", wholeSeconds(plan.MostSeconds))
	} else if plan.MostSeconds == 0 {
		fmt.Fprint(w, " (more if the card is cold, or slow to pass the gate)")
	}
	if plan.PrecisionPct > 0 {
		fmt.Fprintf(w, ", and more until every difference is within ±%g%%", plan.PrecisionPct)
	}
	fmt.Fprintln(w, ". The heaters take up to 60 MiB more of the card's memory.")
}

func wholeSeconds(seconds float64) time.Duration { return time.Duration(seconds) * time.Second }
