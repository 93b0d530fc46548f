package perf

import (
	"slices"

	"github.com/flipwatt/flipwatt/results"
)

// addEnergy sets the row's energy figures to the means of the trials that did the same work, and
// takes over their flags. Like all statistics, it leaves out abandoned trials and those with wrong output.
func (b *BenchRow) addEnergy(trials []results.Trial) {
	var same []results.Trial
	for _, t := range trials {
		if t.Workload != b.Workload || t.Pattern != b.Pattern || t.Bytes.Value != int64(b.Bytes) || t.Flags.Has(results.FlagAbandoned) {
			continue
		}
		for _, flag := range t.Flags {
			if !b.Flags.Has(flag) && flag != results.FlagUnverified { // Status says that
				b.Flags = append(b.Flags, flag)
			}
		}
		if !t.Flags.Has(results.FlagMismatch) {
			same = append(same, t)
		}
	}
	slices.Sort(b.Flags)
	b.PowerW = meanOf(same, func(t results.Trial) results.Float { return t.PowerW })
	b.PJPerBit = meanOf(same, func(t results.Trial) results.Float { return t.PJPerBit })
	b.PJPerFLOP = meanOf(same, func(t results.Trial) results.Float { return t.PJPerFLOP })
	b.UJPerLaunch = meanOf(same, func(t results.Trial) results.Float { return t.UJPerLaunch })
}

// meanOf averages the known values of one column.
func meanOf(trials []results.Trial, column func(results.Trial) results.Float) results.Float {
	var sum, n float64
	for _, t := range trials {
		if v := column(t); v.Known {
			sum, n = sum+v.Value, n+1
		}
	}
	return results.Some(sum / n)
}
