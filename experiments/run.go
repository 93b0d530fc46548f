package experiments

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/experiments/internal/engine"
	"github.com/flipwatt/flipwatt/experiments/internal/machine"
	"github.com/flipwatt/flipwatt/experiments/internal/stop"
	"github.com/flipwatt/flipwatt/results"
)

// Progress is the state of a measurement on one card: its phase, temperature, power and trials.
type Progress = engine.Progress

// RunOptions say where a campaign runs.
type RunOptions struct {
	// Device is a CUDA ordinal, a UUID, a list of these, "all" or "sim". Empty means card 0.
	Device string
	// Out is the run directory. With a list of cards or "all", each card gets a subdirectory.
	Out string
	// Shard is "i/n" to run only that share of the rounds.
	Shard string
	// BetweenRuns is the card's own variation between runs, for a campaign with a precision.
	BetweenRuns analysis.BetweenRuns
	// ThresholdPct adds rounds until the differences can be judged against it, as analysis.Analyze then does.
	ThresholdPct results.Float
	// Repeat, if it is positive, makes that many separate runs in the folders 1, 2, … of Out. They are BetweenRuns.Pause apart.
	Repeat int
	// Observe, if set, is called several times a second from each card's goroutine, and must return at once.
	Observe func(Progress)
}

var errNoOut = results.BadInput.Errorf("no run directory is named; results.DefaultDir makes up a name")

// Run measures a campaign, or what is left of it if Out holds an earlier attempt. When ctx ends it
// returns a results.Stopped error; whatever the error, finished rows are on disk and the same call resumes.
func Run(ctx context.Context, c *Campaign, opts RunOptions) error {
	p, err := c.plan(opts.Shard)
	if err != nil {
		return err
	}
	if p.BetweenRuns, p.ThresholdPct = opts.BetweenRuns, opts.ThresholdPct; opts.Out == "" {
		return errNoOut
	}
	if p.ThresholdPct.Known && len(p.Operands())*len(p.Workloads) < 2 {
		return results.BadInput.Errorf("--threshold judges one pattern or workload against another: add a second")
	}
	if err := c.checkNotOriginal(opts.Out); err != nil {
		return err
	}
	var ownKernels []string
	for _, w := range c.resolved.Workloads {
		if w.Spec != nil {
			ownKernels = append(ownKernels, w.Spec.Entry)
		}
	}
	cards, err := machine.Select(opts.Device, ownKernels...)
	if err != nil {
		return err
	}
	inputs, err := c.resolved.HashInputs(ctx, func(done, total uint64) {
		const slowBytes = 1 << 30
		if card := cards[0].Properties; opts.Observe != nil && total >= slowBytes {
			opts.Observe(Progress{Card: card.Ordinal, Simulated: card.Simulated,
				Phase: fmt.Sprintf("hashing %s, %d%%", humanize.IBytes(total), 100*done/total)})
		}
	})
	if err != nil {
		return stop.Explain(ctx, err)
	}
	one := engine.Options{Dir: opts.Out, ToolVersion: Version(), Observe: opts.Observe}
	for _, input := range inputs {
		if input.Use != "" {
			one.Note += input.Path + ": " + input.Use + "\n"
		}
	}
	once := func(cards []machine.Card, one engine.Options) error {
		if one.Card = cards[0]; len(cards) == 1 && !strings.EqualFold(opts.Device, "all") {
			return engine.Run(ctx, p, inputs, one)
		}
		if _, err := os.Stat(filepath.Join(one.Dir, results.ManifestFile)); err == nil {
			return results.BadInput.Errorf("%s holds a run of one card; resume it with one --device, or choose another --out", one.Dir)
		}
		return sideBySide(cards, one, func(each engine.Options) error { return engine.Run(ctx, p, inputs, each) })
	}
	if opts.Repeat < 1 {
		return once(cards, one)
	}
	return series{opts.Repeat, opts.BetweenRuns.Pause(), p.MaxTime, cards, one}.run(ctx, once)
}

// checkNotOriginal keeps a repeat from passing for done because its original is.
func (c *Campaign) checkNotOriginal(out string) error {
	original := c.Original()
	if original == nil {
		return nil
	}
	runs, _ := results.Find(out) // a new directory has none
	for _, run := range runs {
		if run.Manifest != nil && run.Manifest.RunID == original.RunID {
			return results.BadInput.Errorf("--out %s holds the run that is to be repeated; choose a new one. "+
				"To resume that run, give its first command again", out)
		}
	}
	return nil
}

// inOwnFolder gives one of several cards its subdirectory.
func inOwnFolder(shared engine.Options, card machine.Card) engine.Options {
	each := inFolder(shared, filepath.Join(shared.Dir, fmt.Sprint("gpu", card.Properties.Ordinal)))
	each.Card = card
	return each
}

// inFolder moves a run to a folder of the directory that the caller named.
func inFolder(shared engine.Options, dir string) engine.Options {
	each := shared
	each.Dir = dir
	each.Observe = func(p Progress) {
		if p.MovedTo != "" {
			p.MovedTo = filepath.Dir(p.MovedTo)
		}
		if shared.Observe != nil {
			shared.Observe(p)
		}
	}
	return each
}

// sideBySide runs every card to its end, whatever happens to the others. The cards take turns at
// the work that needs the machine alone, and go on together.
func sideBySide(cards []machine.Card, shared engine.Options, run func(engine.Options) error) error {
	var turn sync.Mutex
	var taken, finished sync.WaitGroup
	taken.Add(len(cards))
	errs := make([]error, len(cards))
	for i, card := range cards {
		finished.Go(func() {
			hadTurn := sync.OnceFunc(taken.Done)
			defer hadTurn()
			each := inOwnFolder(shared, card)
			if i > 0 {
				each.Note = ""
			}
			each.Alone = func(work func()) {
				turn.Lock()
				work()
				turn.Unlock()
				hadTurn()
				taken.Wait()
			}
			if err := run(each); err != nil {
				errs[i] = fmt.Errorf("card %d: %w", card.Properties.Ordinal, err)
			}
		})
	}
	finished.Wait()
	return errors.Join(errs...)
}
