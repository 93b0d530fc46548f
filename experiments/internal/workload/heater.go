package workload

import (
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

// A Heater is the hottest load that flipwatt has: a copy of random data with FMAs on the way.
type Heater struct {
	arena
	step gpu.Step
}

// OpenHeater allocates and fills two buffers of up to 256 MiB, in at most a 16th of the free memory.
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
