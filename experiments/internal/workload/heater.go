package workload

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

const (
	heaterMaxBytes = 256 << 20
	// heaterBytesPerThread shortens the launches of a small chip.
	heaterBytesPerThread = 1024
	heaterFMAsPerVector  = 162
)

// A Heater is a load that can take a card to its power limit.
type Heater struct {
	arena
	step gpu.Step
}

// OpenHeater warms the whole card, with a copy of random data and FMAs on the way. It allocates and fills
// two buffers of up to 256 MiB, in at most a 16th of the free memory.
func OpenHeater(dev gpu.Device) (*Heater, error) {
	free, err := dev.FreeBytes()
	if err != nil {
		return nil, err
	}
	size := min(heaterMaxBytes, free/32, residentThreads(dev)*heaterBytesPerThread)
	size = max(1, size/SizeMultiple) * SizeMultiple

	h := &Heater{arena: arena{dev: dev}}
	src, dst := h.alloc(gpu.OnDevice, size), h.alloc(gpu.OnDevice, size)
	if err = h.err; err == nil {
		err = gpu.Do(dev, randomFill(src))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("heater: %w", err), h.Close())
	}
	model := gpu.Model{Bytes: 2 * float64(size), FLOPs: 2 * heaterFMAsPerVector * float64(vectors(src)), Data: src}
	h.step = gpu.Launch("heater", "heat", vectors(src), model, dst, src, vectors(src))
	return h, nil
}

// OpenDieHeater puts all its power into the die, and none into the memory beside it: it keeps the tensor cores
// busy on random bits. At the same power, that leaves the die of an H100 about 10 °C warmer. A card without
// such tensor cores gets the other heater.
func OpenDieHeater(dev gpu.Device) (*Heater, error) {
	const patternBytes = 1 << 20
	products := mmaFP16.workload(100)
	if products.Refusal(dev.Properties()) != nil {
		return OpenHeater(dev)
	}
	opened, err := products.Open(dev, patternBytes)
	if err != nil {
		return nil, fmt.Errorf("heater: %w", err)
	}
	in := opened.(*instance)
	random := in.alloc(gpu.OnDevice, patternBytes)
	if err = in.err; err == nil {
		err = cmp.Or(gpu.Do(dev, randomFill(random)), in.LoadSecond(random), in.Load(random))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("heater: %w", err), in.Close())
	}
	return &Heater{in.arena, in.cycle.Steps[0]}, nil
}

// Steps returns the steps to repeat.
func (h *Heater) Steps() []gpu.Step { return []gpu.Step{h.step} }

// residentThreads is the number of threads that the card runs at once, in whole blocks.
func residentThreads(dev gpu.Device) uint64 {
	p := dev.Properties()
	return uint64(max(1, p.SMs*(p.ThreadsPerSM/gpu.BlockThreads))) * gpu.BlockThreads
}

func randomFill(dst gpu.Buffer) gpu.Step {
	model := gpu.Model{Bytes: float64(dst.Bytes), Apply: func(m gpu.Memory) {
		random, words := rand.New(rand.NewPCG(1, 1)), m.Words(dst)
		for i := range words {
			words[i] = random.Uint32()
		}
	}}
	return gpu.Launch("heater", "heater_fill", dst.Bytes/8, model, dst, dst.Bytes/8)
}
