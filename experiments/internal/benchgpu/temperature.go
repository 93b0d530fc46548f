package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"strconv"

	"github.com/flipwatt/flipwatt/analysis"
)

const heldRun = "temperature-held"

// held runs the temperature campaign over 8 °C around where the last default run levelled off. That is about all that
// an H100 can hold.
func (b *bench) held() error {
	runs, err := b.defaultRuns()
	if len(runs) == 0 {
		return cmp.Or(err, errNoDefaultRuns)
	}
	last := runs[len(runs)-1].rows
	levelC := math.Floor((last["zeros"].TempMeanC.Float64() + last["random"].TempMeanC.Float64()) / 2)
	targets := fmt.Sprintf("%g..%g+4", levelC-4, levelC+4)
	_, took, err := b.verb(heldRun, "run", "temperature", "--temp", targets)
	if err != nil {
		return err
	}
	summary, err := analysis.Analyze([]string{b.dir(heldRun)}, analysis.Options{})
	if err != nil {
		return err
	}
	var worstC float64
	for _, row := range summary.Rows() {
		targetC, _ := strconv.ParseFloat(row.TempSetting, 64) // it was given as a number
		worstC = max(worstC, math.Abs(row.TempMeanC.Float64()-targetC))
		if half := row.DiffWHigh.Float64() - row.DiffW.Float64(); !math.IsNaN(half) {
			b.figure(fmt.Sprintf("at %s °C (%+.1f W), half-width, W", row.TempSetting, row.DiffW.Value), half, "≤ 1.5")
		}
	}
	name := fmt.Sprintf("at %s °C, in %.0f s, a pattern's furthest from its target, °C", targets, took.Seconds())
	b.figure(name, worstC, "≤ 1")
	return nil
}

// reach asks for two targets that no card reaches.
func (b *bench) reach() error {
	for _, target := range []string{"85", "10"} {
		_, took, err := b.verb("reach-"+target, "run", "--temp", target, "--rounds", "1", "--no-perf")
		if exit := (*exec.ExitError)(nil); !errors.As(err, &exit) || exit.ExitCode() != 3 {
			return errors.Join(fmt.Errorf("--temp %s did not end with exit code 3", target), err)
		}
		b.figure("giving up on "+target+" °C, s", took.Seconds(), "≤ 90")
	}
	return nil
}
