package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/results"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status DIR...",
		Short: "Show how far a campaign is, also while it runs",
		Long: `Show the state of each run in or below DIR: running, complete, stopped (by a signal or
--max-time), failed, or killed (it ended without a word). Trials that were abandoned and run again
do not count as done. The time left is the rest of the plan at the pace so far; with --precision the
plan is only the least that will run.

status only reads. It tells running from killed by the directory's lock, so on a file system whose
locks do not span hosts, ask on the host of the run.`,
		Example: `  flipwatt status runs/density
  flipwatt status runs --format csv`,
		Args: cobra.MinimumNArgs(1),
	}
	format := addFormatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		runs, err := results.Find(args...)
		if err != nil {
			return err
		}
		rows := make([]results.Progress, len(runs))
		for i, run := range runs {
			if rows[i], err = run.Progress(); err != nil {
				return err
			}
			if rows[i].State != results.StatusRunning {
				printWarnings(cmd, run.Warnings)
			}
		}
		return format.print(cmd.OutOrStdout(), rows, func(w io.Writer) { writeStatus(w, rows, args) })
	}
	return cmd
}

func writeStatus(w io.Writer, rows []results.Progress, args []string) {
	fmt.Fprintln(w, "directory\tstate\ttrials\tflagged\tabandoned\ttime left")
	for _, p := range rows {
		state, trials, left := p.State, strconv.Itoa(p.Done), "-"
		if p.Simulated {
			state += " (simulated)"
		}
		if p.Planned.Known {
			trials += fmt.Sprintf(" of %d (%d%%)", p.Planned.Value, 100*int64(p.Done)/p.Planned.Value)
		}
		if p.LeftS.Value > 0 {
			left = max(time.Second, time.Duration(p.LeftS.Value+0.5)*time.Second).String()
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%d\t%s\n", p.Dir, state, trials, p.Flagged, p.Abandoned, left)
	}
	fmt.Fprintln(w)
	for _, step := range nextSteps(rows, args) {
		fmt.Fprintln(w, step)
	}
}

func nextSteps(rows []results.Progress, args []string) []string {
	var steps []string
	add := func(step string) {
		if !slices.Contains(steps, step) {
			steps = append(steps, step)
		}
	}
	for _, p := range rows {
		if p.Error != "" && p.State != results.StatusFailed {
			add(p.Error)
		}
		switch p.State {
		case results.StatusRunning:
			add("Still running. The rows so far can already be analysed.")
		case results.StatusFailed:
			add(fmt.Sprintf("%s failed: %s", p.Dir, cmp.Or(p.Error, "no reason was recorded")))
			fallthrough
		case results.StatusStopped, results.StateKilled:
			if p.Command == "run" {
				add("To resume, give the same command again with the same --out. An unfinished round is done again.")
			} else if p.Command != "import" {
				add(fmt.Sprintf("flipwatt %s does not resume: give the command again with a new --out.", p.Command))
			}
		}
	}
	steps = append(steps, missingShards(rows)...)
	if slices.ContainsFunc(rows, func(p results.Progress) bool { return p.Done > 0 }) {
		add("For the results: flipwatt analyze " + strings.Join(args, " "))
	} else if len(steps) == 0 {
		add("There are no trials here. For performance figures, use flipwatt compare or flipwatt report.")
	}
	return steps
}

// missingShards speaks up if rows hold some of a campaign's shards, but not all.
func missingShards(rows []results.Progress) []string {
	seen := map[int]map[int]bool{} // by the number of shards
	for _, p := range rows {
		var i, n int
		if _, err := fmt.Sscanf(p.Shard, "%d/%d", &i, &n); err != nil {
			continue
		}
		if seen[n] == nil {
			seen[n] = map[int]bool{}
		}
		seen[n][i] = true
	}
	var gaps []string
	for _, n := range slices.Sorted(maps.Keys(seen)) {
		if len(seen[n]) < n {
			gaps = append(gaps, fmt.Sprintf("Only %d of %d shards are here: the others have not started, or are elsewhere.", len(seen[n]), n))
		}
	}
	return gaps
}
