package experiments

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/machine"
	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/perf"
	"github.com/flipwatt/flipwatt/experiments/internal/recorder"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

// BenchOptions are the settings of Bench.
type BenchOptions struct {
	perf.BenchOptions
	// Workloads, Patterns and Sizes are lists as a campaign's flags take them. By default all
	// workloads run on 1 GiB of random data.
	Workloads, Patterns, Sizes string
	// Energy first runs them as a short campaign in the same directory, which Observe follows as it does in Run.
	Energy  bool
	Observe func(Progress)
}

// A BenchRow is the speed of one workload on one pattern and size.
type BenchRow = perf.BenchRow

// Bench times and verifies workloads. With an error it still returns the rows that finished.
func Bench(ctx context.Context, target Target, opts BenchOptions) (rows []BenchRow, err error) {
	target.Out, target.Log = cmp.Or(target.Out, results.DefaultDir()), cmp.Or(target.Log, io.Discard)
	c, err := opts.campaign(target.Label)
	if err := errors.Join(err, perf.CheckBench(opts.BenchOptions)); err != nil {
		return nil, err
	}
	card, err := machine.One(target.Device)
	if err != nil {
		return nil, err
	}
	if c.Workloads, err = runnable(c.Workloads, card, target.Log, opts.Workloads == ""); err != nil {
		return nil, err
	}
	var trials []results.Trial
	measure := func(r *perf.Recording) (err error) {
		rows, err = r.Bench(ctx, c, opts.BenchOptions, trials)
		return err
	}
	if !opts.Energy {
		err = perf.Record(target, "bench", Version(), measure)
		return rows, err
	}
	if trials, err = energyTrials(ctx, &target, card, c, opts.Observe); err == nil {
		err = perf.Extend(target, card, Version(), measure)
	}
	return rows, err
}

// runnable refuses workloads that the card cannot run or, if they are only the default, leaves them out and says so.
func runnable(workloads []workload.Workload, card machine.Card, log io.Writer, byDefault bool) (kept []workload.Workload, err error) {
	for _, w := range workloads {
		switch err := w.Refusal(card.Properties); {
		case err == nil:
			kept = append(kept, w)
		case !byDefault:
			return nil, err
		default:
			fmt.Fprintf(log, "left out: %v\n", err)
		}
	}
	return kept, nil
}

// energyTrials runs the campaign, or what an earlier attempt left of it, and returns the card's rows.
// If the directory is renamed meanwhile, target.Out follows it.
func energyTrials(ctx context.Context, target *Target, card machine.Card, c *campaign.Campaign,
	observe func(Progress)) (trials []results.Trial, err error) {
	if _, err := os.Stat(filepath.Join(target.Out, results.MetricsFile)); err == nil {
		return nil, results.BadInput.Errorf("%s already holds %s; flipwatt never overwrites, so choose another --out", target.Out, results.MetricsFile)
	}
	device := target.Device
	if !card.Properties.Simulated {
		device = strconv.Itoa(card.Properties.Ordinal) // "all" would get a subdirectory, even for one card
	}
	opts := RunOptions{Device: device, Out: target.Out, Observe: func(p Progress) {
		if target.Out = cmp.Or(p.MovedTo, target.Out); observe != nil {
			observe(p)
		}
	}}
	if err := runInWindowThatFits(ctx, *c, opts); errors.Is(err, results.Stopped) {
		return nil, fmt.Errorf("%w. To resume, run the same command with --out %s", err, target.Out)
	} else if err != nil {
		return nil, err
	}
	warnOfSessions(target.Log, target.Out)
	err = results.ScanTrials(filepath.Join(target.Out, results.TrialsFile), func(t results.Trial) error {
		if t.GPUUUID == card.Properties.UUID {
			trials = append(trials, t)
		}
		return nil
	})
	return trials, err
}

// warnOfSessions tells of the failures and doubts of every session, since the table rests on the rows of them all.
func warnOfSessions(log io.Writer, dir string) {
	runs, _ := results.Find(filepath.Join(dir, results.ManifestFile)) // if it cannot be read, perf.Extend says so
	for _, run := range runs {
		warnings := run.Failures
		for _, session := range run.Manifest.Sessions {
			for _, doubt := range session.Doubts {
				if text := doubt.Message + ". " + doubt.Remedy; !slices.Contains(warnings, text) {
					warnings = append(warnings, text)
				}
			}
		}
		for _, text := range warnings {
			fmt.Fprintf(log, "warning: %s.\n", text)
		}
	}
}

// runInWindowThatFits lengthens the window for a slow sensor, since bench has no flag for it.
func runInWindowThatFits(ctx context.Context, c campaign.Campaign, opts RunOptions) error {
	var earlier struct{ Window string }
	if m, err := results.ReadManifest(opts.Out); err == nil && json.Unmarshal(m.Campaign, &earlier) == nil {
		window, _ := time.ParseDuration(earlier.Window) // if it is damaged, Run says so
		c.Window = max(c.Window, window)
	}
	err := Run(ctx, &Campaign{&c}, opts)
	if short, ok := errors.AsType[recorder.WindowError](err); ok && earlier.Window == "" {
		c.Window = short.Least + short.Least/10 // the next self-test may find a slightly longer period
		return Run(ctx, &Campaign{&c}, opts)
	}
	return err
}

// campaign resolves the lists. It adds no baseline to the patterns: if zeros is not among them, the last takes its place.
func (o BenchOptions) campaign(label string) (*campaign.Campaign, error) {
	var all []string
	for _, w := range workload.All() {
		all = append(all, w.Name)
	}
	settings := map[string]string{
		"workloads": cmp.Or(o.Workloads, strings.Join(all, ",")), "patterns": cmp.Or(o.Patterns, "random"), "sizes": cmp.Or(o.Sizes, "1GiB"),
		"rounds": "2", "window": "1s", "perf": "false", "label": label,
	}
	listed, err := campaign.ParsePatterns(settings["patterns"]) // if they are wrong, Load says so
	if err == nil && !slices.ContainsFunc(listed, func(p pattern.Pattern) bool { return p.Name() == "zeros" }) {
		if last := listed[len(listed)-1]; !campaign.DependsOnWorkload(last) { // which could not be a baseline
			settings["baseline"] = last.Name()
		}
	}
	return campaign.Load("", settings)
}
