package workload

import "github.com/flipwatt/flipwatt/experiments/internal/gpu"

func init() {
	registerCopy("copy", "copy on the card, 16 bytes a thread, launches queued", Cycle{Graphable: true}, copyVectors)
	registerCopy("copy-scalar", "copy on the card, 4 bytes a thread, with a wait after each launch, as the original bit-flip study does",
		Cycle{Mode: gpu.Synced}, copyWords)
	registerCopy("memcpy", "the driver's own copy on the card", Cycle{}, gpu.Copy)
}

// registerCopy adds a workload that copies there and back, so that a word that goes wrong in any
// repetition is still wrong at the end.
func registerCopy(name, summary string, how Cycle, step func(dst, src gpu.Buffer) gpu.Step) {
	register(define(Workload{Name: name, Summary: summary, DeviceBytes: times(2)}, func(in *instance) error {
		a, b := in.loaded(gpu.OnDevice, in.size), in.poisoned()
		in.expectPattern(a)
		in.expectPattern(b)
		in.cycle = how
		in.cycle.Steps, in.cycle.Bytes = []gpu.Step{step(b, a), step(a, b)}, 2*float64(in.size)
		return nil
	}))
}

func copyVectors(dst, src gpu.Buffer) gpu.Step {
	return gpu.Launch("copy", "copy_vector", vectors(src), mapping(dst, src, identity), dst, src, vectors(src))
}

func copyWords(dst, src gpu.Buffer) gpu.Step {
	return gpu.Launch("copy", "copy_scalar", src.Words(), mapping(dst, src, identity), dst, src, src.Words())
}
