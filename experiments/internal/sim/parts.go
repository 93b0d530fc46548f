package sim

import "github.com/flipwatt/flipwatt/experiments/internal/gpu"

const (
	sms = 132
	// busyW is what the card draws above idle while any SM works.
	busyW = 20
)

// A part has a rate on all SMs, and a cost for each byte or operation on zeros and on random data.
// The figures are made up, to be of the right size.
type part struct{ perS, zerosPJ, randomPJ float64 }

var parts = map[gpu.Part]part{
	gpu.MainMemory: {8e12, 75, 125}, // until the memory is the limit
	"read-l2":      {8e12, 22, 45},
	"read-l1":      {32e12, 6, 9.5},
	"read-shared":  {32e12, 4.5, 8},
	gpu.FP32:       {flopsPerS, 3, 7},
	"fma-fp64":     {32e12, 5, 12},
	"fma-fp16":     {120e12, 1.5, 3},
	"imad":         {32e12, 3.5, 8},
	"mma-fp16":     {650e12, 0.25, 1.05},
	"mma-bf16":     {650e12, 0.25, 0.95},
	"mma-int8":     {1300e12, 0.1, 0.42},
	"mma-fp8":      {1900e12, 0.1, 0.36},
}

func usesParts(step gpu.Step) bool { return step.Model.Level != "" || step.Model.Unit != "" }

// partsCost is cost for a step that names the parts that it uses.
func partsCost(step gpu.Step, activity float64) (seconds, extraJ float64) {
	model, share := step.Model, 1.0
	if blocks := step.Grid[0]; blocks > 0 {
		share = min(1, float64(blocks)/sms)
	}
	use := func(name gpu.Part, amount float64) {
		if p, ok := parts[name]; ok {
			seconds = max(seconds, amount/(p.perS*share))
			extraJ += amount * (p.zerosPJ + (p.randomPJ-p.zerosPJ)*activity) * 1e-12
		}
	}
	use(model.Level, model.Bytes)
	use(model.Unit, model.FLOPs)
	if model.Level == gpu.MainMemory {
		seconds = max(seconds, model.Bytes/dramBytesPerS)
	}
	seconds = max(seconds, launchInterval.Seconds())
	return seconds, extraJ + busyW*seconds
}
