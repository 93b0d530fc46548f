//go:build !linux || !cgo

package driver

import "github.com/flipwatt/flipwatt/experiments/internal/gpu"

// Open fails as List does: this build cannot load the driver.
func Open(int) (gpu.Device, error) {
	_, err := List()
	return nil, err
}
