package workload

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// The threads of a block, as in part.h.
const (
	sweepThreads      = 1024
	arithmeticThreads = 512
)

const (
	warpThreads = 32
	// mostSMs bounds the memory that is declared before the card is known.
	mostSMs = 256
	// mostRounds is as far as a kernel's float can count.
	mostRounds = 1 << 24
)

// A grid has one block for each SM that works. The card gives each block an SM of its own while it has idle ones.
type grid struct{ blocks, blockThreads uint64 }

// onShare is the grid for a percentage of the given SMs.
func onShare(sms float64, sharePct int, blockThreads uint64) grid {
	return grid{uint64(min(mostSMs, max(1, math.Round(sms*float64(sharePct)/100)))), blockThreads}
}

func (g grid) threads() uint64 { return g.blocks * g.blockThreads }

func (g grid) launch(module, entry string, model gpu.Model, args ...any) gpu.Step {
	return gpu.Step{
		Module: module, Entry: entry, Args: args, Model: model,
		Grid: [3]uint32{uint32(g.blocks), 1, 1}, Block: [3]uint32{uint32(g.blockThreads), 1, 1},
	}
}

// workBytes is what the work of a launch is in proportion to: the size, but never so little that starting the launch
// and fetching its operands would count. On an H100 that is 528 MiB.
func workBytes(card gpu.Properties, size uint64) float64 {
	return max(float64(size), float64(card.SMs*card.ThreadsPerSM*card.ThreadsPerSM))
}

// roundsFor is how many rounds of a thread make a total of work.
func roundsFor(total, perRound float64) uint32 {
	return uint32(min(mostRounds, max(1, math.Round(total/perRound))))
}

// sharers make the workloads that can run on a share of the SMs. Their names are those without the share.
var sharers = map[string]func(sharePct int) Workload{}

// registerPart adds a workload that takes a share and, if listed, also runs under its name alone.
func registerPart(name string, listed bool, onShare func(sharePct int) Workload) {
	if sharers[name] = onShare; listed {
		register(onShare(100))
	}
}

// Sharers returns the names that OnShare takes, in order.
func Sharers() []string { return slices.Sorted(maps.Keys(sharers)) }

// OnShare returns one of Sharers on a percentage of the SMs, from 1 to 100. It is named as in read-l2@40%.
func OnShare(name string, sharePct int) Workload {
	w := sharers[name](sharePct)
	w.Name, w.SharePct = fmt.Sprintf("%s@%d%%", name, sharePct), sharePct
	return w
}

// Part is the workload's name without its share.
func (w Workload) Part() string {
	part, _, _ := strings.Cut(w.Name, "@")
	return part
}

// A derivation gives the start of an output from the buffers that the kernel reads. Like a definition, it stands in
// for the kernel on the simulator, and CrossCheck holds the kernel to it.
type derivation func(read reader) []uint32

// A reader returns n words of a buffer.
type reader func(b gpu.Buffer, first, n uint64) []uint32

// into makes the simulator repeat the derived words over dst.
func (d derivation) into(dst gpu.Buffer) func(gpu.Memory) {
	return func(m gpu.Memory) {
		fill(m.Words(dst), d(func(b gpu.Buffer, first, n uint64) []uint32 {
			held, words := m.Words(b), make([]uint32, n)
			fill(words[copy(words, held[first%uint64(len(held)):]):], held)
			return words
		}))
	}
}

// expectDerived says that the cycle must leave in out what the steps, run by Load, leave in expected.
func (in *instance) expectDerived(out gpu.Buffer, derive derivation, expected gpu.Buffer, steps ...gpu.Step) {
	in.onLoadFixed(append(steps, poisonInverse(out, expected))...)
	in.onVerify(func(gpu.Buffer) gpu.Step { return compare(in.wrong, out, expected) })
	in.outputs = append(in.outputs, output{buffer: out, derive: derive})
}
