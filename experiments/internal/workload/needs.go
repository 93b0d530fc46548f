package workload

import (
	"fmt"

	"github.com/flipwatt/flipwatt/cuda"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// needsModule holds a card against what a module of kernels, or cuBLAS, asks for.
func needsModule(module string) func(gpu.Properties) error {
	return func(card gpu.Properties) error {
		if card.Simulated && module == "cublas" {
			return nil
		}
		return cuda.CheckModule(module,
			cuda.Properties{Major: card.Major, Minor: card.Minor, CUDAVersion: card.CUDAVersion})
	}
}

// Refusal says, as results.Unsupported, why a card or its machine cannot run the workload at any size. It is nil
// if they can.
func (w Workload) Refusal(card gpu.Properties) error {
	if w.needs == nil {
		return nil
	}
	if err := w.needs(card); err != nil {
		return fmt.Errorf("workload %s cannot run here: %w", w.Name, err)
	}
	return nil
}
