//go:build !gpu && linux && cgo

package driver_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/driver"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/gputest"
	"github.com/flipwatt/flipwatt/results"
)

// isolated runs a subtest in a process of its own, with the fake driver on its library path and the
// given settings, because a process loads and starts its driver only once.
func isolated(t *testing.T, name string, test func(*testing.T), env ...string) {
	t.Run(name, func(t *testing.T) {
		const marker = "FLIPWATT_TEST_ISOLATED"
		if os.Getenv(marker) != "" {
			test(t)
			return
		}
		dir, err := gputest.FakeDir()
		must(t, err)
		cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
		cmd.Env = append(append(os.Environ(), marker+"=1", "LD_LIBRARY_PATH="+dir), env...)
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
			t.Errorf("%v\n%s", err, out)
		}
	})
}

func refused(words ...string) func(*testing.T) {
	return func(t *testing.T) {
		_, err := driver.List()
		wantError(t, err, results.Unsupported, words...)
		_, err = driver.Open(0)
		wantError(t, err, results.Unsupported, words...)
	}
}

func TestMachinesWithoutAUsableDriver(t *testing.T) {
	// A broken file hides any real driver that this machine has.
	broken := t.TempDir()
	must(t, os.WriteFile(filepath.Join(broken, "libcuda.so.1"), nil, 0o600))
	isolated(t, "no_library", refused("no NVIDIA driver", "libcuda.so.1", "--device sim"), "LD_LIBRARY_PATH="+broken)
	isolated(t, "stub", refused("stub", "--device sim"), "FAKE_CUDA_INIT_ERROR=34")
	isolated(t, "no_device", refused("CUDA_VISIBLE_DEVICES", "--device sim"), "FAKE_CUDA_INIT_ERROR=100")
	isolated(t, "no_cards", refused("no GPU is visible"), "FAKE_CUDA_CARDS=none")
	isolated(t, "mismatch", refused("differ in version", "reboot", "803"), "FAKE_CUDA_INIT_ERROR=803")
	isolated(t, "unknown", refused("CUDA_ERROR_UNKNOWN", "--device sim"), "FAKE_CUDA_INIT_ERROR=999")
	for code, remedy := range map[string]string{
		"102": "nvidia-gridd", "223": "CUDA_DISABLE_PTX_JIT", "805": "MPS daemon", "806": "MPS daemon",
		"807": "MPS daemon",
		"808": "card alone", "809": "CUDA_DEVICE_MAX_CONNECTIONS", "810": "card alone", "999": "nvidia_uvm",
		"911": "flipwatt doctor",
	} {
		isolated(t, "remedy_"+code, refused(code, remedy), "FAKE_CUDA_INIT_ERROR="+code)
	}
	isolated(t, "no_init", refused("too old", "cuInit"), "FAKE_CUDA_MISSING=cuInit,cuGetErrorName")
	isolated(t, "no_uuid", refused("too old", "cuDeviceGetUuid"), "FAKE_CUDA_MISSING=cuDeviceGetUuid")
}

func TestOldDrivers(t *testing.T) {
	isolated(t, "no_graphs", func(t *testing.T) {
		dev := gputest.Open(t)
		step := copyWords(alloc(t, dev, gpu.OnDevice, 16), alloc(t, dev, gpu.OnDevice, 16))
		_, err := dev.Prepare(gpu.Graphed, step)
		wantError(t, err, results.Unsupported, "graph", "cuGraphInstantiateWithFlags")
		must(t, gpu.Do(dev, step))
	}, "FAKE_CUDA_MISSING=cuGraphInstantiateWithFlags,cuDevicePrimaryCtxRelease_v2")

	isolated(t, "no_parameter_info", func(t *testing.T) {
		dev := gputest.Open(t)
		ptx, err := os.ReadFile("../../../cuda/ptx/copy.ptx")
		must(t, err)
		dst, src := alloc(t, dev, gpu.OnDevice, 64), alloc(t, dev, gpu.OnDevice, 64)
		step := copyWords(dst, src)
		step.Image = ptx
		must(t, dev.Write(src, noise(64, 1)), gpu.Do(dev, step, storeStep(dst.Slice(0, 0))))
		wantContents(t, dev, dst, noise(64, 1))
		step.Args = step.Args[:1]
		wantError(t, gpu.Do(dev, step), "", "wrong arguments")
	}, "FAKE_CUDA_MISSING=cuFuncGetParamInfo")
}

func TestJITFaults(t *testing.T) {
	dev := gputest.Open(t)
	out := alloc(t, dev, gpu.OnDevice, 16)
	for _, c := range []struct {
		code  string
		step  gpu.Step
		class results.Fault
		words string
	}{
		{"218", copyWords(out, out), "", "cannot compile"},
		{"218", storeStep(out), results.BadInput, "cannot compile"},
		{"209", storeStep(out), results.BadInput, "another kind of card"},
		{"221", copyWords(out, out), results.Unsupported, "ptxjitcompiler"},
		{"222", storeStep(out), results.Unsupported, "newer than the driver"},
	} {
		t.Setenv("FAKE_CUDA_JIT_ERROR", c.code)
		wantError(t, gpu.Do(dev, c.step), c.class, c.words, c.code, "line 1; fatal")
	}
}

func TestSmallMemory(t *testing.T) {
	t.Setenv("FAKE_CUDA_MEMORY", "4096")
	dev := gputest.Open(t)
	alloc(t, dev, gpu.OnDevice, 4000)
	if free, err := dev.FreeBytes(); free != 96 || err != nil {
		t.Errorf("%d bytes are free, %v", free, err)
	}
	for _, space := range []gpu.Space{gpu.OnDevice, gpu.Pinned, gpu.Pageable} {
		_, err := dev.Alloc(space, 1<<60+16) // 16 bytes, if the size were cut to 32 bits
		wantError(t, err, results.Unsupported, "out of memory")
	}
}

func TestPlantedCorruptionStrikesOnce(t *testing.T) {
	t.Setenv("FAKE_CUDA_CORRUPT", "copy_scalar:2")
	dev := gputest.Open(t)
	dst, src := alloc(t, dev, gpu.OnDevice, 4), alloc(t, dev, gpu.OnDevice, 4)
	must(t, dev.Write(src, make([]byte, 4)))
	for _, want := range []byte{0, 2, 0} {
		must(t, gpu.Do(dev, copyWords(dst, src)))
		wantContents(t, dev, dst, []byte{0, want, 0, 0})
	}
}

func TestSeveralCards(t *testing.T) {
	isolated(t, "one_is_lost", func(t *testing.T) {
		all, err := driver.List()
		must(t, err)
		if len(all) != 3 || all[0].UUID != "GPU-00000002-0000-0000-0000-000000000000" || all[2].Ordinal != 2 {
			t.Fatalf("got %+v", all)
		}
		errs := make([]error, len(all))
		var group sync.WaitGroup
		for ordinal := range all {
			group.Go(func() { errs[ordinal] = launchOn(ordinal, 100) })
		}
		group.Wait()
		must(t, errs[0], errs[1])
		wantError(t, errs[2], "", "GPU was lost", "nvidia-smi")
	}, "FAKE_CUDA_CARDS=2,0,1", "FAKE_CUDA_VANISH=50:1")

	isolated(t, "one_goroutine_each", func(t *testing.T) {
		dev := gputest.Open(t)
		wantError(t, launchOn(1, 1), "", "another card open")
		must(t, launchOn(0, 1), dev.Sync())
		elsewhere := make(chan error)
		go func() { elsewhere <- dev.Sync() }()
		wantError(t, <-elsewhere, "", "another goroutine")
	}, "FAKE_CUDA_CARDS=0,1")
}

func launchOn(ordinal, launches int) (err error) {
	dev, err := driver.Open(ordinal)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dev.Close()) }()
	b, err := dev.Alloc(gpu.OnDevice, 16)
	for i := 0; i < launches && err == nil; i++ {
		err = gpu.Do(dev, copyWords(b, b))
	}
	return err
}
