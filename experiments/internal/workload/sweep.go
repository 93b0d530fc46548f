package workload

import (
	"math/bits"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

// As in sweep.h.
const (
	sweepTileBytes = 4 << 10
	nearTiles      = 8
)

// pastL1 is the kernel whose warps share out their rounds.
const pastL1 = "sweep_past_l1"

const (
	mostL2Bytes = 32 << 20
	// smBytesPerCycle is a low figure for what one SM draws from main memory. Hopper's reach nearly twice that.
	smBytesPerCycle = 32
)

// A level is a kind of memory, and how to make it serve all of a kernel's reads.
type level struct {
	name          gpu.Part
	summary       string
	module, entry string
	// tiles is how many of them are read over and over, given the L2 cache and the size.
	tiles func(l2Bytes, size uint64) uint64
	// bytesPerByte of workBytes are read in a launch on all SMs, so that it lasts for several of the sensor's periods.
	bytesPerByte float64
}

func fewTiles(_, _ uint64) uint64 { return nearTiles }

var (
	// A buffer that L2 could hold much of is repeated until it cannot.
	mainMemory = level{
		gpu.MainMemory, "read the buffer from main memory", "sweep", pastL1,
		func(l2Bytes, size uint64) uint64 { return max(1, max(size, 4*l2Bytes)/sweepTileBytes) }, 16,
	}
	// A large L2 is in two halves that each keep a copy, so a quarter of it leaves room to spare.
	l2Cache = level{
		"read-l2", "read as much of the pattern as fills a quarter of the L2 cache, over and over and past L1",
		"sweep", pastL1,
		func(l2Bytes, _ uint64) uint64 { return 1 << bits.Len64(min(l2Bytes/4, mostL2Bytes)/sweepTileBytes/2) }, 48,
	}
	l1Cache = level{
		"read-l1", "read 32 KiB of the pattern over and over from each SM's L1 cache",
		"sweep_l1", "sweep_l1", fewTiles, 32,
	}
	sharedMemory = level{
		"read-shared", "read 32 KiB of the pattern over and over from each SM's shared memory",
		"sweep", "sweep_shared", fewTiles, 32,
	}
)

func init() {
	for _, l := range []level{mainMemory, l2Cache, l1Cache, sharedMemory} {
		registerPart(string(l.name), l.name != gpu.MainMemory, l.workload)
	}
}

func (l level) workload(sharePct int) Workload {
	return define(Workload{
		Name: string(l.name), Summary: l.summary, DeviceBytes: l.deviceBytes, TakesPart: l.name != gpu.MainMemory, needs: needsModule(l.module),
	}, func(in *instance) error {
		card := in.dev.Properties()
		sms := float64(card.SMs)
		if l.name == gpu.MainMemory && card.PeakGBps() > 0 && card.SMClockMHz > 0 {
			// Some of the SMs are sure to be enough for the full rate, so the share is of those.
			sms = min(sms, 1000*card.PeakGBps()/(smBytesPerCycle*card.SMClockMHz))
		}
		g := onShare(sms, sharePct, sweepThreads)
		rounds := roundsFor(l.bytesPerByte*workBytes(card, in.size), sms*sweepThreads/warpThreads*sweepTileBytes)
		if l.name == gpu.MainMemory { // even a few SMs read the whole buffer
			rounds = max(rounds, roundsFor(float64(l.tiles(card.L2Bytes, in.size)), float64(g.threads()/warpThreads)))
		}
		s := l.prepare(in, g, rounds)
		if s.args = append(s.args, rounds); l.entry == pastL1 {
			s.args = append(s.args, s.expectTotals(in))
		} else {
			s.expectEach(in)
		}
		in.repeat(g.launch(l.module, l.entry, s.model, s.args...))
		return nil
	})
}

func (l level) deviceBytes(size uint64) uint64 {
	return l.tiles(4*mostL2Bytes, size)*sweepTileBytes + 2*4*mostSMs*sweepThreads + 4*warpThreads
}

// A sweep is some rounds of reading on a grid.
type sweep struct {
	args  []any // of its kernel, before the rounds
	model gpu.Model
	// The plain step leaves in expected what each thread's own rounds sum to.
	out, expected gpu.Buffer
	plain         gpu.Step
	firstWarp     derivation
}

// prepare makes the buffers of a sweep.
func (l level) prepare(in *instance, g grid, rounds uint32) sweep {
	tiles, warps := l.tiles(in.dev.Properties().L2Bytes, in.size), g.threads()/warpThreads
	src := in.operand(format{Type: tensor.Uint32}, tiles*sweepTileBytes)
	stride := warps | 1 // as in sweep.h
	if l.name == gpu.MainMemory && tiles > stride {
		// Each warp then comes back to its own tiles only, and finds none that another has just brought into L2.
		tiles -= tiles % stride
	}
	out, expected := in.alloc(gpu.OnDevice, 4*g.threads()), in.alloc(gpu.OnDevice, 4*g.threads())
	firstWarp := derivation(func(read reader) []uint32 {
		sums := make([]uint32, warpThreads)
		fill(sums, []uint32{rounds})
		for round := range min(uint64(rounds), tiles) {
			visits := uint32(ceilDiv(uint64(rounds)-round, tiles))
			for i, word := range read(src, round*stride%tiles*sweepTileBytes/4, sweepTileBytes/4) {
				sums[i/4%warpThreads] += visits * word
			}
		}
		return sums
	})
	plain := gpu.Model{Apply: firstWarp.into(expected)}
	return sweep{
		args: []any{out, src, uint32(tiles)}, out: out, expected: expected, firstWarp: firstWarp,
		plain: g.launch("sweep", "sweep_expected", plain, expected, src, uint32(tiles), rounds),
		model: gpu.Model{
			Level: l.name, Bytes: float64(warps) * float64(rounds) * sweepTileBytes, Data: src, Apply: firstWarp.into(out),
		},
	}
}

// expectEach is for a kernel whose threads do their own rounds.
func (s sweep) expectEach(in *instance) { in.expectDerived(s.out, s.firstWarp, s.expected, s.plain) }

// expectTotals is for pastL1, in which only each lane's total over the warps is fixed. It returns the kernel's counter.
func (s sweep) expectTotals(in *instance) (taken gpu.Buffer) {
	taken = in.alloc(gpu.OnDevice, 4*warpThreads)
	in.onLoadFixed(s.plain, poisonInverse(s.out, s.expected), poisonConstant(taken, 0))
	totals := func(words []uint32) []uint32 {
		lanes := make([]uint32, warpThreads)
		for i, word := range words {
			lanes[i%warpThreads] += word
		}
		return lanes
	}
	model := gpu.Model{Apply: func(m gpu.Memory) {
		m.Words(in.wrong)[0] += uint32(differing(totals(m.Words(s.out)), totals(m.Words(s.expected))))
	}}
	in.onVerify(func(gpu.Buffer) gpu.Step {
		return grid{1, warpThreads}.launch("sweep", "sweep_compare", model, in.wrong, s.out, s.expected, uint32(s.out.Words()))
	})
	// The first warp must hold its own rounds' sum, and what the other warps lack of theirs.
	in.outputs = append(in.outputs, output{buffer: s.out, derive: func(read reader) []uint32 {
		others := func(b gpu.Buffer) []uint32 { return totals(read(b, warpThreads, b.Words()-warpThreads)) }
		sums, owed, held := s.firstWarp(read), others(s.expected), others(s.out)
		for lane := range sums {
			sums[lane] += owed[lane] - held[lane]
		}
		return sums
	}})
	return taken
}
