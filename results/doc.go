// Package results defines what flipwatt stores (trials, sensor samples, performance figures and
// the manifest) and writes and reads run directories. It needs no GPU, driver or cgo.
package results
