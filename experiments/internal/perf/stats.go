package perf

import "slices"

// percentile returns the sample whose rank is nearest to pct percent of the way from the least to
// the greatest, halves going up. It never interpolates. sorted must not be empty.
func percentile(sorted []float64, pct float64) float64 {
	return sorted[int(float64(pct/100*float64(len(sorted)-1))+0.5)]
}

func sortedCopy(samples []float64) []float64 { return slices.Sorted(slices.Values(samples)) }
