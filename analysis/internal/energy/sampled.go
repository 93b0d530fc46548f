package energy

import (
	"errors"
	"fmt"
	"math"
	"sort"

	"github.com/flipwatt/flipwatt/results"
)

const (
	// The driver's samples follow a step of load with a time constant of 13 ms on an H100. The lead-in
	// also spans the first reaction of the card's voltage regulation, which comes every 100 ms.
	sampledLeadInS = 0.1
	// sampledGapS is the longest that the driver may have gone without a sample.
	sampledGapS = 0.08
	// sampledCheckS is how far back from a window's end the samples are held against the counter.
	sampledCheckS = 2
)

// sampled estimates a window that is too short for the counter from the driver's own power samples.
func (t *Trace) sampled(startS, endS float64) Estimate {
	if !unbroken(t.samples, startS+sampledLeadInS, endS) {
		return Estimate{Method: results.MethodSamples, Doubt: errors.New("the driver's power samples have a gap")}
	}
	e := meanPower(results.MethodSamples, t.samples, startS+sampledLeadInS, endS)
	if method, _ := t.Method(); method != results.MethodTicks || e.Doubt != nil {
		return e
	}
	// Both hold whatever the load was before the window, so they can be compared over many ticks.
	points, err := t.points(max(endS-sampledCheckS, t.samples[0].atS), endS)
	if err != nil {
		e.Doubt = err
	} else if n := len(points); n > 1 && points[n-1].atS-points[0].atS > sampledCheckS/2.0 &&
		unbroken(t.samples, points[0].atS, points[n-1].atS) {
		counterW := t.between(points[0], points[n-1]).PowerW.Value
		samplesW := meanPower("", t.samples, points[0].atS, points[n-1].atS).PowerW.Value
		if off := math.Abs(samplesW/counterW - 1); off > 0.05 {
			e.Doubt = fmt.Errorf("the energy counter gives %.0f W and the driver's power samples %.0f W", counterW, samplesW)
			e.PowerW = results.Float{}
		}
	}
	return e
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
