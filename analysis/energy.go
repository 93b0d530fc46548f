package analysis

import "github.com/flipwatt/flipwatt/analysis/internal/energy"

// A Trace turns sensor samples into the energy of windows of time. The zero value is ready.
// For its methods, see [energy.Trace] or run: go doc github.com/flipwatt/flipwatt/analysis/internal/energy Trace
type Trace = energy.Trace

// An Estimate is the mean power of a window. Its fields are described at [energy.Estimate].
type Estimate = energy.Estimate

// Integrate returns the rows of a windows file, header first, with power_w and energy_j added from a
// samples file. Each window is taken as a steady load. The warnings say which windows have no energy
// or a doubtful one, and why.
func Integrate(samplesPath, windowsPath string) (rows [][]string, warnings []string, err error) {
	return energy.Integrate(samplesPath, windowsPath)
}
