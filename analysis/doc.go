// Package analysis turns stored results into findings: energy from a sensor trace, paired
// statistics, comparisons and reports. It needs no GPU, driver or cgo.
//
// The parts of a Summary are aliases, which go doc does not follow. For their fields and methods run, for example:
//
//	go doc github.com/flipwatt/flipwatt/analysis/internal/summary Row
package analysis
