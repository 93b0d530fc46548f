package workload

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

// An instance is the Instance of every workload. A workload's build function allocates its buffers,
// sets its cycle and says what each buffer must hold; loading and verifying follow from that.
type instance struct {
	arena
	size, usedBytes uint64
	cycle           Cycle
	// wrong is the counter that the checks add to.
	wrong gpu.Buffer
	// loads and checks give, for a pattern, the steps that Load and Verify run in order.
	loads, secondLoads, checks []func(pattern gpu.Buffer) gpu.Step
	outputs                    []output
	// operands are what the work takes in, if that is not simply the pattern's first usedBytes.
	operands               []gpu.Buffer
	first, smaller, second gpu.Buffer
	// smallerIsLoaded holds from LoadSmaller to the end of the next Load.
	smallerIsLoaded bool
}

// define completes a workload from its memory needs and its build function.
func define(w Workload, build func(*instance) error) Workload {
	buffers := w.DeviceBytes
	w.DeviceBytes = func(size uint64) uint64 { return buffers(size) + counterBytes }
	if w.HostBytes == nil {
		w.HostBytes = times(0)
	}
	w.Open = func(dev gpu.Device, size uint64) (Instance, error) {
		if size == 0 || size%SizeMultiple != 0 {
			return nil, results.BadInput.Errorf("workload %s: the size, %d bytes, must be a positive multiple of %d", w.Name, size, SizeMultiple)
		}
		if err := w.Refusal(dev.Properties()); err != nil {
			return nil, err
		}
		in := &instance{arena: arena{dev: dev}, size: size}
		in.wrong = in.alloc(gpu.OnDevice, counterBytes)
		err := build(in)
		if err = errors.Join(in.err, err); err == nil {
			err = in.tryCycle()
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("workload %s: %w", w.Name, err), in.Close())
		}
		return in, nil
	}
	return w
}

// times is the memory need of n buffers of the size.
func times(n uint64) func(size uint64) uint64 { return func(size uint64) uint64 { return n * size } }

// tryCycle has the driver compile and check the cycle, so that faults show before any time is spent.
func (in *instance) tryCycle() error {
	batch, err := in.dev.Prepare(in.cycle.Mode, in.cycle.Steps...)
	if err != nil {
		return err
	}
	return batch.Close()
}

// repeat makes a cycle of one kernel whose model gives its bytes and operations.
func (in *instance) repeat(step gpu.Step) {
	in.cycle = Cycle{Steps: []gpu.Step{step}, Graphable: true, Bytes: step.Model.Bytes, FLOPs: step.Model.FLOPs}
}

func (in *instance) onLoad(step func(pattern gpu.Buffer) gpu.Step) { in.loads = append(in.loads, step) }
func (in *instance) onVerify(step func(pattern gpu.Buffer) gpu.Step) {
	in.checks = append(in.checks, step)
}

// onLoadFixed is for steps that are the same whatever the pattern.
func (in *instance) onLoadFixed(steps ...gpu.Step) {
	for _, step := range steps {
		in.onLoad(func(gpu.Buffer) gpu.Step { return step })
	}
}

// loaded allocates a buffer that Load fills with the start of the pattern.
func (in *instance) loaded(space gpu.Space, bytes uint64) gpu.Buffer {
	b := in.alloc(space, bytes)
	in.usedBytes = max(in.usedBytes, bytes)
	in.take(b)
	in.onLoad(func(pattern gpu.Buffer) gpu.Step { return gpu.Copy(b, pattern.Slice(0, bytes)) })
	return b
}

// input is loaded for a device buffer that must stay as it is.
func (in *instance) input(bytes uint64) gpu.Buffer {
	b := in.loaded(gpu.OnDevice, bytes)
	in.onVerify(func(pattern gpu.Buffer) gpu.Step { return compare(in.wrong, b, pattern) })
	return b
}

// poisoned allocates a device buffer that Load makes differ from the pattern in every word.
func (in *instance) poisoned() gpu.Buffer {
	b := in.alloc(gpu.OnDevice, in.size)
	in.onLoad(func(pattern gpu.Buffer) gpu.Step { return poisonInverse(b, pattern) })
	return b
}

// expectPattern says that the cycle must leave the pattern in a device buffer.
func (in *instance) expectPattern(b gpu.Buffer) {
	in.onVerify(func(pattern gpu.Buffer) gpu.Step { return compare(in.wrong, b, pattern) })
	in.outputs = append(in.outputs, output{buffer: b, define: identity})
}

// expectResult says that the cycle must leave in out what a second, plain kernel makes of the pattern.
// define is the same in Go.
func (in *instance) expectResult(out gpu.Buffer, define definition, plain func(dst, pattern gpu.Buffer) gpu.Step) {
	expected := in.alloc(gpu.OnDevice, out.Bytes)
	in.onLoad(func(pattern gpu.Buffer) gpu.Step { return plain(expected, pattern) })
	in.onLoad(func(gpu.Buffer) gpu.Step { return poisonInverse(out, expected) })
	in.onVerify(func(gpu.Buffer) gpu.Step { return compare(in.wrong, out, expected) })
	in.outputs = append(in.outputs, output{buffer: out, define: define})
}

func (in *instance) Cycle() Cycle { return in.cycle }

func (in *instance) take(b gpu.Buffer) {
	if b.Bytes > in.first.Bytes {
		in.first, b = b, in.first
	}
	if b.Bytes < min(in.first.Bytes, in.size) {
		in.smaller = b
	}
}

func (in *instance) Takes() (first, smaller, second gpu.Buffer) {
	return in.first, in.smaller, in.second
}

func (in *instance) Used(pattern gpu.Buffer) []gpu.Buffer {
	if in.usedBytes > 0 {
		return []gpu.Buffer{pattern.Slice(0, in.usedBytes)}
	}
	return in.operands
}

func (in *instance) LoadSecond(pattern gpu.Buffer) error { return in.run(in.secondLoads, pattern) }

func (in *instance) LoadSmaller(pattern gpu.Buffer) error {
	in.smallerIsLoaded = true
	return gpu.Do(in.dev, gpu.Copy(in.smaller, pattern.Slice(0, in.smaller.Bytes)))
}

func (in *instance) Load(pattern gpu.Buffer) error {
	defer func() { in.smallerIsLoaded = false }()
	return in.run(in.loads, pattern)
}

func (in *instance) Verify(pattern gpu.Buffer) (results.Int, error) {
	wrong, err := count(in.dev, in.wrong, func() error { return in.run(in.checks, pattern) })
	// Unchanged inputs alone do not show that the work was done.
	if err != nil || wrong == 0 && len(in.outputs) == 0 {
		return results.Int{}, err
	}
	return results.Some(int64(wrong)), nil
}

func (in *instance) run(stages []func(gpu.Buffer) gpu.Step, pattern gpu.Buffer) error {
	if pattern.Bytes != in.size {
		return fmt.Errorf("the pattern has %d bytes, but the workload was opened for %d", pattern.Bytes, in.size)
	}
	steps := make([]gpu.Step, len(stages))
	for i, stage := range stages {
		steps[i] = stage(pattern)
	}
	return gpu.Do(in.dev, steps...)
}

const counterBytes = 8

// count returns what run adds to a counter on the device.
func count(dev gpu.Device, counter gpu.Buffer, run func() error) (uint64, error) {
	var value [counterBytes]byte
	if err := dev.Write(counter, value[:]); err != nil {
		return 0, err
	}
	if err := run(); err != nil {
		return 0, err
	}
	err := dev.Read(value[:], counter)
	return binary.LittleEndian.Uint64(value[:]), err
}
