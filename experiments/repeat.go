package experiments

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/engine"
	"github.com/flipwatt/flipwatt/experiments/internal/machine"
	"github.com/flipwatt/flipwatt/experiments/internal/stop"
	"github.com/flipwatt/flipwatt/results"
)

// A series is separate runs of one campaign, with pauses in which the cards forget the last.
type series struct {
	runs           int
	pause, maxTime time.Duration
	cards          []machine.Card
	engine.Options
}

// run makes the runs that Dir does not hold yet, each in a folder with its number.
func (s series) run(ctx context.Context, once func([]machine.Card, engine.Options) error) error {
	if _, err := os.Stat(filepath.Join(s.Dir, results.ManifestFile)); err == nil {
		return results.BadInput.Errorf("%s holds a single run; resume it without --repeat, or choose another --out", s.Dir)
	}
	var dir atomic.Pointer[string] // it may be renamed meanwhile
	dir.Store(&s.Dir)
	folder := func(run int) string { return filepath.Join(*dir.Load(), strconv.Itoa(run)) }
	start := time.Now()
	for run := 1; run <= s.runs; run++ {
		each, cards := inFolder(s.Options, folder(run)), s.cards
		observe := each.Observe
		each.Observe = func(p Progress) {
			if p.MovedTo != "" {
				dir.Store(new(filepath.Dir(p.MovedTo)))
			}
			p.Phase = fmt.Sprintf("run %d of %d, %s", run, s.runs, p.Phase)
			observe(p)
		}
		if run > 1 {
			each.Note = ""
			var wait time.Duration
			if begun, _ := results.Find(folder(run)); begun == nil { // a folder that is not there has no runs
				wait = time.Until(lastEnd(folder(run - 1)).Add(s.pause))
			}
			if cards[0].Properties.Simulated {
				cards, wait = machine.Later(cards, time.Duration(run-1)*s.pause, wait), 0
			}
			if s.maxTime > 0 && time.Since(start)+wait > s.maxTime {
				return results.Stopped.Errorf("stopped at --max-time")
			}
			if err := s.wait(ctx, wait, each.Observe); err != nil {
				return err
			}
		}
		each.Spent = time.Since(start)
		if err := once(cards, each); err != nil {
			return err
		}
	}
	return nil
}

// lastEnd is when the last trial in or below a folder ended.
func lastEnd(dir string) (end time.Time) {
	runs, _ := results.Find(dir) // that run has just been read, or written
	for _, run := range runs {
		_ = results.ScanTrials(filepath.Join(run.Dir, results.TrialsFile), func(t results.Trial) error {
			start, _ := time.Parse(time.RFC3339, t.StartUTC)
			if at := start.Add(time.Duration(t.DurationS.Value * float64(time.Second))); at.After(end) {
				end = at
			}
			return nil
		})
	}
	return end
}

// wait holds no card. It lasts no longer than the pause, whatever the clock of the last run's host said.
func (s series) wait(ctx context.Context, d time.Duration, observe func(Progress)) error {
	for end := time.Now().Add(min(d, s.pause)); time.Now().Before(end); {
		for _, card := range s.cards {
			observe(Progress{Card: card.Properties.Ordinal, Phase: "waiting", Left: time.Until(end)})
		}
		select {
		case <-ctx.Done():
			return stop.Reason(ctx)
		case <-time.After(min(time.Second, time.Until(end))):
		}
	}
	return nil
}
