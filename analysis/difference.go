package analysis

import (
	"github.com/flipwatt/flipwatt/analysis/internal/between"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/paired"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/results"
)

// A Difference follows one pattern against its baseline while a run on one card goes on, in constant
// memory. Its interval is the one that Analyze gives for the same rounds, before that takes out any drift.
// The zero value is ready.
type Difference struct {
	// BetweenRuns is as in Options.
	BetweenRuns BetweenRuns

	protocol  string
	trialS    stats.Sum
	energyPct stats.Sample
}

// Add takes the two trials of a round, unless one lacks energy. It returns the number of rounds taken so far.
func (d *Difference) Add(trial, baseline results.Trial) (rounds int) {
	d.protocol = dataset.Protocol(&trial)
	d.trialS.Add(trial.DurationS.Float64())
	d.energyPct.Add(dataset.ValuesOf(&trial).Minus(dataset.ValuesOf(&baseline))[dataset.Energy])
	return d.energyPct.N
}

// Settled reports whether more rounds are needless: the 95% interval is within ± precisionPct points, or within
// a tenth of the floor that the variation between runs sets. Analyze warns of a run that ended the second way.
func (d *Difference) Settled(precisionPct float64) bool {
	term := between.For(d.protocol, d.trialS.Mean(), d.BetweenRuns)
	e := paired.Percent(stats.Units([]stats.Sample{d.energyPct}), term)
	return e.HalfWidth() <= max(precisionPct, paired.NearFloor*paired.FloorPct(e.Value, term))
}
