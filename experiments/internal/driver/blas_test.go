//go:build !gpu && linux && cgo

package driver_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/driver"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/gputest"
	"github.com/flipwatt/flipwatt/results"
)

func TestCuBLASIsTheFirstInThePathThatServesTheCard(t *testing.T) {
	fakes, err := gputest.FakeDir()
	must(t, err)
	library, err := os.ReadFile(filepath.Join(fakes, "cublas/libcublas.so.13"))
	must(t, err)
	root := t.TempDir()
	for folder, major := range map[string]string{"11": "11", "12": "12", "13": "13", "broken": "13"} {
		contents := library
		if folder == "broken" {
			contents = library[:10]
		}
		must(t, os.Mkdir(filepath.Join(root, folder), 0o700))
		must(t, os.WriteFile(filepath.Join(root, folder, "libcublas.so."+major), contents, 0o600))
	}
	for name, c := range map[string]struct{ path, capability, driver, want string }{
		"older_first":       {"12 13", "90", "13000", "12.11.1"},
		"newer_first":       {"13 12", "90", "13000", "13.11.1"},
		"volta":             {"13 12", "70", "13000", "12.11.1"},
		"kepler":            {"13 12 11", "37", "13000", "11.11.1"},
		"too_old_for_card":  {"11 12", "100", "13000", "12.11.1"},
		"newer_than_driver": {"13 12", "90", "12040", "12.11.1"},
		"damaged":           {"broken 12", "90", "13000", "12.11.1"},
		"none":              {"broken 13", "70", "11040", ""},
	} {
		path := fakes
		for folder := range strings.FieldsSeq(c.path) {
			path += ":" + filepath.Join(root, folder)
		}
		isolated(t, name, func(t *testing.T) {
			dev, err := driver.Open(0)
			must(t, err)
			b := alloc(t, dev, gpu.OnDevice, 256)
			err = gpu.Do(dev, gpu.Step{
				Module: "cublas", Entry: "gemm_fp32", Args: []any{b, b, b, uint32(8), uint32(8), uint32(8), float32(1)},
			})
			if c.want == "" {
				wantError(t, err, results.Unsupported, "libcublas.so.11", "LD_LIBRARY_PATH")
			} else if got := driver.CuBLASVersion(dev); err != nil || got != c.want {
				t.Errorf("got cuBLAS %q and %v, want %q", got, err, c.want)
			}
		}, "LD_LIBRARY_PATH="+path, "FAKE_CUDA_CAPABILITY="+c.capability, "FAKE_CUDA_VERSION="+c.driver,
			"CUBLAS_EMULATE_SINGLE_PRECISION=1")
	}
}
