package analysis

import (
	"github.com/flipwatt/flipwatt/analysis/internal/energy"
	"github.com/flipwatt/flipwatt/results"
)

// A Trace turns sensor samples into the energy of windows of time. The zero value is ready.
// For its methods, see [energy.Trace] or run: go doc github.com/flipwatt/flipwatt/analysis/internal/energy Trace
type Trace = energy.Trace

// An Estimate is the mean power of a window. Its fields are described at [energy.Estimate].
type Estimate = energy.Estimate

// A Phase follows the marks of one name. See [energy.Phase].
type Phase = energy.Phase

// Integrate is IntegrateLog for a log whose columns have their usual names.
func Integrate(samplesPath, windowsPath string) (rows [][]string, warnings []string, err error) {
	return IntegrateLog(samplesPath, windowsPath, results.LogColumns{})
}

// IntegrateLog returns the rows of a windows file, header first and once for each card, with their power and energy
// in a log, as 'flipwatt integrate' prints them. An empty windowsPath stands for the whole log. The warnings say
// which windows have no energy or a doubtful one, and why.
func IntegrateLog(path, windowsPath string, columns results.LogColumns) (
	rows [][]string, warnings []string, err error) {
	return energy.Integrate(path, windowsPath, columns)
}
