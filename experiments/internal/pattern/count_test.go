package pattern

import (
	"math/bits"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/gputest"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/results"
)

// plainStats defines results.BitStats, a byte at a time.
func plainStats(words []uint32) results.BitStats {
	data := asBytes(words)
	mean := func(from, to int, lines func(i int) int) results.Float {
		total := 0
		for i := from; i < to; i++ {
			total += lines(i)
		}
		return results.Some(float64(total) / float64(8*max(0, to-from)))
	}
	differing := func(i, j int) int { return bits.OnesCount8(data[i] ^ data[j]) }
	toggle := func(back int) results.Float {
		return mean(back, len(data), func(i int) int { return differing(i, i-back) })
	}
	dbi := func(back int) results.Float {
		return mean(back, len(data), func(i int) int { return min(differing(i, i-back), 8-differing(i, i-back)) })
	}
	s := results.BitStats{
		OnesFraction: mean(0, len(data), func(i int) int { return bits.OnesCount8(data[i]) }),
		Toggle4B:     toggle(4), Toggle8B: toggle(8), Toggle16B: toggle(16), Toggle32B: toggle(32),
		Toggle64B: toggle(64),
		DBI1B:     dbi(1), DBI2B: dbi(2), DBI4B: dbi(4), DBI8B: dbi(8), DBI16B: dbi(16), DBI32B: dbi(32),
	}
	if sectors := len(data) / 32; sectors > 1 {
		s.ToggleFar = mean(0, 32*sectors, func(i int) int {
			return differing(i, 32*int(farSector(uint64(i/32), uint64(sectors)))+i%32)
		})
	}
	return s
}

func checkCount(t *testing.T, dev gpu.Device, spec string, bytes int) {
	t.Helper()
	words := defined(t, spec, bytes/4, testSeed)
	must(t, withCopy(dev, asBytes(words), func(b gpu.Buffer) error {
		got, err := Count(dev, b)
		if want := plainStats(words); got != want {
			t.Errorf("%s at %d bytes:\n got %v\nwant %v", spec, bytes, got, want)
		}
		return err
	}))
}

func TestCountMatchesDefinition(t *testing.T) {
	onEachDevice(t, func(t *testing.T, dev gpu.Device) {
		for _, spec := range []string{"ones", "block:3", "random", "normal:fp16", "toggle:0.9:8"} {
			for _, bytes := range []int{16, 32, 48, 64, 80, 96, 4096, 70_000} {
				checkCount(t, dev, spec, bytes)
			}
		}
	})
}

func TestCountWhereThreadsTakeSeveralVectors(t *testing.T) {
	checkCount(t, gputest.Open(t), "density:0.25", (maxCountThreads+1001)*vectorBytes)
}

func TestCountLeavesFiguresUnknownOnShortBuffers(t *testing.T) {
	dev := sim.New(sim.Options{})
	s, err := Count(dev, alloc(t, dev, 32))
	must(t, err)
	if !s.Toggle16B.Known || s.Toggle32B.Known || s.Toggle64B.Known || s.DBI32B.Known || s.ToggleFar.Known {
		t.Errorf("32 bytes gave %v", s)
	}
}

func TestCountScalesWhatTheSimulatorHolds(t *testing.T) {
	dev := sim.New(sim.Options{})
	b := alloc(t, dev, 8<<30)
	must(t, mustParse(t, "block:8", "").Fill(t.Context(), dev, b, gpu.Buffer{}, 0))
	s, err := Count(dev, b)
	must(t, err)
	near(t, "ones", s.OnesFraction.Float64(), 0.5, 0)
	near(t, "toggles at 32 bytes", s.Toggle32B.Float64(), 1, 0)
	near(t, "toggles at 64 bytes", s.Toggle64B.Float64(), 0, 0)
	near(t, "far toggles", s.ToggleFar.Float64(), 0.5, 0.05)
	near(t, "toggles with inversion", s.DBI32B.Float64(), 0, 0)
}
