//go:build !cgo || !linux

package nvml

import "github.com/flipwatt/flipwatt/results"

func openDevice(string) (source, error) {
	return nil, results.Unsupported.Errorf("this build of flipwatt cannot read a GPU's sensors; use the Linux build, " +
		"or --device sim")
}

func busIndex(string) results.Int { return results.Int{} }
