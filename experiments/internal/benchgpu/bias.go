package main

import (
	"cmp"
	"fmt"

	"github.com/flipwatt/flipwatt/analysis"
)

// bias holds the default runs' differences in watts against those of 3 s windows, and runs an A/A control.
// In a long window a hungry pattern is warmer than the baseline, so the slope that the temperature part
// found takes both protocols to equal temperatures.
func (b *bench) bias() error {
	const longRuns = 2
	short, err := b.defaultRuns()
	if len(short) == 0 {
		return cmp.Or(err, errNoDefaultRuns)
	}
	sweep, err := rowsOf(b.dir("held"), "")
	if err != nil {
		return fmt.Errorf("run the part temperature into the same -out first: %w", err)
	}
	var long []timedRun
	for i := range longRuns {
		name := fmt.Sprint("long-", i)
		if _, _, err := b.verb(name, "run", "--window", "3s", "--rounds", "2", "--seed", fmt.Sprint(i+1), "--no-perf"); err != nil {
			return err
		}
		rows, err := rowsOf(b.dir(name), "")
		if err != nil {
			return err
		}
		long = append(long, timedRun{rows: rows})
	}
	for _, pattern := range compared {
		b.ratio(pattern+", difference in watts against 3 s windows", meanDiffW(short, pattern, 0), meanDiffW(long, pattern, 0), "")
		slope := sweep["zeros"].WPerC.Float64()
		b.ratio(pattern+", the same at equal die temperatures", meanDiffW(short, pattern, slope), meanDiffW(long, pattern, slope), "0.99 to 1.01")
	}
	return b.control()
}

func meanDiffW(runs []timedRun, pattern string, wPerC float64) (meanW float64) {
	for _, run := range runs {
		r, baseline := run.rows[pattern], run.rows["zeros"]
		meanW += (r.DiffW.Float64() - wPerC*(r.TempMeanC.Float64()-baseline.TempMeanC.Float64())) / float64(len(runs))
	}
	return meanW
}

func (b *bench) control() error {
	if _, _, err := b.verb("control", "run", "--control", "--no-perf"); err != nil {
		return err
	}
	summary, err := analysis.Analyze([]string{b.dir("control")}, analysis.Options{})
	if err != nil {
		return err
	}
	c := summary.Groups[0].Control
	b.ratio("control against its half-width, points", c.DiffPct.Float64(), c.CIHighPct.Float64()-c.DiffPct.Float64(), "-1 to 1")
	return nil
}
