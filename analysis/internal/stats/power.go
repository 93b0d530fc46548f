package stats

import (
	"math"

	"gonum.org/v1/gonum/integrate/quad"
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
	nu := float64(df)
	critical := criticalT(df)
	// The power is an integral over s, the estimated standard error as a multiple of the true one.
	const nodes = 96
	s, weight := make([]float64, nodes), make([]float64, nodes)
	reach := 7 / math.Sqrt(nu)
	quad.Legendre{}.FixedLocations(s, weight, max(0, 1-reach), 1+reach)
	for i := range s {
		weight[i] *= distuv.ChiSquared{K: nu}.Prob(nu*s[i]*s[i]) * 2 * nu * s[i]
	}
	low, high := 0.0, 2*critical
	for high-low > 1e-9 {
		shift, power := (low+high)/2, 0.0
		for i := range s {
			power += weight[i] * (distuv.UnitNormal.CDF(shift-critical*s[i]) +
				distuv.UnitNormal.CDF(-shift-critical*s[i]))
		}
		if power < wantedPower {
			low = shift
		} else {
			high = shift
		}
	}
	return high
}
