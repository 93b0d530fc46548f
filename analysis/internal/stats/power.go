package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

const wantedPower = 0.8

var rememberedShift = remember(detectableShift)

// Detectable is the smallest true value that a two-sided test at Alpha would tell from zero 80% of the time.
func (e Estimate) Detectable() float64 {
	if e.DF < 1 {
		return math.NaN()
	}
	return e.SE * rememberedShift(e.DF)
}

// detectableShift finds, by bisection, the shift in standard errors at which the t test has the wanted
// power. The usual sum of two quantiles is 14% too high for two rounds.
func detectableShift(df int) float64 {
	critical := criticalT(df)
	low, high := 0.0, 2*critical
	for high-low > 1e-9 {
		t := distuv.NoncentralT{Nu: float64(df), Mu: (low + high) / 2}
		if power := 1 - t.CDF(critical) + t.CDF(-critical); power < wantedPower {
			low = t.Mu
		} else {
			high = t.Mu
		}
	}
	return high
}
