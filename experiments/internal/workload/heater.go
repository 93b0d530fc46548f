package workload

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// A Heater is arithmetic on random bits, which puts all its power into the die and none into the memory beside it.
type Heater struct {
	arena
	onAll gpu.Step
}

// OpenHeater keeps the FP32 units busy, which leaves the card's clock as it is.
func OpenHeater(dev gpu.Device) (*Heater, error) { return openHeater(dev, fp32Unit) }

// OpenTensorHeater keeps the tensor cores busy, and is OpenHeater on a card without them.
func OpenTensorHeater(dev gpu.Device) (*Heater, error) {
	if mmaFP16.workload(100).Refusal(dev.Properties()) != nil {
		return OpenHeater(dev)
	}
	return openHeater(dev, mmaFP16)
}

func openHeater(dev gpu.Device, u unit) (*Heater, error) {
	const patternBytes = 64 << 10
	opened, err := u.workload(100).Open(dev, patternBytes)
	if err != nil {
		return nil, fmt.Errorf("heater: %w", err)
	}
	in, bits := opened.(*instance), make([]byte, patternBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(bits) // it cannot fail
	random := in.alloc(gpu.OnDevice, patternBytes)
	if err = in.err; err == nil {
		err = cmp.Or(dev.Write(random, bits), in.LoadSecond(random), in.Load(random))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("heater: %w", err), in.Close())
	}
	return &Heater{in.arena, in.cycle.Steps[0]}, nil
}

// Step returns the launch on a share of the SMs, from 0 to 1. Its grid is empty if that comes to none.
func (h *Heater) Step(share float64) gpu.Step {
	step, sms := h.onAll, float64(h.onAll.Grid[0])
	step.Grid[0] = uint32(math.Round(share * sms))
	step.Model.FLOPs *= float64(step.Grid[0]) / sms
	step.Model.Apply = nil // nothing reads its output
	return step
}

// residentThreads is the number of threads that the card runs at once, in whole blocks.
func residentThreads(dev gpu.Device) uint64 {
	p := dev.Properties()
	return uint64(max(1, p.SMs*(p.ThreadsPerSM/gpu.BlockThreads))) * gpu.BlockThreads
}
