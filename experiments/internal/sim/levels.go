package sim

import (
	"math"
	"math/rand/v2"
	"time"
)

// A latch is a hidden state of the card that adds watts for a while, and is then drawn afresh.
// The sizes and times follow what H100s have shown; see docs/method.md.
type latch struct {
	watts, share float64 // what it adds, and for how much of the time
	dwell        time.Duration
	// It acts on loads whose data activity lies between these.
	leastActivity, mostActivity float64
}

var latches = []latch{
	{2, 0.5, 90 * time.Second, 0, math.Inf(1)},      // every pattern alike
	{2.5, 0.15, 60 * time.Second, 0.5, math.Inf(1)}, // random data only
	{1.4, 0.5, 1500 * time.Millisecond, 0, 0.5},     // light patterns only, and seldom for long
}

// regulation is what the card's own control of its voltages adds to the power of a load.
type regulation struct {
	followW [2]float64 // the load's power through two lags in a row
	source  rand.PCG
}

// extraW advances by d under a load, at a time in the card's history.
func (r *regulation) extraW(l load, at, d time.Duration, card uint64) float64 {
	// After a step of 140 W, power overshoots by about 1 W and then falls 3 W short, for 300 ms in all.
	const lagS, overshoot, undershoot = 0.08, 0.01, 0.06
	for i, inputW := 0, l.extraW; i < len(r.followW); i++ {
		r.followW[i] += (inputW - r.followW[i]) * -math.Expm1(-d.Seconds()/lagS)
		inputW = r.followW[i]
	}
	if l.extraW == 0 { // a card at rest shows neither
		return 0
	}
	watts := overshoot*(l.extraW-r.followW[0]) - undershoot*(r.followW[0]-r.followW[1])
	for i, latch := range latches {
		if l.activity >= latch.leastActivity && l.activity < latch.mostActivity {
			// The state depends on the card and the time alone, so it lasts from one run into the next.
			offset := r.draw(card, i, -1) * float64(latch.dwell)
			if r.draw(card, i, int64(at+time.Duration(offset))/int64(latch.dwell)) < latch.share {
				watts += latch.watts
			}
		}
	}
	return watts
}

// draw is a number from 0 to 1 that is the same whenever its arguments are.
func (r *regulation) draw(card uint64, latch int, period int64) float64 {
	r.source.Seed(card<<8|uint64(latch), uint64(period)*0x9e3779b97f4a7c15)
	r.source.Uint64() // near seeds begin alike
	return float64(r.source.Uint64()>>11) / (1 << 53)
}
