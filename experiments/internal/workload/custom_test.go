package workload

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/gputest"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/results"
)

// The manual's example, embedded because tests run on cards without the source tree.
// The cubin is from ptxas --gpu-name sm_90.
var (
	//go:embed testdata/kernels.ptx
	examplePTX []byte
	//go:embed testdata/kernels-sm90.cubin
	exampleCubin []byte
)

func saved(t *testing.T, contents []byte) string {
	path := filepath.Join(t.TempDir(), "mine.ptx")
	must(t, os.WriteFile(path, contents, 0o600))
	return path
}

func strideCopy(t *testing.T, file []byte) KernelSpec {
	return KernelSpec{
		Name: "mine", Path: saved(t, file), Entry: "stride_copy", Grid: []uint32{64}, Block: []uint32{128},
		Args: []Arg{"out", "in", "u64:size/8"}, Bytes: 2, Check: checkPattern,
	}
}

func leakyReLU(t *testing.T) KernelSpec {
	return KernelSpec{
		Name: "mine", Path: saved(t, examplePTX), Entry: "leaky_relu", BytesPerThread: 4, Block: []uint32{256},
		Args: []Arg{"out", "in", "f32:0.5", "u64:size/4"}, FLOPs: 0.25,
	}
}

func custom(t *testing.T, spec KernelSpec) Workload {
	t.Helper()
	w, err := Custom(spec)
	must(t, err)
	return w
}

func TestExampleIsTheManuals(t *testing.T) {
	if gputest.Real {
		t.Skip("needs the source tree")
	}
	manual, err := os.ReadFile("../../../docs/examples/kernels.ptx")
	must(t, err)
	if !bytes.Equal(manual, examplePTX) {
		t.Error("copy docs/examples/kernels.ptx to testdata")
	}
}

func TestCheckedKernelConforms(t *testing.T) {
	onBothDevices(t, func(t *testing.T, dev gpu.Device) {
		p := dev.Properties()
		spec := strideCopy(t, slices.Concat([]byte("\ufeff"), bytes.ReplaceAll(examplePTX, []byte("\n"), []byte("\r\n")), []byte{0}))
		if !gputest.Real && !p.Simulated {
			// The fake driver runs only flipwatt's own kernels.
			spec.Path, spec.Entry, spec.Args[2] = "../../../cuda/ptx/copy.ptx", "copy_vector", "u64:size/16"
			spec.Grid, spec.BytesPerThread = nil, 16
		}
		conform(t, dev, custom(t, spec), 1<<20+48, []uint32{0}, []uint32{0xffffffff}, noise)
		if p.Simulated || gputest.Real && p.Major == 9 {
			conform(t, dev, custom(t, strideCopy(t, exampleCubin)), 4096, noise)
		}
	})
}

func TestUncheckedKernelIsUnknownUnlessItsInputChanges(t *testing.T) {
	onBothDevices(t, func(t *testing.T, dev gpu.Device) {
		b := open(t, dev, custom(t, leakyReLU(t)), 4112)
		defer b.close()
		step := b.cycle.Steps[0]
		if step.Grid != [3]uint32{5, 1, 1} || step.Args[2] != float32(0.5) || step.Args[3] != uint64(1028) || b.cycle.FLOPs != 1028 || b.cycle.Bytes != 0 {
			t.Errorf("grid %v, arguments %v, %v FLOPs, %v bytes", step.Grid, step.Args, b.cycle.FLOPs, b.cycle.Bytes)
		}
		b.load([]uint32{math.Float32bits(3), math.Float32bits(-3)})
		b.runCycles(b.cycle.Mode, 2)
		b.wantVerify("after running", results.Int{})
		if gputest.Real && !dev.Properties().Simulated {
			got, err := readWords(dev, step.Args[0].(gpu.Buffer), 1028)
			if err != nil || !slices.Equal(got, slices.Repeat([]uint32{math.Float32bits(3), math.Float32bits(-1.5)}, 514)) {
				t.Errorf("leaky_relu gives %x, %v", got, err)
			}
		}
		b.flipBit(step.Args[1].(gpu.Buffer), 5)
		b.wantVerify("with a changed input", results.Some[int64](1))
	})
}

func TestCustomRecordsItsFile(t *testing.T) {
	spec := strideCopy(t, examplePTX)
	w := custom(t, spec)
	want := results.Input{Path: spec.Path, Bytes: int64(len(examplePTX)), SHA256: fmt.Sprintf("%x", sha256.Sum256(examplePTX)), Use: "workload mine"}
	if *w.Input != want || w.Spec.Entry != spec.Entry {
		t.Errorf("got %+v and %+v", w.Input, w.Spec)
	}
}

func TestArgumentValues(t *testing.T) {
	for arg, want := range map[Arg]any{
		"u32:010": uint32(10), "u32:0xFFFFFFFF": uint32(math.MaxUint32), "i32:-7": int32(-7), "u64: size": uint64(1 << 33),
		"i64:size / 2": int64(1 << 32), "u32:size/4": uint32(1 << 31), "f32:1e-2": float32(0.01), "f64:size/8": float64(1 << 30),
	} {
		if got, err := arg.scalar(1 << 33); err != nil || got != want {
			t.Errorf("%s gives %#v, %v", arg, got, err)
		}
	}
	for _, arg := range []Arg{"", "7", "input", "u32", "u16:1", "u32:-1", "u32:1.5", "u32:size", "i32:size/4", "f32:1e39", "f32:1,5", "u64:size/0", "u64:size/3"} {
		_, err := arg.scalar(1 << 33)
		wantError(t, err, results.BadInput, fmt.Sprintf("%q", arg))
	}
}

func TestBadDeclarationsNeedNoCard(t *testing.T) {
	forCPU := slices.Clone(exampleCubin)
	forCPU[18] = 62
	for words, spoil := range map[string]func(*KernelSpec){
		"needs a name":        func(s *KernelSpec) { s.Name = "" },
		"built-in":            func(s *KernelSpec) { s.Name = "copy" },
		"needs the path":      func(s *KernelSpec) { s.Path = "" },
		"needs an entry":      func(s *KernelSpec) { s.Entry = "" },
		"block must":          func(s *KernelSpec) { s.Block = []uint32{32, 0} },
		"grid must":           func(s *KernelSpec) { s.Grid = []uint32{1, 1, 1, 1} },
		"either grid or":      func(s *KernelSpec) { s.BytesPerThread = 8 },
		"not negative":        func(s *KernelSpec) { s.FLOPs = math.NaN() },
		"never reach":         func(s *KernelSpec) { s.Args[1] = "out" },
		"leave it out":        func(s *KernelSpec) { s.Check = "yes" },
		"needs an out":        func(s *KernelSpec) { s.Args[0] = "in" },
		"TYPE:VALUE":          func(s *KernelSpec) { s.Args[2] = "n" },
		"mine.ptx.gone":       func(s *KernelSpec) { s.Path += ".gone" },
		"at most 64 MiB":      func(s *KernelSpec) { must(t, os.Truncate(s.Path, maxImageBytes+1)) },
		"must be a PTX or":    func(s *KernelSpec) { s.Path = t.TempDir() },
		"neither a cubin":     func(s *KernelSpec) { s.Path = saved(t, nil) },
		"compile CUDA source": func(s *KernelSpec) { s.Path = saved(t, []byte("__global__ void f() {}")) },
		"cut short":           func(s *KernelSpec) { s.Path = saved(t, exampleCubin[:len(exampleCubin)-1]) },
		"for a CPU":           func(s *KernelSpec) { s.Path = saved(t, forCPU) },
	} {
		spec := strideCopy(t, examplePTX)
		spoil(&spec)
		_, err := Custom(spec)
		wantError(t, err, results.BadInput, words)
	}

	spec := leakyReLU(t)
	spec.Block = []uint32{1}
	_, err := custom(t, spec).Open(sim.New(sim.Options{}), 8<<30)
	wantError(t, err, results.BadInput, "more than a grid holds")
}

func TestOpenRefusesWhatTheDriverCanTell(t *testing.T) {
	dev := gputest.Open(t)
	for words, spoil := range map[string]func(*KernelSpec){
		"line ": func(s *KernelSpec) {
			s.Path = saved(t, bytes.ReplaceAll(examplePTX, []byte("ret;"), []byte("retire;")))
		},
		"no such entry":                func(s *KernelSpec) { s.Entry = "strideCopy" },
		"takes 3 arguments":            func(s *KernelSpec) { s.Args = s.Args[:2] },
		"argument 3 must have 8 bytes": func(s *KernelSpec) { s.Args[2] = "u32:size/8" },
		"block's x is 2048":            func(s *KernelSpec) { s.Block[0] = 2048 },
	} {
		spec := strideCopy(t, examplePTX)
		spoil(&spec)
		_, err := custom(t, spec).Open(dev, 4096)
		wantError(t, err, results.BadInput, words)
	}
}
