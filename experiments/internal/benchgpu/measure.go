package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// measure holds 'flipwatt measure' against 'flipwatt run' on the same copy, and finds what sampling costs.
func (b *bench) measure() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if _, _, err := b.verb("run-5s", "run", "--patterns", "random", "--baseline", "random", "--window", "5s", "--rounds", "2", "--no-perf"); err != nil {
		return err
	}
	steady, _, err := b.verb("measure-5s", "measure", "--rounds", "2", "--", self, "-device", b.device, "-loop", "steady")
	if err != nil {
		return err
	}
	paused, _, err := b.verb("measure-paused", "measure", "--temp", "off", "--rounds", "1", "--", self, "-device", b.device, "-loop", "paused")
	if err != nil {
		return err
	}
	byRun, err := rowsOf(b.dir("run-5s"), "copy")
	if err != nil {
		return err
	}
	byMeasure, err := rowsOf(b.dir("measure-5s"), "phase:copy")
	if err != nil {
		return err
	}
	b.ratio("measure against run, W", byMeasure[filepath.Base(self)].PowerW.Float64(), byRun["random"].PowerW.Float64(), "0.99 to 1.01")
	for line := range bytes.Lines(append(steady, paused...)) {
		var name, target string
		var value float64
		if _, err := fmt.Sscanf(string(line), loopFigure, &name, &value, &target); err == nil {
			b.figure(name, value, target)
		}
	}
	return nil
}

// loopFigure is the line in which the measured program reports a figure.
const loopFigure = "figure %q %g %q\n"

// cpuSeconds is the processor time that a process has used.
func cpuSeconds(pid int) (float64, error) {
	const ticksPerSecond, userField, systemField = 100, 11, 12 // counted from after the program's name
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	user, _ := strconv.ParseFloat(string(fields[userField]), 64) // the kernel writes numbers
	system, _ := strconv.ParseFloat(string(fields[systemField]), 64)
	return (user + system) / ticksPerSecond, nil
}
