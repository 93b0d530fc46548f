package main

import (
	"errors"
	"fmt"
	"math"
	"os/exec"

	"github.com/flipwatt/flipwatt/results"
)

func inBandPct(trials []results.Trial) float64 {
	var inBand float64
	for _, t := range trials {
		if math.Abs(t.TempStartC.Float64()-t.TempTargetC.Float64()) <= 1 {
			inBand++
		}
	}
	return 100 * inBand / float64(len(trials))
}

// temperature runs the temperature campaign around where this card levels off, and two targets that no card reaches.
func (b *bench) temperature() error {
	if _, _, err := b.verb("level", "run", "--rounds", "1", "--no-perf"); err != nil {
		return err
	}
	trials, err := b.trials("level")
	if err != nil {
		return err
	}
	levelC := trials[0].TempTargetC.Value
	targets := fmt.Sprintf("%g,%g,%g", levelC-3, levelC, levelC+3)
	if _, _, err := b.verb("temperature", "run", "temperature", "--temp", targets); err != nil {
		return err
	}
	if trials, err = b.trials("temperature"); err != nil {
		return err
	}
	b.figure(fmt.Sprintf("of %d trials at %s °C, %% that start within 1 °C", len(trials), targets), inBandPct(trials), "≥ 95")
	for _, target := range []string{"85", "10"} {
		_, took, err := b.verb("reach-"+target, "run", "--temp", target, "--rounds", "1", "--no-perf")
		if exit := (*exec.ExitError)(nil); !errors.As(err, &exit) || exit.ExitCode() != 3 {
			return errors.Join(fmt.Errorf("--temp %s did not end with exit code 3", target), err)
		}
		b.figure("giving up on "+target+" °C, s", took.Seconds(), "≤ 90")
	}
	return nil
}
