// Package thermal brings a card to a temperature and holds it there between trials.
//
// The die follows the load within a second, on top of a heat sink that takes tens of seconds. A
// reading therefore says how warm the card is only if the load is known. So warming up finds the
// heater level at which the card sits at the target, and every later reading is judged under it.
package thermal

import (
	"math"
	"time"

	"github.com/flipwatt/flipwatt/results"
)

// BandC is how far from the target a trial may start.
const BandC = 1

// A Card is what temperature control needs of a GPU.
type Card interface {
	// Heat runs the heater for the share level of the time d, and leaves the card idle at level 0.
	Heat(level float64, d time.Duration) error
	// TempC reads the die temperature, in whole degrees.
	TempC() (float64, error)
	Now() time.Duration
	// UntilStart returns the shortest wait, of at least the given one, after which a trial should start.
	UntilStart(least time.Duration) time.Duration
}

// A Gate holds a warmed card at its target.
type Gate struct {
	TargetC float64

	card   Card
	level  float64 // of the common load
	misses int     // in a row
}

const (
	// judgeAfter outlasts the 100 ms for which the driver serves an old reading.
	judgeAfter = 120 * time.Millisecond
	lookEvery  = 25 * time.Millisecond
	// dieTime is how long the die takes to forget the load before.
	dieTime   = 500 * time.Millisecond
	gateLimit = time.Minute
	mostPush  = 0.4
	mostMiss  = 3
)

// Pass runs the common load until the card is inside the band, and returns the reading. If that takes
// too long it returns a reading outside the band; if it keeps happening, an error.
func (g *Gate) Pass() (float64, error) {
	start, wait := g.card.Now(), judgeAfter
	for push := dieTime; ; push = min(2*push, 8*time.Second) {
		tempC, err := g.judge(wait)
		if err != nil || g.InBand(tempC) {
			g.misses = 0
			return tempC, err
		}
		if g.card.Now()-start > gateLimit {
			return tempC, g.miss(tempC)
		}
		// The die has settled, so it is the heat sink that is off.
		level := 0.0
		if tempC < g.TargetC {
			level = min(1, g.level+mostPush)
		}
		if err := g.card.Heat(level, push); err != nil {
			return tempC, err
		}
		wait = dieTime
	}
}

// judge runs the common load for wait, and then until the reading is in the band or the die has settled.
func (g *Gate) judge(wait time.Duration) (float64, error) {
	for start := g.card.Now(); ; wait = lookEvery {
		if err := g.card.Heat(g.level, g.card.UntilStart(wait)); err != nil {
			return 0, err
		}
		if tempC, err := g.card.TempC(); err != nil || g.InBand(tempC) || g.card.Now()-start > dieTime+judgeAfter {
			return tempC, err
		}
	}
}

// InBand reports whether a trial may start at this reading.
func (g *Gate) InBand(tempC float64) bool { return math.Abs(tempC-g.TargetC) <= BandC }

func (g *Gate) miss(tempC float64) error {
	if g.misses++; g.misses < mostMiss {
		return nil
	}
	return results.Unsupported.Errorf("the card no longer returns to %.0f °C between trials: it reached %.0f °C. "+
		"Something else may be heating or cooling it; run the same command to resume, or use --temp auto", g.TargetC, tempC)
}
