package main

import (
	"cmp"
	"fmt"

	"github.com/flipwatt/flipwatt/analysis"
)

// long adds a run of 3 s windows to the folder. It must follow the default runs at once, since a card's surroundings
// drift by degrees within minutes.
func (b *bench) long() error {
	_, _, err := b.verb(longRun, "run", "--window", "3s", "--no-perf")
	return err
}

const longRun = "long-windows"

// bias holds the difference in watts of the 3 s windows against that of the three default runs before them. The earlier
// ones met a colder card, on which every difference is smaller. It needs no GPU.
func (b *bench) bias() error {
	const before = 3
	short, err := b.defaultRuns()
	if len(short) < before {
		return cmp.Or(err, errNoDefaultRuns)
	}
	long, err := rowsOf(b.dir(longRun), "")
	if err != nil {
		return fmt.Errorf("run the part long into the same -out first: %w", err)
	}
	for pattern, target := range map[string]string{"random": "0.995 to 1.005", "ones": ""} {
		var meanW float64
		for _, run := range short[len(short)-before:] {
			meanW += run.rows[pattern].DiffW.Float64() / before
		}
		b.ratio(pattern+", difference in watts against 3 s windows", meanW, long[pattern].DiffW.Float64(), target)
	}
	return nil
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
