// Package thermal brings a card to a temperature, and then either starts each trial there (gate.go) or holds it
// inside the trials (hold.go). Its heater works on the FP32 units, which leaves the card's clock as it is.
//
// The die follows the load within a few tenths of a second, on top of a heat sink that takes tens of seconds.
// A reading therefore says how warm the card is only if the load is known.
package thermal

import (
	"cmp"
	"errors"
	"math"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/results"
)

const (
	// bandC is how far from its target a trial may be.
	bandC = 1
	// ReachLimit is the longest that a card is given to get to a target.
	ReachLimit = 3 * time.Minute
	// LevelLimit is the longest wait for a load, or the heat sink under the heater, to level off.
	LevelLimit = time.Minute
	// interval is the time over which temperatures are averaged while the card is warmed.
	interval = 1500 * time.Millisecond
)

// A Thermometer follows the die's temperature, which it gives in whole degrees.
type Thermometer interface {
	TempC() results.Float
	MeanTempC(load func() error) (results.Float, error)
	Now() time.Duration
	// Rest lets time pass on an idle card.
	Rest(d time.Duration) error
	// UntilStart returns the shortest wait, of at least the given one, after which a trial should start.
	UntilStart(least time.Duration) time.Duration
}

// A Die is what a thermostat acts on.
type Die struct {
	// Heat runs the heater at a level from 0, which is rest, to 1. It is nil if no setting needs it.
	Heat func(level float64, d time.Duration) error
	Thermometer
	// TargetC is unknown until a thermostat has one.
	TargetC results.Float
}

// A Rehearsal is the load whose own temperature is the target where none is given.
type Rehearsal struct {
	Run func(time.Duration) error
	// Length is how long that load will run afterwards.
	Length time.Duration
}

var errNoReading = errors.New("the card has stopped reporting its temperature; check it with nvidia-smi")

// aim sets the target for a setting other than off.
func (d *Die) aim(temp campaign.Temperature, load Rehearsal) error {
	if d.TargetC = (results.Float{}); temp.Mode == campaign.TempFixed {
		d.TargetC = results.Some(float64(temp.TargetC))
		return nil
	}
	// Some heat sinks creep up for minutes. A short campaign is over before that matters, whereas a long one would
	// pay for an early target with cooling before every trial.
	const levelC, leastLookBack, mostLookBack = 0.4, 2, 10
	lookBack := min(max(leastLookBack, int(load.Length/interval/4)), mostLookBack)
	limit := min(max(LevelLimit/4, load.Length/2), LevelLimit)
	var meansC []float64
	for start := d.Now(); ; {
		meanC, err := d.MeanTempC(func() error { return load.Run(interval) })
		if meanC = cmp.Or(meanC, d.TempC()); err != nil || !meanC.Known {
			return cmp.Or(err, errNoReading)
		}
		meansC = append(meansC, meanC.Value)
		if n := len(meansC); n > lookBack && math.Abs(meanC.Value-meansC[n-1-lookBack]) < levelC || d.Now()-start > limit {
			d.TargetC = results.Some(math.Round(meanC.Value))
			return nil
		}
	}
}

// reach steers the heater until the die is at the target and, if asked, until the heat sink has caught up. It returns
// the level that this takes. It gives up, with a results.Unsupported error, once the card has stopped getting closer.
func (d *Die) reach(sinkToo bool) (level float64, err error) {
	const steadyLevel = 0.015
	var gapsC, levels []float64
	for start, base := d.Now(), 0.4; ; {
		meanC, level, err := d.steer(&base)
		if err != nil {
			return 0, err
		}
		gapsC, levels = append(gapsC, math.Abs(meanC-d.TargetC.Value)), append(levels, level)
		n := len(levels)
		steady := n > 2 && math.Abs(level-levels[n-3]) < steadyLevel
		if gapsC[n-1] < bandC && (steady || !sinkToo || d.Now()-start > LevelLimit) {
			return level, nil
		}
		if stuck(gapsC) || d.Now()-start > ReachLimit {
			return 0, outOfReach(d.TargetC.Value, meanC)
		}
	}
}

// steer sets the heater for an interval by the error and by its integral, base. It returns the means over the second half.
// From rest to full heat moves the die of an H100 by about 15 °C at once, which the gains are set for.
func (d *Die) steer(base *float64) (meanC, meanLevel float64, err error) {
	const steps, proportional, integral = 14, 0.025, 0.012
	for step := range steps {
		tempC := d.TempC()
		if !tempC.Known {
			return 0, 0, errNoReading
		}
		*base = within(*base + integral*(d.TargetC.Value-tempC.Value))
		level := within(*base + proportional*(d.TargetC.Value-tempC.Value))
		if err := d.Heat(level, interval/steps); err != nil {
			return 0, 0, err
		}
		if step >= steps/2 {
			meanC, meanLevel = meanC+tempC.Value/(steps/2), meanLevel+level/(steps/2)
		}
	}
	return meanC, meanLevel, nil
}

// within returns the nearest level that the heater has.
func within(level float64) float64 { return min(1, max(0, level)) }

// stuck looks at the last 15 s. The card is stuck if it came no closer, or so little closer that
// even a heat sink with a lag of two minutes would level off short of the target.
func stuck(gapsC []float64) bool {
	const lookBack = int(15 * time.Second / interval)
	if len(gapsC) <= lookBack {
		return false
	}
	gapC := gapsC[len(gapsC)-1]
	gainC := gapsC[len(gapsC)-1-lookBack] - gapC
	return gapC >= bandC && (gainC < 0.1 || gapC > 8*(gainC+0.5))
}

func outOfReach(targetC, reachedC float64) error {
	how := "at rest. Ask for more"
	if reachedC < targetC {
		how = "under the heater. Ask for less"
	}
	return results.Unsupported.Errorf("%.0f °C is out of reach: the card reached %.0f °C %s than that, or use --temp auto",
		targetC, reachedC, how)
}
