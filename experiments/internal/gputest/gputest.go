// Package gputest gives tests a device behind the real driver adapter: a fake libcuda that runs the
// kernels' source on the CPU or, under the build tag gpu, the first real card. So one test checks
// a kernel in both places. cuda/testdata/fake/build.sh lists the fake's switches.
package gputest

import (
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/driver"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// Open returns card 0 and closes it when the test ends. The device belongs to the test's goroutine,
// so each subtest opens its own.
func Open(t testing.TB) gpu.Device {
	t.Helper()
	setUp(t)
	dev, err := driver.Open(0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := dev.Close(); err != nil {
			t.Error(err)
		}
	})
	return dev
}
