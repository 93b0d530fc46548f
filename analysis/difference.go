package analysis

import (
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/results"
)

// A Difference follows one pattern against its baseline while a run on one card goes on, in constant
// memory. Its interval is the one that Analyze gives for the same rounds. The zero value is ready.
type Difference struct{ energyPct stats.Sample }

// Add takes the two trials of a round, unless one lacks energy. It returns the number of rounds taken so far.
func (d *Difference) Add(trial, baseline results.Trial) (rounds int) {
	d.energyPct.Add(stats.PercentAbove(dataset.EnergyPerRepJ(&trial), dataset.EnergyPerRepJ(&baseline)))
	return d.energyPct.N
}

// Settled reports whether more rounds are needless for a 95% interval within ± precisionPct points.
func (d *Difference) Settled(precisionPct float64) bool {
	return d.energyPct.Estimate().HalfWidth() <= precisionPct
}
