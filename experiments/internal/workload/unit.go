package workload

import "github.com/flipwatt/flipwatt/experiments/internal/gpu"

// A unit is a kind of arithmetic, and how to keep it busy on operands that stay in registers.
type unit struct {
	name    gpu.Part
	summary string
	format
	// A thread does opsPerRound in a round, where a multiply-add is two. A launch on all SMs does opsPerByte
	// of workBytes.
	opsPerRound, opsPerByte float64
	// bytesPerThread bounds the memory that prepare takes.
	bytesPerThread uint64
	// kernel chooses the kernel for a card, or says why there is none.
	kernel func(card gpu.Properties) (kernel, error)
	// prepare makes the buffers for rounds on a grid. It returns the kernel's arguments, and its model without the work.
	prepare func(in *instance, u unit, k kernel, g grid, rounds uint32) ([]any, gpu.Model)
}

type kernel struct{ module, entry string }

// always is the choice of a unit that has one kernel.
func always(module, entry string) func(gpu.Properties) (kernel, error) {
	return func(card gpu.Properties) (kernel, error) { return kernel{module, entry}, needsModule(module)(card) }
}

func (u unit) workload(sharePct int) Workload {
	return define(Workload{
		Name: string(u.name), Summary: u.summary, DeviceBytes: u.deviceBytes, Paired: true, TakesPart: true, Type: u.Type,
		needs: func(card gpu.Properties) error { _, err := u.kernel(card); return err },
	}, func(in *instance) error {
		card := in.dev.Properties()
		k, err := u.kernel(card)
		g := onShare(float64(card.SMs), sharePct, arithmeticThreads)
		args, model := u.job(in, k, g, u.rounds(card, in.size))
		in.repeat(g.launch(k.module, k.entry, model, args...))
		return err
	})
}

func (u unit) deviceBytes(uint64) uint64 { return mostSMs * arithmeticThreads * u.bytesPerThread }

// rounds does not depend on the share, so a launch takes the same time at every rate.
func (u unit) rounds(card gpu.Properties, size uint64) uint32 {
	return roundsFor(u.opsPerByte*workBytes(card, size), float64(card.SMs)*arithmeticThreads*u.opsPerRound)
}

func (u unit) job(in *instance, k kernel, g grid, rounds uint32) ([]any, gpu.Model) {
	args, model := u.prepare(in, u, k, g, rounds)
	model.Unit, model.FLOPs = u.name, float64(g.threads())*float64(rounds)*u.opsPerRound
	return args, model
}
