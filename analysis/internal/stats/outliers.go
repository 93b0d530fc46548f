package stats

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
)

// Outliers finds the values that do not belong to the normal population of the others, and the mean of those others.
// It wrongly finds any with a chance of about alpha.
//
// This is the generalised extreme Studentised deviate test, for up to a quarter of the values. It sets the values
// aside one by one, the farthest from the median first, and tests each against those that remain. Outliers therefore
// cannot hide each other.
func Outliers(values []float64, alpha float64) (indices []int, meanOfOthers float64) {
	median := stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
	order := lists.Indices(len(values))
	slices.SortStableFunc(order,
		func(a, b int) int { return cmp.Compare(math.Abs(values[a]-median), math.Abs(values[b]-median)) })
	var others Sample
	for rank, i := range order {
		if n := float64(others.N); len(values)-rank <= len(values)/4 {
			e := others.Estimate()
			if deviation := (Estimate{values[i] - e.Value, e.SE * math.Sqrt(n+1), e.DF}); deviation.P()*(n+1) < alpha {
				return order[rank:], e.Value
			}
		}
		others.Add(values[i])
	}
	return nil, others.mean
}
