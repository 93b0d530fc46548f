// Package experiments runs flipwatt's measurements: energy campaigns, the performance suite and
// other programs. It is the Go library behind the command line.
package experiments
