package workload

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/gputest"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/results"
)

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, class results.Fault, words string) {
	t.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %q mentioning %q", err, class, words)
	}
}

func onBothDevices(t *testing.T, test func(*testing.T, gpu.Device)) {
	t.Run("sim", func(t *testing.T) { test(t, sim.New(sim.Options{})) })
	t.Run("driver", func(t *testing.T) { test(t, gputest.Open(t)) })
}

func randomWords(n int) []uint32 {
	random, words := rand.New(rand.NewPCG(2, 3)), make([]uint32, n)
	for i := range words {
		words[i] = random.Uint32()
	}
	return words
}

var (
	// Zeros of both signs, denormals, the largest floats, infinities, and NaNs of every kind.
	oddFloats = []uint32{0, 1 << 31, 1, 0x807fffff, 0x7f7fffff, 0x7f800000, 0xff800000, 0x7f800001, signallingNaN, canonicalNaN, 0xffffffff}
	// Its length is odd, so that no two tiles or blocks of a buffer are alike.
	noise = randomWords(100_003)
)

// A bench is an open workload and a pattern for it.
type bench struct {
	*instance
	t       testing.TB
	pattern gpu.Buffer
}

func open(t testing.TB, dev gpu.Device, w Workload, size uint64) bench {
	t.Helper()
	pattern, err := dev.Alloc(gpu.OnDevice, size)
	must(t, err)
	in, err := w.Open(dev, size)
	must(t, err)
	return bench{in.(*instance), t, pattern}
}

func (b bench) close() { must(b.t, b.Close(), b.dev.Free(b.pattern)) }

// load makes the pattern a repetition of tile, and loads it. A second operand has the tile backwards.
func (b bench) load(tile []uint32) {
	b.t.Helper()
	if b.secondLoads != nil {
		backwards := slices.Clone(tile)
		slices.Reverse(backwards)
		b.fillPattern(backwards)
		must(b.t, b.LoadSecond(b.pattern))
	}
	b.fillPattern(tile)
	must(b.t, b.Load(b.pattern))
}

func (b bench) fillPattern(tile []uint32) {
	b.t.Helper()
	words := make([]uint32, min(b.pattern.Words(), 2<<20+12)) // a period that does not divide 4 GiB
	fill(words, tile)
	start, err := binary.Append(nil, binary.LittleEndian, words)
	must(b.t, err, b.dev.Write(b.pattern, start))
	for done := uint64(len(start)); done < b.size; done *= 2 {
		n := min(done, b.size-done)
		must(b.t, gpu.Do(b.dev, gpu.Copy(b.pattern.Slice(done, n), b.pattern.Slice(0, n))))
	}
}

func (b bench) runCycles(mode gpu.Mode, n int64) {
	b.t.Helper()
	batch, err := b.dev.Prepare(mode, b.cycle.Steps...)
	must(b.t, err)
	must(b.t, batch.Queue(n), b.dev.Sync(), batch.Close())
}

func (b bench) flipBit(buffer gpu.Buffer, word uint64) { b.flip(buffer, word, 1<<29) }

func (b bench) flip(buffer gpu.Buffer, word uint64, bits uint32) {
	b.t.Helper()
	var bytes [4]byte
	at := buffer.Slice(4*word, 4)
	must(b.t, b.dev.Read(bytes[:], at))
	binary.LittleEndian.PutUint32(bytes[:], binary.LittleEndian.Uint32(bytes[:])^bits)
	must(b.t, b.dev.Write(at, bytes[:]))
}

func (b bench) wantVerify(when string, want results.Int) {
	b.t.Helper()
	if got, err := b.Verify(b.pattern); err != nil || got != want {
		b.t.Errorf("%s: Verify gives %q, %v; want %q", when, got, err, want)
	}
}

// allWrong is what Verify counts if no word of an output is right.
func (b bench) allWrong(out gpu.Buffer) results.Int {
	if b.cycle.Steps[0].Entry == pastL1 {
		return results.Some[int64](warpThreads)
	}
	return results.Some(int64(out.Words()))
}

func (b bench) crossCheck() results.Int {
	b.t.Helper()
	wrong, err := b.CrossCheck(b.pattern)
	must(b.t, err)
	return wrong
}

func (b bench) wantClean(when string) {
	b.t.Helper()
	b.wantVerify(when, results.Some[int64](0))
	if wrong := b.crossCheck(); wrong != results.Some[int64](0) {
		b.t.Errorf("%s: CrossCheck gives %q", when, wrong)
	}
}

func TestEveryWorkloadConforms(t *testing.T) {
	for _, w := range All() {
		if w.Name == "launch" {
			continue
		}
		t.Run(w.Name, func(t *testing.T) {
			onBothDevices(t, func(t *testing.T, dev gpu.Device) {
				skipIfRefused(t, w, dev)
				if strings.HasPrefix(w.Name, "mma") && !gputest.Real { // a CPU takes long over these
					conform(t, dev, w, 48, oddFloats)
					return
				}
				conform(t, dev, w, 16, []uint32{0}, oddFloats[7:], noise)
				conform(t, dev, w, 4096+48, []uint32{0}, []uint32{0xffffffff}, oddFloats, noise)
				if w.Paired && !gputest.Real {
					return
				}
				conform(t, dev, w, 1<<20+48, noise)
				if gputest.Real || dev.Properties().Simulated {
					conform(t, dev, w, 32<<20+48, noise)
				}
			})
		})
	}
}

// skipIfRefused is for real cards, which may be too old or lack cuBLAS.
func skipIfRefused(t testing.TB, w Workload, dev gpu.Device) {
	t.Helper()
	if err := w.Refusal(dev.Properties()); err != nil && gputest.Real {
		t.Skip(err)
	}
}

func conform(t *testing.T, dev gpu.Device, w Workload, size uint64, tiles ...[]uint32) {
	b := open(t, dev, w, size)
	defer b.close()
	taken := map[bool]uint64{}
	for _, buffer := range b.buffers {
		taken[buffer.Space == gpu.OnDevice] += buffer.Bytes
	}
	if taken[true] > w.DeviceBytes(size) || taken[false] != w.HostBytes(size) || b.cycle.Bytes+b.cycle.FLOPs == 0 {
		t.Errorf("%d bytes: it takes %v, declares %d and %d, and does %+v", size, taken, w.DeviceBytes(size), w.HostBytes(size), b.cycle)
	}
	out := b.outputs[len(b.outputs)-1].buffer
	// Of a large buffer, the simulator holds only the start.
	whole := !dev.Properties().Simulated || out.Bytes <= 16<<20
	for _, tile := range tiles {
		when := fmt.Sprintf("%d bytes of %#x…", size, tile[0])
		b.load(tile)
		if whole {
			b.wantVerify(when+" before running", b.allWrong(out))
		}
		if b.crossCheck().Value == 0 {
			t.Errorf("%s: CrossCheck passes before running", when)
		}
		b.runCycles(b.cycle.Mode, 2)
		b.wantClean(when)
		if whole {
			b.flipBit(out, out.Words()-1)
		} else {
			b.flipBit(out, 1)
		}
		b.wantVerify(when+" with a wrong word", results.Some[int64](1))
		b.flipBit(out, 0)
		if b.crossCheck().Value == 0 {
			t.Errorf("%s: CrossCheck misses a wrong word", when)
		}
	}
	if b.cycle.Graphable {
		b.load(noise)
		b.runCycles(gpu.Graphed, 1)
		b.wantClean("as a graph")
	}
}

func lookup(t testing.TB, name string) Workload {
	t.Helper()
	w, ok := Lookup(name)
	if !ok {
		t.Fatalf("no workload %s", name)
	}
	return w
}

func TestCopiesKeepAnEarlyCorruption(t *testing.T) {
	onBothDevices(t, func(t *testing.T, dev gpu.Device) {
		for _, name := range []string{"copy", "copy-scalar", "memcpy"} {
			b := open(t, dev, lookup(t, name), 4096)
			b.load(noise)
			must(t, gpu.Do(dev, b.cycle.Steps[0]))
			b.flipBit(b.outputs[1].buffer, 77)
			must(t, gpu.Do(dev, b.cycle.Steps[1]))
			b.runCycles(b.cycle.Mode, 3)
			b.wantVerify(name, results.Some[int64](2))
			b.close()
		}
	})
}

func TestLaunchIsNotClaimedVerified(t *testing.T) {
	onBothDevices(t, func(t *testing.T, dev gpu.Device) {
		b := open(t, dev, lookup(t, "launch"), 16)
		defer b.close()
		b.load(noise)
		b.runCycles(b.cycle.Mode, 10)
		b.wantVerify("after running", results.Int{})
		if b.crossCheck().Known {
			t.Error("CrossCheck claims a result")
		}
	})
}

func TestOpenRefusesSizesAndLeaksNothing(t *testing.T) {
	for _, w := range All() {
		dev := sim.New(sim.Options{MemoryBytes: 1 << 20})
		for _, size := range []uint64{0, 24} {
			_, err := w.Open(dev, size)
			wantError(t, err, results.BadInput, "multiple of 16")
		}
		if w.Name != "launch" {
			_, err := w.Open(dev, 1<<20)
			wantError(t, err, results.Unsupported, "workload "+w.Name)
		}
		if free, _ := dev.FreeBytes(); free != 1<<20 {
			t.Errorf("%s leaves %d bytes free", w.Name, free)
		}
	}
}
