package energy

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

const (
	// stillShare is how far the readings of a sensor that stands still may differ: the counter's are rounded.
	stillShare = 1e-4
	// leastStill readings show that a sensor stands still.
	leastStill = 4
	// A real sensor repeats itself for up to half a second, and so not for ordinaryS.
	ordinaryS = 0.6
	// A die that warms by warmedC leaks several watts more, whatever its load.
	warmedC = 3
)

var errStill = errors.New("stood still")

func still(powersW []float64) bool {
	return len(powersW) >= leastStill && slices.Min(powersW) >= (1-stillShare)*slices.Max(powersW)
}

// frozen reports a power sensor that used to move, and has held one value through a window or its last seconds.
func (t *Trace) frozen(s sensor, startS, endS float64) bool {
	sinceS := max(min(startS+instantLeadInS, endS-ordinaryS), endS-judgedS)
	held := t.readings[s].in(sinceS-updateS/2, endS)
	return t.history[s].lively && len(held) > 1 && held.spread() == 0 && !t.followsInstant(s, sinceS, endS)
}

// standsStill reports a sensor that no longer follows the card at the end of a window. Sound samples and steps repeat
// a few times too, but not throughout a window, nor at a value that is far from those before.
func (t *Trace) standsStill(s sensor, startS, endS float64) bool {
	if s == instant || s == average {
		return t.frozen(s, startS, endS)
	}
	if !t.history[instant].lively || t.cappedS > startS && s == counter {
		return false
	}
	fromS := startS + traits[s].leadInS
	if s == counter { // a short window has too few steps of its own
		fromS = min(fromS, endS-ordinaryS)
	}
	powersW := t.course(s, fromS, endS)
	moved := len(powersW) - leastStill
	if moved < 0 || !still(powersW[moved:]) {
		return false
	}
	for moved > 0 && math.Abs(powersW[moved-1]/powersW[len(powersW)-1]-1) < stillShare {
		moved--
	}
	before := powersW[:moved]
	if s == driverSamples { // which follow a fading load down, and may well repeat where it ends
		before = before[max(0, moved-1):]
	}
	return moved == 0 || math.Abs(powersW[moved]/stat.Mean(before, nil)-1) > agreement
}

// Motionless reports that no sensor has moved since a time, which a card's own sensors do even under a steady load.
func (t *Trace) Motionless(sinceS float64) bool {
	return t.Course(sinceS, t.nowS, false) != nil && !slices.ContainsFunc(polled, func(s sensor) bool {
		powersW := t.course(s, sinceS, t.nowS)
		return powersW != nil && !still(powersW)
	})
}

// setAsideStuck sets aside the sensors that have stood still although the card's power must have moved: its die has
// warmed, or a sensor that used to move has stopped along with the counter. A power limit can hold them all level.
func (t *Trace) setAsideStuck(startS, endS float64) {
	coolestC, riseC := math.Inf(1), 0.0
	for _, r := range t.tempsC {
		if r.atS >= startS && r.atS <= endS-averageLeadInS/2 { // a slow sensor needs time to show it
			coolestC = min(coolestC, r.value)
			riseC = max(riseC, r.value-coolestC)
		}
	}
	allStopped := t.frozen(instant, startS, endS) && still(t.course(counter, startS, endS))
	if t.cappedS > max(0, startS) || riseC < warmedC && !allStopped {
		return
	}
	for _, s := range polled {
		if powersW := t.course(s, startS, endS); still(powersW) {
			t.setAside(s, fmt.Errorf("is stuck at %.0f W", powersW[0]))
		}
	}
}
