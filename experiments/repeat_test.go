package experiments

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/engine"
	"github.com/flipwatt/flipwatt/experiments/internal/machine"
	"github.com/flipwatt/flipwatt/results"
)

func TestRepeatedRunsAreSeparateSpacedAndResumable(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	opts := RunOptions{Device: "sim:levels", Out: t.TempDir(), Repeat: 3, Observe: func(p Progress) {
		if strings.HasPrefix(p.Phase, "run 2 of 3, round 2") {
			stop()
		}
	}}
	if err := Run(ctx, load(t, ""), opts); !errors.Is(err, results.Stopped) {
		t.Fatal(err)
	}
	first := trialsOf(t, filepath.Join(opts.Out, "1"))
	if err := Run(t.Context(), load(t, ""), opts); err != nil {
		t.Fatal(err)
	}
	second, third := trialsOf(t, filepath.Join(opts.Out, "2")), trialsOf(t, filepath.Join(opts.Out, "3"))
	start, _ := time.Parse(time.RFC3339, third[0].StartUTC)
	if apart := start.Sub(lastEnd(filepath.Join(opts.Out, "2"))); apart < 5*time.Minute {
		t.Errorf("the last run began after %v", apart)
	}
	if again := trialsOf(t, filepath.Join(opts.Out, "1")); len(again) != len(first) || second[len(second)-1].Session != 1 ||
		third[0].RunID == first[0].RunID || third[0].PowerW == first[0].PowerW {
		t.Errorf("%+v\n%+v\n%+v", again, second, third)
	}
	if row := rowsOf(t, opts.Out)["random"]; row.Runs != 3 || row.N != 9 {
		t.Errorf("%+v", row)
	}
	if err := Run(t.Context(), load(t, "rounds=4"), opts); !errors.Is(err, results.BadInput) {
		t.Errorf("another campaign: %v", err)
	}
}

func TestRepeatRefusesASingleRunsDirectory(t *testing.T) {
	dir := mustRun(t, "sim", "rounds=1")
	err := Run(t.Context(), load(t, "rounds=1"), RunOptions{Device: "sim", Out: dir, Repeat: 2})
	if _, statErr := os.Stat(filepath.Join(dir, "1")); !errors.Is(err, results.BadInput) || statErr == nil {
		t.Error(err, statErr)
	}
}

func TestOnARealCardASeriesWaitsAndCanBeStopped(t *testing.T) {
	for name, maxTime := range map[string]time.Duration{"interrupted": 0, "--max-time": time.Minute} {
		ctx, stop := context.WithCancelCause(t.Context())
		var folders []string
		s := series{2, time.Hour, maxTime, []machine.Card{{}}, engine.Options{Dir: t.TempDir(), Observe: func(p Progress) {
			if p.Phase == "run 2 of 2, waiting" && p.Left > 50*time.Minute {
				stop(errors.New(name))
			}
		}}}
		err := s.run(ctx, func(_ []machine.Card, each engine.Options) error {
			folders = append(folders, filepath.Base(each.Dir))
			return Run(ctx, load(t, "rounds=1"), RunOptions{Device: "sim", Out: each.Dir})
		})
		if stop(nil); !errors.Is(err, results.Stopped) || !strings.Contains(err.Error(), name) || !slices.Equal(folders, []string{"1"}) {
			t.Errorf("%v after %v", err, folders)
		}
	}
}
