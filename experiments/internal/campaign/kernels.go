package campaign

import "github.com/flipwatt/flipwatt/experiments/internal/workload"

func (c *Campaign) declareKernels(v value) ([]workload.Workload, error) {
	if v.name != "" {
		return nil, v.errorf("this build cannot load users' kernels")
	}
	return nil, nil
}
