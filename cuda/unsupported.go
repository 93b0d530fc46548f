//go:build !linux || !cgo

package cuda

import "github.com/flipwatt/flipwatt/results"

// Devices fails: this build cannot load the driver.
func Devices() ([]Properties, error) {
	return nil, results.Unsupported.Errorf("this build of flipwatt cannot use a GPU, which takes a Linux build made with cgo; %s", simAdvice)
}

func checkBLAS(Properties) error {
	_, err := Devices()
	return err
}
