package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/flipwatt/flipwatt/analysis"
)

// long adds a run of 3 s windows to the folder. It must follow the default runs at once: it does not warm the card,
// and a card's surroundings drift by degrees within minutes.
func (b *bench) long() error {
	earlier, _ := filepath.Glob(b.dir("long-*/trials.csv")) // a bad pattern matches nothing
	_, _, err := b.verb(fmt.Sprint("long-", len(earlier)), "run",
		"--window", "3s", "--rounds", "2", "--temp", "off", "--no-perf")
	return err
}

// bias holds the default runs' differences in watts against those of 3 s windows. It needs no GPU.
// In a long window a hungry pattern is warmer than the baseline, so the slope that the temperature part
// found takes both protocols to equal temperatures.
func (b *bench) bias() error {
	short, err := b.defaultRuns()
	if len(short) == 0 {
		return cmp.Or(err, errNoDefaultRuns)
	}
	stored := cmp.Or(b.stored, b.out)
	paths, _ := filepath.Glob(filepath.Join(stored, "long-*", "trials.csv"))
	var long []timedRun
	for _, path := range paths {
		rows, err := rowsOf(filepath.Dir(path), "")
		if err != nil {
			return err
		}
		if rows["zeros"].GPUUUID == short[0].rows["zeros"].GPUUUID {
			long = append(long, timedRun{rows: rows})
		}
	}
	if long == nil {
		return errors.New("run the part long on the same card, into the same -out, first")
	}
	compare := func(name string, wPerC float64, target string) {
		for _, pattern := range compared {
			b.ratio(pattern+name, meanDiffW(short, pattern, wPerC), meanDiffW(long, pattern, wPerC), target)
		}
	}
	compare(", difference in watts against 3 s windows", 0, "")
	sweep, err := rowsOf(filepath.Join(stored, heldRun), "")
	if err != nil {
		return fmt.Errorf("run the part temperature into the same -out first: %w", err)
	}
	compare(", the same at equal die temperatures", sweep["zeros"].WPerC.Float64(), "0.99 to 1.01")
	return nil
}

func meanDiffW(runs []timedRun, pattern string, wPerC float64) (meanW float64) {
	for _, run := range runs {
		r, baseline := run.rows[pattern], run.rows["zeros"]
		meanW += r.DiffW.Float64() - wPerC*(r.TempMeanC.Float64()-baseline.TempMeanC.Float64())
	}
	return meanW / float64(len(runs))
}

// control measures the baseline twice, as if it were two patterns.
func (b *bench) control() error {
	if _, _, err := b.verb("control", "run", "--control", "--no-perf"); err != nil {
		return err
	}
	summary, err := analysis.Analyze([]string{b.dir("control")}, analysis.Options{})
	if err != nil {
		return err
	}
	c := summary.Groups[0].Control
	diffPct := c.DiffPct.Float64()
	b.ratio("control against its half-width, points", diffPct, c.CIHighPct.Float64()-diffPct, "-1 to 1")
	return nil
}
