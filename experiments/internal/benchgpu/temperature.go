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

// held runs the temperature campaign several times, over 8 °C around where the last default run levelled off. That is
// about all that an H100 can hold.
func (b *bench) held() error {
	runs, err := b.defaultRuns()
	if len(runs) == 0 {
		return cmp.Or(err, errNoDefaultRuns)
	}
	last := runs[len(runs)-1].rows
	levelC := math.Floor((last["zeros"].TempMeanC.Float64() + last["random"].TempMeanC.Float64()) / 2)
	var dirs []string
	byTarget := make([]estimates, 3)
	for run := range separateRuns {
		name := fmt.Sprint("held-", run+1)
		_, took, err := b.verb(name, "run", "temperature", "--temp", fmt.Sprintf("%g..%g+4", levelC-4, levelC+4))
		if err != nil {
			return err
		}
		differences, err := b.heldFigures(fmt.Sprintf("%s (%.0f s)", name, took.Seconds()), b.dir(name))
		if err != nil {
			return err
		}
		for i, row := range differences {
			byTarget[i].add(row.DiffW.Float64(), row.DiffWHigh.Float64())
		}
		dirs = append(dirs, b.dir(name))
	}
	b.honesty("held", byTarget)
	_, err = b.heldFigures("held, pooled", dirs...)
	return err
}

// heldFigures reports on runs, and returns their row with a difference at each target.
func (b *bench) heldFigures(name string, dirs ...string) (differences []analysis.Row, err error) {
	summary, err := analysis.Analyze(dirs, analysis.Options{})
	if err != nil {
		return nil, err
	}
	var worstC float64
	for _, row := range summary.Rows() {
		targetC, _ := strconv.ParseFloat(row.TempSetting, 64) // it was given as a number
		worstC = max(worstC, math.Abs(row.TempMeanC.Float64()-targetC))
		if half := row.DiffWHigh.Float64() - row.DiffW.Float64(); !math.IsNaN(half) {
			b.figure(fmt.Sprintf("%s at %s °C (%+.1f W), half-width, W", name, row.TempSetting, row.DiffW.Value), half, "≤ 1.5")
			differences = append(differences, row)
		}
	}
	b.figure(name+", a pattern's furthest from its target, °C", worstC, "≤ 1")
	return differences, nil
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
