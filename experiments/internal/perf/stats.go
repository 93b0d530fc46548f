package perf

import (
	"slices"

	"github.com/flipwatt/flipwatt/results"
)

// percentile returns the sample whose rank is nearest to pct percent of the way from the least to
// the greatest, halves going up. It never interpolates. sorted must not be empty.
func percentile(sorted []float64, pct float64) float64 {
	return sorted[int(float64(pct/100*float64(len(sorted)-1))+0.5)]
}

func sortedCopy(samples []float64) []float64 { return slices.Sorted(slices.Values(samples)) }

// tukeyFences returns the limits beyond which a sample is an outlier: 1.5 interquartile ranges
// outside the quartiles.
func tukeyFences(sorted []float64) (low, high float64) {
	q1, q3 := percentile(sorted, 25), percentile(sorted, 75)
	return q1 - 1.5*(q3-q1), q3 + 1.5*(q3-q1)
}

// A figure is one number of a test.
type figure struct {
	name  string
	value results.Float
	unit  string
}

func count(name string, n int64) figure { return figure{name, results.Some(float64(n)), "count"} }

// metrics returns a row for each figure that is known. The caller adds the run and the card.
func metrics(suite, test, params string, figures ...figure) []results.Metric {
	var rows []results.Metric
	for _, f := range figures {
		if f.value.Known {
			rows = append(rows, results.Metric{Suite: suite, Test: test, Params: params, Metric: f.name, Value: f.value, Unit: f.unit})
		}
	}
	return rows
}
