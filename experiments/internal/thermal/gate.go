package thermal

import (
	"math"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/results"
)

const (
	// dieTime is how long the die takes to forget the load before.
	dieTime = 500 * time.Millisecond
	// mostMisses in a row end the run.
	mostMisses = 3
)

// A Gate starts every trial from one temperature. It knows the heater's level at which the card sits at the target,
// and judges every reading under that level, so that the heat sink is the same each time too.
type Gate struct {
	die    *Die
	level  float64
	misses int
}

// OpenGate lets every trial start at whatever temperature the card has.
func OpenGate(die *Die) *Gate {
	die.TargetC = results.Float{}
	return &Gate{die: die}
}

// NewGate brings the card to a setting. With off, the gate is open.
func NewGate(die *Die, temp campaign.Temperature, load Rehearsal) (g *Gate, err error) {
	if g = OpenGate(die); temp.Mode == campaign.TempOff {
		return g, nil
	}
	if err = die.aim(temp, load); err == nil {
		g.level, err = die.reach(temp.Mode == campaign.TempFixed) // a rehearsal has already waited for the heat sink
	}
	return g, err
}

// Pass brings the card into the band and returns the reading, unless that takes too long. If it keeps doing so, Pass fails.
func (g *Gate) Pass() (startC results.Float, inBand bool, err error) {
	d := g.die
	if !d.TargetC.Known {
		err := d.Rest(d.UntilStart(0))
		return d.TempC(), true, err
	}
	const judgeAfter = 120 * time.Millisecond // the driver serves an old reading for 100 ms
	start, wait := d.Now(), judgeAfter
	for offset := dieTime; ; offset, wait = min(2*offset, 16*dieTime), dieTime {
		if startC, inBand, err = g.judge(wait); err != nil || inBand {
			g.misses = 0
			return startC, inBand, err
		}
		if d.Now()-start > LevelLimit {
			return startC, false, g.miss(startC.Value)
		}
		// The die has settled, so it is the heat sink that is off.
		level := 0.0
		if startC.Value < d.TargetC.Value {
			level = 1
		}
		if err := d.Heat(level, offset); err != nil {
			return startC, false, err
		}
	}
}

// judge runs the heater at the gate's level for wait, and then until the reading is in the band or the die has settled.
func (g *Gate) judge(wait time.Duration) (tempC results.Float, inBand bool, err error) {
	d := g.die
	for start := d.Now(); ; wait = dieTime / 20 {
		if err := d.Heat(g.level, d.UntilStart(wait)); err != nil {
			return tempC, false, err
		}
		if tempC = d.TempC(); !tempC.Known {
			return tempC, false, errNoReading
		}
		if inBand = math.Abs(tempC.Value-d.TargetC.Value) <= bandC; inBand || d.Now()-start > dieTime*5/4 {
			return tempC, inBand, nil
		}
	}
}

func (g *Gate) miss(tempC float64) error {
	if g.misses++; g.misses < mostMisses {
		return nil
	}
	return results.Unsupported.Errorf("the card no longer returns to %.0f °C between trials: it reached %.0f °C. "+
		"Something else may be heating or cooling it; run the same command to resume, or use --temp auto",
		g.die.TargetC.Value, tempC)
}
