package energy

import (
	"errors"
	"fmt"

	"github.com/flipwatt/flipwatt/results"
)

// LongestSampledS is the longest window for which the driver's own power samples are more precise than the counter.
const LongestSampledS = 2

const (
	// sampledGapS is the longest that the driver may have gone without a sample.
	sampledGapS = 0.08
	// sampledCheckS is how far back from a window's end the samples are held against the counter.
	sampledCheckS = 2
)

// sampled estimates a short window from the driver's own power samples.
func (t *Trace) sampled(startS, endS float64) Estimate {
	if !t.sampledThroughout(startS+sampledLeadInS, endS) {
		return Estimate{Method: results.MethodSamples, Doubt: errors.New("the driver's power samples have a gap")}
	}
	e := t.check(driverSamples, t.steadyPower(driverSamples, startS, endS), startS, endS, nil)
	if e.Doubt != nil {
		return e
	}
	if c, outvoted := dissent(t.compareSamples(max(endS-sampledCheckS, t.readings[driverSamples][0].atS), endS)); outvoted {
		e.PowerW = results.Float{}
		e.Doubt = fmt.Errorf("the driver's power samples give %.0f W and %v %.0f W", c.testedW, c.sensor, c.sensorW)
	}
	return e
}

// compareSamples holds the samples against the two sensors that do not alias. All three hold whatever ran
// before a window, so they can be compared over many ticks.
func (t *Trace) compareSamples(fromS, toS float64) (comparisons []comparison) {
	const unknownLagS = 0.05
	swingW := t.readings[driverSamples].in(fromS, toS).spread()
	if points, _ := t.points(fromS, toS); len(points) > 1 && t.best() == counter { // a faulty counter gives none
		first, last := points[0], points[len(points)-1]
		if spanS := last.atS - first.atS; spanS > sampledCheckS/2.0 && t.sampledThroughout(first.atS, last.atS) {
			samplesW := t.meanW(driverSamples, first.atS, last.atS)
			counterW := t.across(points).PowerW.Value
			comparisons = append(comparisons, comparison{counter, samplesW, counterW, swingW * unknownLagS / spanS})
		}
	}
	averages := t.readings[average].in(fromS+averageLeadInS, toS)
	if len(averages) < 2 || !t.sampledThroughout(fromS, toS) {
		return comparisons
	}
	expected := make(readings, len(averages))
	for i, r := range averages {
		expected[i] = reading{r.atS, t.meanW(driverSamples, r.atS-1-unknownLagS, r.atS-unknownLagS)}
	}
	c := comparison{average, expected.mean(), averages.mean(), swingW * 2 * unknownLagS}
	return append(comparisons, t.believed(c, fromS, toS)...)
}

// sampledThroughout reports that the driver's samples have no gap between two times.
func (t *Trace) sampledThroughout(fromS, toS float64) bool {
	for _, r := range t.readings[driverSamples].in(fromS, toS) {
		if r.atS-fromS > sampledGapS {
			return false
		}
		fromS = r.atS
	}
	return toS-fromS <= sampledGapS
}
