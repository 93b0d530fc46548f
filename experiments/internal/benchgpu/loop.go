package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strconv"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/flipwatt/flipwatt/experiments/internal/child"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/machine"
	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
)

// runLoop is the program that the measure part has flipwatt measure.
func runLoop(kind, device string) error {
	if os.Getenv(child.PhasesVariable) == "" {
		return errors.New("-loop runs only under flipwatt measure")
	}
	if len(os.Getenv("CUDA_VISIBLE_DEVICES")) > len("GPU-") {
		device = "0" // measure has hidden the other cards
	}
	card, err := machine.One(device)
	if err != nil {
		return err
	}
	dev, err := card.OpenDevice()
	if err != nil {
		return err
	}
	copies, err := openLoop(dev, "copy", gpu.Queued)
	if err != nil {
		return err
	}
	if kind == "steady" {
		return copies.steady()
	}
	launches, err := openLoop(dev, "launch", gpu.Synced)
	if err != nil {
		return err
	}
	return cmp.Or(copies.slowdown("a copy loop", 3, 500), launches.slowdown("a loop of awaited empty launches", 8, 80_000))
}

// A loop is a workload on 1 GiB of random data. It lives as long as the process.
type loop struct {
	dev   gpu.Device
	batch gpu.Batch
	steps int64
}

func openLoop(dev gpu.Device, name string, mode gpu.Mode) (loop, error) {
	const size = 1 << 30
	random, parseErr := pattern.Parse("random", "")
	data, allocErr := dev.Alloc(gpu.OnDevice, size)
	w, _ := workload.Lookup(name)
	instance, err := w.Open(dev, size)
	if err = cmp.Or(parseErr, allocErr, err); err != nil {
		return loop{}, err
	}
	if err := cmp.Or(random.Fill(context.Background(), dev, data, data, 1), instance.Load(data), dev.Sync()); err != nil {
		return loop{}, err
	}
	batch, err := dev.Prepare(mode, instance.Cycle().Steps...)
	return loop{dev, batch, int64(len(instance.Cycle().Steps))}, err
}

func (l loop) time(launches int64) (seconds float64, err error) {
	start := time.Now()
	err = cmp.Or(l.batch.Queue(launches/l.steps), l.dev.Sync())
	return time.Since(start).Seconds(), err
}

// steady copies for about 5 s on an H100, as a phase, and reports the processor time of flipwatt meanwhile.
func (l loop) steady() error {
	mark := func(line string) error { return os.WriteFile(os.Getenv(child.PhasesVariable), []byte(line), 0o600) }
	before, beforeErr := cpuSeconds(os.Getppid())
	beginErr := mark("begin copy\n")
	seconds, err := l.time(7000)
	endErr := mark("end copy\n")
	after, afterErr := cpuSeconds(os.Getppid())
	fmt.Printf(loopFigure, "flipwatt's use of one core while sampling, %", 100*(after-before)/seconds, "< 10")
	return cmp.Or(beforeErr, beginErr, err, endErr, afterErr)
}

// slowdown times the same work with flipwatt running and with it suspended, in turn. Two separate
// processes would differ by more than the sampler does.
func (l loop) slowdown(what string, pairs int, launches int64) error {
	signal := func(name string) error {
		return exec.Command("sh", "-c", `kill -"$0" "$1"`, name, strconv.Itoa(os.Getppid())).Run()
	}
	_, err := l.time(launches / 4)
	var slowerPct []float64
	for range pairs {
		stopErr := signal("STOP")
		alone, aloneErr := l.time(launches)
		continueErr := signal("CONT")
		sampled, sampledErr := l.time(launches)
		err = cmp.Or(err, stopErr, aloneErr, continueErr, sampledErr)
		slowerPct = append(slowerPct, 100*(sampled/alone-1))
	}
	mean, spread := stat.MeanStdDev(slowerPct, nil)
	fmt.Printf(loopFigure, fmt.Sprintf("sampling slows %s, %% (standard error %.2g)", what, spread/math.Sqrt(float64(pairs))), mean, "< 0.5")
	return err
}
