package main

import (
	"fmt"
	"log"
	"path/filepath"
)

// original runs the bit-flip program, which takes over five minutes, and flipwatt on its kernel.
func (b *bench) original() error {
	if b.reference == "" {
		log.Println("leaving out the bit-flip program: no -reference")
		return nil
	}
	if _, _, err := b.verb("scalar", "run",
		"--workload", "copy-scalar", "--patterns", "zeros,random", "--rounds", "6", "--no-perf"); err != nil {
		return err
	}
	_, took, err := b.command("bitflip", filepath.Join(b.reference, "bitflip"), b.device, "268435456", "45")
	if err != nil {
		return err
	}
	if _, _, err := b.command("import", b.flipwatt, "import", b.dir("bitflip.log"),
		"--size", "1GiB", "--out", b.dir("bitflip")); err != nil {
		return err
	}
	theirs, err := rowsOf(b.dir("bitflip"), "")
	if err != nil {
		return err
	}
	scalar, err := rowsOf(b.dir("scalar"), "")
	if err != nil {
		return err
	}
	b.ratio("copy-scalar against bitflip, random against zeros, %",
		scalar["random"].DiffPct.Float64(), theirs["random"].DiffPct.Float64(), "within 1.5 points")
	runs, err := b.defaultRuns()
	if len(runs) == 0 {
		return err
	}
	b.ratio("copy against bitflip's, GB/s",
		runs[0].rows["random"].GBps.Float64(), theirs["random"].GBps.Float64(), "≥ 1.2")
	for _, pattern := range compared {
		r := theirs[pattern]
		b.ratio(fmt.Sprintf("%s, cost against bitflip's (%+.2f ± %.2f%% in %.0f s)",
			pattern, r.DiffPct.Float64(), halfWidth(r), took.Seconds()),
			summarise(runs, pattern).cost(), halfWidth(r)*halfWidth(r)*took.Seconds(), "≤ 0.04")
	}
	return nil
}
