package levels

import (
	"fmt"
	"math"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/paired"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
)

const (
	// sharePerC of an H100's power comes with each degree. Cards differ in that, so it has few degrees of freedom.
	sharePerC, leakageDF = 0.0025, 10
	// mostCPerW is how far a watt can warm the die of a small air-cooled card.
	mostCPerW = 0.15
	// notableC is more than the thermometer's rounding and a few minutes' drift.
	notableC = 3
)

// strayC is how much warmer b's die was than a's, beyond what their power or their setting explains.
func strayC(a, b card) float64 {
	warmerC, ownC := b.TempMeanC.Float64()-a.TempMeanC.Float64(), mostCPerW*(b.PowerW.Float64()-a.PowerW.Float64())
	if a.groups == nil || a.TempSetting != b.TempSetting || math.IsNaN(warmerC+ownC) { // an atlas has no groups
		return 0
	}
	return warmerC - min(max(warmerC, min(ownC, 0)), max(ownC, 0))
}

// allowForWarmth returns b's means with the error that comes of meeting a warmer or colder card than a did. Cards leak
// too differently for a correction.
func (c *comparer) allowForWarmth(a, b card) paired.Estimates {
	means, byC := b.Means, math.Abs(strayC(a, b))
	for q := range dataset.Reported {
		if q != dataset.Time && byC > 0 {
			leaked := stats.Estimate{SE: sharePerC * byC * means[q].Value, DF: leakageDF}
			means[q].Estimate = stats.Minus(leaked, means[q].Estimate)
		}
	}
	if byC >= notableC {
		c.doubt("confounded", fmt.Sprintf("%s ran at %.0f °C on one side and %.0f °C on the other, which its power does not "+
			"explain, so the interval is wider", b.Pattern, a.TempMeanC.Value, b.TempMeanC.Value),
			"Start both sides on a warm card, or give them the same --temp")
	}
	return means
}
