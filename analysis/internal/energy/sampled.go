package energy

import (
	"errors"
	"fmt"
	"sort"

	"github.com/flipwatt/flipwatt/results"
)

// LongestSampledS is the longest window for which the driver's own power samples are more precise than the counter.
const LongestSampledS = 2

const (
	// The driver's samples follow a step of load with a time constant of 13 ms on an H100. The lead-in
	// also spans the first reaction of the card's voltage regulation, which comes every 100 ms.
	sampledLeadInS = 0.1
	// sampledGapS is the longest that the driver may have gone without a sample.
	sampledGapS = 0.08
	// sampledCheckS is how far back from a window's end the samples are held against the counter.
	sampledCheckS = 2
)

// sampled estimates a short window from the driver's own power samples.
func (t *Trace) sampled(startS, endS float64) Estimate {
	if !unbroken(t.samples, startS+sampledLeadInS, endS) {
		return Estimate{Method: results.MethodSamples, Doubt: errors.New("the driver's power samples have a gap")}
	}
	e := meanPower(results.MethodSamples, t.samples, startS+sampledLeadInS, endS)
	if e = t.check(e, startS, endS, nil); e.Doubt != nil {
		return e
	}
	if c, outvoted := dissent(t.compareSamples(max(endS-sampledCheckS, t.samples[0].atS), endS)); outvoted {
		e.PowerW = results.Float{}
		e.Doubt = fmt.Errorf("the driver's power samples give %.0f W and %v %.0f W", c.testedW, c.sensor, c.sensorW)
	}
	return e
}

// compareSamples holds the samples against the two sources that do not alias. All three hold whatever ran
// before a window, so they can be compared over many ticks.
func (t *Trace) compareSamples(fromS, toS float64) (comparisons []comparison) {
	const unknownLagS = 0.05
	swingW := rangeW(readingsIn(t.samples, fromS, toS))
	if points, _ := t.points(fromS, toS); len(points) > 1 && t.countsEnergy() { // a faulty counter gives none
		first, last := points[0], points[len(points)-1]
		if spanS := last.atS - first.atS; spanS > sampledCheckS/2.0 && unbroken(t.samples, first.atS, last.atS) {
			samplesW := meanOf(readingsIn(t.samples, first.atS, last.atS))
			counterW := t.between(first, last).PowerW.Value
			comparisons = append(comparisons, comparison{counter, samplesW, counterW, swingW * unknownLagS / spanS})
		}
	}
	averages := readingsIn(t.average, fromS+averageLeadInS, toS)
	if len(averages) < 2 || !unbroken(t.samples, fromS, toS) {
		return comparisons
	}
	expected := make([]powerReading, len(averages))
	for i, r := range averages {
		expected[i] = powerReading{r.atS, meanOf(readingsIn(t.samples, r.atS-1-unknownLagS, r.atS-unknownLagS))}
	}
	c := comparison{average, meanOf(expected), meanOf(averages), swingW * 2 * unknownLagS}
	return append(comparisons, t.believed(c, fromS, toS)...)
}

func readingsIn(readings []powerReading, fromS, toS float64) []powerReading {
	from := sort.Search(len(readings), func(i int) bool { return readings[i].atS >= fromS })
	to := sort.Search(len(readings), func(i int) bool { return readings[i].atS > toS })
	return readings[min(from, to):to]
}

func unbroken(readings []powerReading, fromS, toS float64) bool {
	for _, r := range readingsIn(readings, fromS, toS) {
		if r.atS-fromS > sampledGapS {
			return false
		}
		fromS = r.atS
	}
	return toS-fromS <= sampledGapS
}
