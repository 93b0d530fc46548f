package predict

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

func statisticsOf(t *testing.T, list ...tensor.Tensor) []float64 {
	return must(new(counter).statistics(t.Context(), list, 1<<15))
}

func generated(name string, bytes uint64) tensor.Tensor {
	return must(must(pattern.Parse(name, "")).Buffer(bytes, seed))
}

// toggles is the index of the plain toggles at a distance. Those with inversion of bytes and words follow.
func toggles(distance int) int { return unpaired + 3*slices.Index(distances[:], distance) }

const furthest = statisticCount - 3

func TestStatisticsOfKnownData(t *testing.T) {
	for i, share := range statisticsOf(t, generated("random", 1<<20)) {
		near(t, fmt.Sprint("statistic ", i, " of random"), share, ofRandomBits[i], 0.002)
	}
	for name, want := range map[string]map[int]float64{
		"checker":     {0: 0.5, 1: 1, toggles(4): 0, furthest: 0},
		"block:8":     {1: 0, toggles(8): 0.25, toggles(32): 1, toggles(32) + 1: 0, toggles(64): 0, furthest: 0.5},
		"toggle:0.25": {toggles(16): 0.5, toggles(32): 0.25, toggles(64): 0.375},
		"uint:8":      {0: 0.125, toggles(4): 0.125, toggles(4) + 1: 93.0 / 1024, toggles(4) + 2: 0.125},
	} {
		got := statisticsOf(t, generated(name, 1<<20))
		for i, share := range want {
			near(t, fmt.Sprint("statistic ", i, " of ", name), got[i], share, 0.01)
		}
	}
}

func TestOnlyDataWithinAWindowMeets(t *testing.T) {
	var counter []byte
	for i := range uint32(4 * windowBytes / 4) {
		counter = binary.LittleEndian.AppendUint32(counter, i)
	}
	// Between its sectors 19 bits of a word vary: not the 3 of the place in a sector, or those of the window's number.
	near(t, "the furthest toggles", statisticsOf(t, tensor.InMemory(tensor.Int32, counter))[furthest], 19.0/2/32, 0.002)
}

func TestEveryByteWeighsTheSameWhateverTheLength(t *testing.T) {
	for _, bytes := range []uint64{1, 3, 33, 4097, leastBytes + 1, windowBytes + 1, windowBytes + leastBytes + 31} {
		ones := tensor.InMemory(tensor.Uint8, slices.Repeat([]byte{0xFF}, int(bytes)))
		if got := statisticsOf(t, ones); got[0] < 0.999999 || slices.Max(got[1:]) != 0 {
			t.Errorf("%d bytes of ones: %v", bytes, got)
		}
	}
	mixed := statisticsOf(t, generated("zeros", 2*windowBytes), generated("ones", windowBytes/2))
	near(t, "the share of ones", mixed[0], 0.2, 1e-9)
}

func TestLessDataStandsInOnlyWhereAllIsAlike(t *testing.T) {
	for name, alike := range map[string]bool{
		"block:100000": true, "normal:bf16+prune:0.5": true, "block:8388608": false, "normal:int4+sort": false,
	} {
		if bytes := typicalBytes(must(pattern.Parse(name, "")), bufferBytes); (bytes < bufferBytes) != alike {
			t.Errorf("%d bytes stand for %s", bytes, name)
		}
	}
}
