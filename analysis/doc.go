// Package analysis turns stored results into findings: energy from a sensor trace, paired
// statistics, comparisons and reports. It needs no GPU, driver or cgo.
package analysis
