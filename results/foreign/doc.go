// Package foreign reads what other programs and people write: logs of power, files of windows, and the output of the
// programs that flipwatt replaces. Where a file can be read in two ways, it is refused.
package foreign
