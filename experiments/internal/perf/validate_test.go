package perf

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/machine"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/results"
)

// validate returns the six verdicts, and all that the checks said.
func validate(ctx context.Context, dev gpu.Device, others ...gpu.Properties) (verdicts, said string, err error) {
	var cards []machine.Card
	for _, p := range append(others, dev.Properties()) {
		cards = append(cards, machine.Card{Properties: p})
	}
	checks, err := runChecks(ctx, dev, cards)
	for _, c := range checks {
		verdicts, said = verdicts+" "+c.Status, said+c.Detail+"\n"
	}
	return verdicts[1:], said, err
}

const allPass = "PASS PASS PASS PASS PASS PASS"

func TestValidate(t *testing.T) {
	for name, c := range map[string]struct {
		card           sim.Options
		verdicts, says string
		fault          error
	}{
		"healthy":       {sim.Options{}, allPass, "3 buffers of 1.0 GiB\n2 vectors", nil},
		"peak":          {sim.Options{}, allPass, "peak bandwidth 3352.3 GB/s", nil},
		"other card":    {sim.Options{}, allPass, "GPU 7: Other, GPU-7\n  compute capability 3.7, 13 SMs at (unknown)", nil},
		"small card":    {sim.Options{MemoryBytes: 2 << 30}, allPass, "3 buffers of 512 MiB\nscaled down from 1.0 GiB", nil},
		"full card":     {sim.Options{MemoryBytes: 8 << 20}, "PASS FAIL SKIP SKIP SKIP SKIP", "out of memory", results.Unsupported},
		"bad upload":    {sim.Options{Corrupt: copying(gpu.OnDevice, vectorBytes)}, "PASS PASS FAIL PASS FAIL PASS", "1 of 1048576 are wrong", nil},
		"bad sum":       {sim.Options{Corrupt: nth("validate_add", 1)}, "PASS PASS PASS PASS FAIL PASS", "mismatch at [", nil},
		"bad download":  {sim.Options{Corrupt: copying(gpu.Pageable, vectorBytes)}, "PASS PASS PASS PASS FAIL PASS", "mismatch at [", nil},
		"bad pinned":    {sim.Options{Corrupt: copying(gpu.Pinned, fullBufferBytes)}, "PASS PASS PASS PASS PASS FAIL", "download, pinned      wrong words", nil},
		"bad pageable":  {sim.Options{Corrupt: copying(gpu.Pageable, fullBufferBytes)}, "PASS PASS PASS PASS PASS FAIL", "download, pageable    wrong words", nil},
		"bad bandwidth": {sim.Options{Corrupt: func(s gpu.Step) bool { return s.Entry == "scale" }}, "PASS PASS PASS PASS PASS FAIL", "kernel, read + write  wrong words", nil},
	} {
		t.Run(name, func(t *testing.T) {
			other := gpu.Properties{Ordinal: 7, Name: "Other", UUID: "GPU-7", Major: 3, Minor: 7, SMs: 13}
			verdicts, said, err := validate(context.Background(), checkNoLeak(t, sim.New(c.card)), other)
			if verdicts != c.verdicts || !strings.Contains(said, c.says) || !errors.Is(err, c.fault) {
				t.Errorf("%s and error %v after\n%s", verdicts, err, said)
			}
		})
	}
}

func TestValidateShowsTheFirstMismatchesOnly(t *testing.T) {
	idle := editing{sim.New(sim.Options{}), func(s gpu.Step) gpu.Step {
		if s.Entry == "validate_add" {
			s.Model.Apply = nil
		}
		return s
	}}
	_, said, err := validate(context.Background(), idle)
	if err != nil || !strings.Contains(said, "mismatch at [4]: got NaN, expected 12\n1048576 of 1048576 are wrong") {
		t.Errorf("error %v after\n%s", err, said)
	}
}

func TestValidateStopsWithoutFailing(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	card := sim.New(sim.Options{Corrupt: func(s gpu.Step) bool {
		if s.Dst.Bytes == fullBufferBytes {
			cancel()
		}
		return false
	}})
	if verdicts, _, err := validate(ctx, checkNoLeak(t, card)); verdicts != "PASS PASS PASS PASS PASS SKIP" || !errors.Is(err, results.Stopped) {
		t.Errorf("%s and error %v", verdicts, err)
	}
}
