package pattern

import (
	"slices"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// scanGroup is the number of items that one thread of scan.cu joins.
const scanGroup = 16

// scan returns the steps that join each of count items with all those a multiple of lanes before it:
// 4-byte items for the operation "xor", 8-byte ones for "sum". On the simulator they change nothing.
func scan(operation string, data gpu.Buffer, count, lanes uint64) []gpu.Step {
	var up, down []gpu.Step
	rows := divideUp(count, lanes)
	for stride := uint64(1); stride < rows; stride *= scanGroup {
		threads := lanes * divideUp(rows, stride*scanGroup)
		model := gpu.Model{Bytes: float64(data.Bytes / stride), Data: data}
		up = append(up, gpu.Launch("scan", operation+"_up", threads, model, data, count, lanes, stride))
		down = append(down, gpu.Launch("scan", operation+"_down", threads, model, data, count, lanes, stride))
	}
	slices.Reverse(down)
	return append(up, down...)
}
