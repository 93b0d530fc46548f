package main

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// separateRuns are made of a campaign whose intervals are tested.
const separateRuns = 3

// estimates are of one figure, by separate runs.
type estimates struct{ values, halfWidths []float64 }

func (e *estimates) add(value, high float64) {
	e.values, e.halfWidths = append(e.values, value), append(e.halfWidths, high-value)
}

// honesty holds the scatter of figures between their runs against the standard errors that the runs report.
// Its target is what honest intervals stay under 19 times in 20.
func (b *bench) honesty(name string, figures []estimates) {
	// These intervals rest on the assumed variation between runs, and have about this many degrees of freedom.
	t := distuv.StudentsT{Sigma: 1, Nu: 15}.Quantile(0.975)
	var ratios []float64
	var df float64
	for _, e := range figures {
		var reported float64
		for _, half := range e.halfWidths {
			reported += half * half / (t * t) / float64(len(e.values))
		}
		ratios, df = append(ratios, stat.Variance(e.values, nil)/reported), df+float64(len(e.values)-1)
	}
	b.figure(name+", scatter over standard error", math.Sqrt(stat.Mean(ratios, nil)),
		fmt.Sprintf("≤ %.2f", math.Sqrt(distuv.ChiSquared{K: df}.Quantile(0.95)/df)))
}
