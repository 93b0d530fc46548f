package workload

import (
	"fmt"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// A mix is a kernel of mixed.cu, whose threads take turns at reading a level and at a unit's arithmetic.
// No cost in the atlas comes from one, so they can test what it predicts.
type mix struct {
	level level
	unit  unit
	// readsPerRound of the unit keep both busy for a good part of the time on an H100.
	readsPerRound uint32
}

var mixes = []mix{
	{mainMemory, fp32Unit, 2},
	{mainMemory, mmaInt8, 1},
	{l2Cache, fp64Unit, 6},
	{l2Cache, mmaBF16, 1},
	{l1Cache, fp16Unit, 12},
	{sharedMemory, mmaFP16, 4},
	{mainMemory, fp16Unit, 2},
	{l1Cache, int32Unit, 12},
}

func init() {
	for _, m := range mixes {
		registerPart(m.name(), false, m.workload)
	}
}

func (m mix) name() string { return fmt.Sprintf("%s+%s", m.level.name, m.unit.name) }

// Mixed returns the names of the workloads that use two parts at once. They run on a share only.
func Mixed() (names []string) {
	for _, m := range mixes {
		names = append(names, m.name())
	}
	return names
}

func (m mix) workload(sharePct int) Workload {
	return define(Workload{
		Name: m.name(), Paired: true, TakesPart: true, Type: m.unit.Type, needs: needsModule("mixed"),
		DeviceBytes: func(size uint64) uint64 { return m.level.deviceBytes(size) + m.unit.deviceBytes(size) },
	}, func(in *instance) error {
		card := in.dev.Properties()
		k, err := m.unit.kernel(card)
		g := onShare(float64(card.SMs), sharePct, arithmeticThreads)
		rounds := min(m.unit.rounds(card, in.size), mostRounds/m.readsPerRound)
		reading := m.level.prepare(in, g, rounds*m.readsPerRound)
		reading.expectEach(in)
		args, computing := m.unit.job(in, k, g, rounds)
		both := reading.model
		both.Unit, both.FLOPs = computing.Unit, computing.FLOPs
		both.Apply = func(memory gpu.Memory) { reading.model.Apply(memory); computing.Apply(memory) }
		args = append(append(reading.args, m.readsPerRound), args...)
		in.repeat(g.launch("mixed", m.level.entry+"_"+k.entry, both, args...))
		return err
	})
}
