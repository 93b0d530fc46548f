package analysis

import (
	"github.com/flipwatt/flipwatt/analysis/internal/energy"
	"github.com/flipwatt/flipwatt/results/foreign"
)

// A Trace turns sensor samples into the energy of windows of time. The zero value is ready.
// For its methods, see [energy.Trace] or run: go doc github.com/flipwatt/flipwatt/analysis/internal/energy Trace
type Trace = energy.Trace

// LongestSampledS is the longest window that a Trace takes from the driver's own power samples, if the counter could
// measure it too.
const LongestSampledS = energy.LongestSampledS

// An Estimate is the mean power of a window. Its fields are described at [energy.Estimate].
type Estimate = energy.Estimate

// A Phase follows the marks of one name. See [energy.Phase].
type Phase = energy.Phase

// An Integration is what 'flipwatt integrate' prints. Its fields are described at [energy.Integration].
type Integration = energy.Integration

// IntegrateLog gives the rows of a windows file their power and energy in a log. An empty windowsPath stands for the
// whole log or, if path is the run directory of a measured program, for its commands and phases.
func IntegrateLog(path, windowsPath string, opts foreign.LogOptions) (Integration, error) {
	return energy.Integrate(path, windowsPath, opts)
}
