package energy

import (
	"errors"
	"fmt"
	"math"
)

// estimateUnmarked is estimate for readings at any rate, and a window whose ends need not be where the load changes.
func (c curve) estimateUnmarked(w window) Estimate {
	if len(c.points) < 2 {
		return c.estimate(w, 0)
	}
	// A window from one reading to another needs no more than those two.
	seconds, leastS := w.endS-w.startS, 2*max(c.intervalS, c.stepS)
	onReadings := max(c.offS(w.startS-c.earlyS), c.offS(w.endS-c.earlyS)) <= seconds/100
	if seconds < leastS*0.999 && (seconds < 2*c.stepS || seconds == 0 || !onReadings) {
		return Estimate{Doubt: errUncovered.Errorf("readings at this rate need a window of at least %.3g s", leastS)}
	}
	clearS := 0.0
	if c.sensor != counter && c.returnsToRest(w.startS, w.endS) {
		clearS = averageLeadInS
	}
	e := c.estimate(w, clearS)
	if errors.Is(e.Doubt, errUncovered) {
		return Estimate{Doubt: e.Doubt}
	} else if c.sensor != counter {
		e.Doubt = c.snapshotDoubt(w.startS, w.endS, e.PowerW.Value)
	}
	return e
}

// returnsToRest recognises a job on a card that is otherwise at rest. A sensor that lags or averages still shows the
// job after its end, falling back within a second to the level before its start. That tail is the job's.
func (c curve) returnsToRest(startS, endS float64) bool {
	const leastS, fallS, tolerance = 2, 1.5, 0.1
	if endS-startS < leastS || endS+averageLeadInS > c.read.endS || (c.sensor != average && c.intervalS > gapSteps*updateS) {
		return false
	}
	restW := c.powers.held(startS)
	slackW, tailW := tolerance*(c.meanW(startS, endS)-restW), c.powers.held(endS)-restW
	for _, r := range c.powers.in(endS, endS+averageLeadInS+2*c.intervalS) {
		if math.Abs(r.value-restW) > tailW*max(0, 1-(r.atS-endS)/fallS)+slackW {
			return false
		}
	}
	return tailW > slackW && math.Abs(c.powers.held(startS-2*c.intervalS)-restW) < slackW &&
		math.Abs(c.powers.held(endS+averageLeadInS+c.intervalS)-restW) < slackW
}

// snapshotDoubt reports readings that are too few for a load that changes between them.
func (c curve) snapshotDoubt(startS, endS, powerW float64) error {
	const allowed = 0.05
	if c.sensor == average && c.intervalS < 2 {
		return nil
	}
	var squares float64
	for i, last := c.points.step(startS), c.points.step(endS); i <= last; i++ {
		a, b := c.powers[i], c.powers[i+1]
		changeJ := (b.value - a.value) * max(0, min(b.atS, endS)-max(a.atS, startS))
		squares += changeJ * changeJ
	}
	// Twice the standard error, with the variance taken from neighbours so that a trend adds little.
	if share := 2 * math.Sqrt(squares/2) / (powerW * (endS - startS)); share > allowed {
		return fmt.Errorf("the load changes between its readings, so its energy may be off by %.0f%%; "+
			"use a longer window, or log more often", 100*share)
	}
	return nil
}
