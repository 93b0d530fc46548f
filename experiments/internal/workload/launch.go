package workload

import "github.com/flipwatt/flipwatt/experiments/internal/gpu"

// Launch names the one workload that has no output, and so leaves nothing unverified.
const Launch = "launch"

func init() {
	register(define(Workload{
		Name:        Launch,
		Summary:     "launch an empty kernel of one thread; it touches no data, so there is nothing to verify",
		DeviceBytes: times(0),
	}, func(in *instance) error {
		step := gpu.Launch("launch", "launch_empty", 1, gpu.Model{})
		step.Block[0] = 1
		in.cycle = Cycle{Steps: []gpu.Step{step}}
		return nil
	}))
}
