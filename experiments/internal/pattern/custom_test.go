package pattern

import (
	"errors"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

func counter(index, seed uint64) uint32 { return uint32(index + seed) }

func TestRegisteredPatternIsUploadedInChunksAndTransformed(t *testing.T) {
	must(t, Register("Counter", "counts up", counter))
	t.Cleanup(func() { delete(registry, "counter") })
	want := make([]uint32, chunkBytes/4+12)
	for i := range want {
		want[i] = ^uint32(i + testSeed)
	}
	onEachDevice(t, func(t *testing.T, dev gpu.Device) {
		sameWords(t, "counter", filled(t, dev, mustParse(t, "COUNTER+invert", ""), uint64(4*len(want))), want)
	})
}

func TestRegisterRefusesBadAndTakenNames(t *testing.T) {
	for _, name := range []string{"", "zeros", "Block", "file", "control", "a:b", "a+b", "a,b", "a b", "=a", "1st",
		"a\n"} {
		if err := Register(name, "", counter); !errors.Is(err, results.BadInput) {
			t.Errorf("%q gave %v", name, err)
		}
	}
	if err := Register("fine", "", nil); !errors.Is(err, results.BadInput) {
		t.Errorf("a nil function gave %v", err)
	}
}
