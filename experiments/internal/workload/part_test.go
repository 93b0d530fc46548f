package workload

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/gputest"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/results"
)

// extremes has the largest codes of every type that are kept, so the sums are the largest that there can be.
var extremes = map[*tensor.Type]uint32{
	tensor.FP16: 0x4bff4bff, tensor.BF16: 0x577f577f, tensor.FP32: 0x577fffff, tensor.FP64: 0x5eefffff,
	tensor.FP8: 0x7e7e7e7e, tensor.Int8: 0x80808080,
}

// wantPlantedFaultsFound runs a loaded workload, and then spoils the last bit of each of its results in turn.
func (b bench) wantPlantedFaultsFound(when string) {
	b.t.Helper()
	b.runCycles(b.cycle.Mode, 1)
	b.wantClean(when)
	for _, out := range b.outputs {
		if out.derive != nil {
			b.flip(out.buffer, out.buffer.Words()-1, 1)
			b.wantVerify(when+" with a wrong bit", results.Some[int64](1))
			b.flip(out.buffer, out.buffer.Words()-1, 1)
		}
	}
}

func TestEveryShareConforms(t *testing.T) {
	for _, name := range Sharers() {
		t.Run(name, func(t *testing.T) {
			onBothDevices(t, func(t *testing.T, dev gpu.Device) {
				w := OnShare(name, 50)
				skipIfRefused(t, w, dev)
				b := open(t, dev, w, 300<<10)
				defer b.close()
				b.load(noise)
				b.wantPlantedFaultsFound("noise")
				b.load([]uint32{extremes[w.Type]})
				b.wantPlantedFaultsFound("extremes")
			})
		})
	}
}

// Launches of about 0.4 ms can fall in step with the power sensor.
func TestALaunchReadsMainMemoryAtLeastOnceAndOutlastsTheSensorsPeriod(t *testing.T) {
	const size, fastestSMBytesPerS, leastS = 1 << 30, 250e9, 0.001
	dev := sim.New(sim.Options{})
	for _, name := range []string{"read", "read-l2"} {
		for _, share := range []int{1, 4, 30, 100} {
			b := open(t, dev, OnShare(name, share), size)
			seconds := b.cycle.Bytes / float64(b.cycle.Steps[0].Grid[0]) / fastestSMBytesPerS
			if seconds < leastS || (name == "read" && b.cycle.Bytes < 0.99*size) {
				t.Errorf("a launch of %s@%d%% reads %g bytes, in as little as %g s", name, share, b.cycle.Bytes, seconds)
			}
			b.close()
		}
	}
}

func TestSharesSetTheRate(t *testing.T) {
	dev := sim.New(sim.Options{})
	for name, blocks := range map[string]uint32{"read-l1": 33, "mma-bf16": 33, "read": 13} {
		b := open(t, dev, OnShare(name, 25), 1<<30)
		if got := b.cycle.Steps[0].Grid[0]; got != blocks {
			t.Errorf("%s@25%% runs on %d of 132 SMs, want %d", name, got, blocks)
		}
		b.close()
	}
}

func TestASmallSizeChangesNeitherThePartNorItsLaunches(t *testing.T) {
	dev := sim.New(sim.Options{})
	for name, least := range map[string]float64{"read": 190 << 20, "read-l1": 16e9, "mma-bf16": 250e9} {
		b := open(t, dev, OnShare(name, 100), 4096)
		if work := b.cycle.Bytes + b.cycle.FLOPs; work < least {
			t.Errorf("a launch of %s does %g, want %g or more", name, work, least)
		}
		if read := b.operands[0].Bytes; name == "read" && read < 4*dev.Properties().L2Bytes {
			t.Errorf("main memory is read as %d bytes, of which L2 holds much", read)
		}
		b.close()
	}
}

func TestAShortLoopFailsEvenOnZeros(t *testing.T) {
	for _, name := range []string{"read-l2", "read-l1", "read-shared", "fma-fp64", "imad", "mma-int8"} {
		t.Run(name, func(t *testing.T) {
			b := open(t, gputest.Open(t), lookup(t, name), 16)
			defer b.close()
			short := b.cycle.Steps[0]
			short.Args = slices.Clone(short.Args)
			short.Args[3] = short.Args[3].(uint32) - 1
			b.load([]uint32{0})
			must(t, gpu.Do(b.dev, short))
			b.wantVerify("a round short", b.allWrong(b.outputs[1].buffer))
		})
	}
}

// A unit that is wrong in the same way every time agrees with itself, so only the audit can tell.
func TestAuditFindsConsistentlyWrongTensorCores(t *testing.T) {
	for _, name := range []string{"mma-fp16", "mma-bf16", "mma-int8", "mma-fp8"} {
		t.Run(name, func(t *testing.T) {
			dev := gputest.Open(t)
			skipIfRefused(t, lookup(t, name), dev)
			b := open(t, dev, lookup(t, name), 4096)
			defer b.close()
			swapped := func(step gpu.Step) gpu.Step {
				if strings.HasPrefix(step.Entry, b.cycle.Steps[0].Entry) {
					step.Args = slices.Clone(step.Args)
					step.Args[2] = step.Args[1]
				}
				return step
			}
			for i, load := range b.loads {
				b.loads[i] = func(pattern gpu.Buffer) gpu.Step { return swapped(load(pattern)) }
			}
			b.load(noise)
			must(t, gpu.Do(dev, swapped(b.cycle.Steps[0])))
			if wrong, err := b.Verify(b.pattern); err != nil || uint64(wrong.Value) < b.outputs[1].buffer.Words()*9/10 {
				t.Errorf("A × A passes for A × B in all but %v threads (%v)", wrong, err)
			}
			if b.crossCheck().Value == 0 {
				t.Error("CrossCheck passes")
			}
		})
	}
}

func TestAuditFindsAConsistentlyWrongCuBLAS(t *testing.T) {
	if gputest.Real {
		t.Skip("only the fake can be told to be wrong")
	}
	t.Setenv("FAKE_CUBLAS_SCALE", "1.05")
	dev := gputest.Open(t)
	for _, name := range []string{"gemm-fp16", "gemm-bf16", "gemm-fp32"} {
		b := open(t, dev, lookup(t, name), 4096)
		b.load([]uint32{0x3f803f80})
		b.runCycles(b.cycle.Mode, 1)
		if wrong, err := b.Verify(b.pattern); err != nil || wrong.Value == 0 || b.crossCheck().Value == 0 {
			t.Errorf("%s: a product that is 5%% off gives %v, %v", name, wrong, err)
		}
		b.close()
	}
}

func TestTamingKeepsOrdinaryNumbersAndSumsFinite(t *testing.T) {
	for _, c := range []struct {
		format
		depth float64
		sum   *tensor.Type
	}{
		{fp16Unit.format, dotPasses * dotValues, tensor.FP16}, {fp32Unit.format, dotPasses * dotValues, tensor.FP32},
		{fp64Unit.format, dotPasses * dotValues, tensor.FP64}, {mmaFP16.format, 256, tensor.FP32},
		{mmaBF16.format, 1 << 20, tensor.FP32}, {mmaFP8.format, 512, tensor.FP32},
	} {
		tamed := func(code uint64) uint64 {
			words := []uint32{uint32(code), uint32(code >> 32)}
			c.tame(words)
			return uint64(words[0]) | uint64(words[1])<<32
		}
		for top := range uint64(1) << min(c.Bits, 16) {
			code := top << (max(c.Bits, 16) - 16)
			x := c.Value(tamed(code))
			if sum := c.sum.Value(c.sum.Code(c.depth * x * x)); math.IsInf(sum, 0) || math.IsNaN(sum) {
				t.Fatalf("%s: %#x becomes %g, and sums to %g", c.Name, code, x, sum)
			}
			changed := tamed(code) ^ code
			if changed&^(c.TopBit()/2) != 0 || changed != 0 && math.Abs(c.Value(code)) < 16 {
				t.Fatalf("%s: %#x becomes %#x", c.Name, code, tamed(code))
			}
		}
	}
}

func TestGEMMOperandsAreOfTheSizeOrJustUnder(t *testing.T) {
	for size, side := range map[uint64]uint64{16: 8, 128 << 20: 8192, 128<<20 - 16: 8128, 1 << 30: 23168} {
		if got := mmaBF16.side(size); got != side {
			t.Errorf("%d bytes make a side of %d, want %d", size, got, side)
		}
	}
}

func TestOlderCardsAndDriversAreRefusedWithTheReason(t *testing.T) {
	for _, c := range []struct {
		name                  string
		major, minor, version int
		reason                string
	}{
		{"read-l2", 3, 7, 11040, ""}, {"fma-fp16", 5, 2, 0, "5.3 or later"}, {"read-l1", 6, 1, 0, "7.0 or later"},
		{"mma-bf16", 7, 5, 0, "8.0 or later, and this one has 7.5"}, {"mma-int8", 8, 0, 11040, ""},
		{"gemm-bf16", 7, 0, 0, "8.0 or later"}, {"mma-fp8", 8, 6, 0, "8.9 or later"},
		{"mma-fp8", 8, 9, 12020, "CUDA 12.4 or later, and this one is for 12.2"}, {"mma-fp8", 9, 0, 12020, ""},
		{"mma-fp8", 10, 0, 0, "would multiply fp16"}, {"mma-fp8", 12, 0, 13000, ""},
	} {
		err := lookup(t, c.name).Refusal(gpu.Properties{Major: c.major, Minor: c.minor, CUDAVersion: c.version})
		if c.reason != "" {
			wantError(t, err, results.Unsupported, c.reason)
		} else if err != nil {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestFP8WithoutWGMMA(t *testing.T) {
	if gputest.Real {
		t.Skip("only the fake can be another card")
	}
	t.Setenv("FAKE_CUDA_CAPABILITY", "89")
	b := open(t, gputest.Open(t), lookup(t, "mma-fp8"), 4096)
	defer b.close()
	if entry := b.cycle.Steps[0].Entry; entry != "mma_fp8" {
		t.Errorf("the kernel is %s", entry)
	}
	b.load(noise)
	b.wantPlantedFaultsFound("noise")
}
