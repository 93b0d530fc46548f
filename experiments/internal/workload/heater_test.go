package workload

import (
	"slices"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/gputest"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
)

func TestHeatersRunOnRandomBitsAndFreeWhatTheyTake(t *testing.T) {
	for _, c := range []struct {
		dev  gpu.Device
		open func(gpu.Device) (*Heater, error)
		want gpu.Part
	}{
		{gputest.Open(t), OpenHeater, gpu.FP32},
		{sim.New(sim.Options{}), OpenTensorHeater, mmaFP16.name},
		{sim.New(sim.Options{Capability: 75}), OpenTensorHeater, gpu.FP32},
	} {
		before, err := c.dev.FreeBytes()
		must(t, err)
		h, err := c.open(c.dev)
		must(t, err)
		half, all := h.Step(0.5), h.Step(1)
		words, err := readWords(c.dev, half.Model.Data, 1024)
		must(t, err, gpu.Do(c.dev, half, all), h.Close())
		if distinct := len(slices.Compact(slices.Sorted(slices.Values(words)))); all.Model.Unit != c.want || distinct < 1000 {
			t.Errorf("unit %q, on %d distinct words", all.Model.Unit, distinct)
		}
		if sms := uint32(c.dev.Properties().SMs); all.Grid[0] != sms || half.Grid[0] != (sms+1)/2 || h.Step(0).Grid[0] != 0 {
			t.Errorf("%v and %v blocks on %d SMs", half.Grid, all.Grid, sms)
		}
		if after, _ := c.dev.FreeBytes(); after != before && c.dev.Properties().Simulated {
			t.Errorf("%d bytes were not freed", before-after)
		}
	}
}
