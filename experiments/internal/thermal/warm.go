package thermal

import (
	"cmp"
	"math"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/results"
)

const (
	// The boost stays under the power limit of an H100. Reaching it changes the card's voltage
	// and clocks for seconds afterwards.
	boostLevel = 0.72
	boostTime  = 4 * time.Second
	// A load has levelled off when the mean temperature moves by less than levelC over the last
	// few rehearsals or, in a long warm-up, the last quarter of them.
	levelC    = 0.4
	autoLimit = 3 * time.Minute
	// rehearsalTime is the length of one rehearsal of the load whose temperature is sought.
	rehearsalTime = 1800 * time.Millisecond
)

// warmUpLimits returns how many rehearsals must be level, and when to stop waiting for that. Some heat
// sinks creep up for minutes. A short campaign is over before that matters, whereas a long one would
// pay for an early target with cooling before every trial.
func warmUpLimits(length time.Duration) (rehearsals int, limit time.Duration) {
	if length <= 40*time.Second {
		return 2, 20 * time.Second
	}
	return 8, autoLimit
}

// Warm brings the card to a temperature setting. For auto, rehearse runs the load that sets the target,
// and length is how long that load will run afterwards.
func (t *Thermostat) Warm(temp campaign.Temperature, length time.Duration, rehearse func(time.Duration) error) error {
	t.TargetC, t.misses = results.Float{}, 0
	switch temp.Mode {
	case campaign.TempFixed:
		return t.reach(float64(temp.TargetC))
	case campaign.TempAuto:
		return t.levelOff(length, rehearse)
	}
	return nil
}

// levelOff warms the card until the rehearsed load no longer does.
func (t *Thermostat) levelOff(length time.Duration, rehearse func(time.Duration) error) error {
	level, limit := warmUpLimits(length)
	start := t.Now()
	// The second spell lets the die shed the boost, or the first rehearsal would look as warm as the later ones.
	if err := cmp.Or(t.Heat(boostLevel, boostTime), t.Heat(boostLevel/2, dieTime)); err != nil {
		return err
	}
	var means []float64
	for {
		meanC, err := t.MeanTempC(func() error { return rehearse(rehearsalTime) })
		if meanC = cmp.Or(meanC, t.TempC()); err != nil || !meanC.Known {
			return cmp.Or(err, errNoReading)
		}
		means = append(means, meanC.Value)
		earlier := len(means) - 1 - max(level, len(means)/4)
		if (earlier >= 0 && math.Abs(meanC.Value-means[earlier]) < levelC) || t.Now()-start > limit {
			t.TargetC = results.Some(math.Round(meanC.Value))
			_, err := t.steer(new(boostLevel / 2))
			return err
		}
	}
}

// reach warms or cools the card to a target, until the heat sink has caught up with the die.
// It gives up, with a results.Unsupported error, once the card has stopped getting closer.
func (t *Thermostat) reach(targetC float64) error {
	const steadyLevel = 0.025
	t.TargetC = results.Some(targetC)
	start, base := t.Now(), boostLevel/2
	var spells []spell
	for {
		now, err := t.steer(&base)
		if err != nil {
			return err
		}
		spells = append(spells, now)
		steady := len(spells) > 2 && math.Abs(now.level-spells[len(spells)-3].level) < steadyLevel
		if math.Abs(now.meanC-targetC) < BandC && (steady || t.Now()-start > autoLimit) {
			return nil
		}
		if stuck(spells, targetC) {
			return outOfReach(targetC, now.meanC)
		}
	}
}

// stuck looks at the last 15 s. The card is stuck if it came no closer, or so little closer that
// even a heat sink with a lag of two minutes would level off short of the target.
func stuck(spells []spell, targetC float64) bool {
	const lookBack = int(15 * time.Second / spellTime)
	if len(spells) <= lookBack {
		return false
	}
	gapC := math.Abs(spells[len(spells)-1].meanC - targetC)
	gainC := math.Abs(spells[len(spells)-1-lookBack].meanC-targetC) - gapC
	return gapC >= BandC && (gainC < 0.1 || gapC > 8*(gainC+0.5))
}

func outOfReach(targetC, reachedC float64) error {
	how := "at rest. Ask for more"
	if reachedC < targetC {
		how = "under the heater. Ask for less"
	}
	return results.Unsupported.Errorf("%.0f °C is out of reach: the card reached %.0f °C %s than that, or use --temp auto",
		targetC, reachedC, how)
}

// A spell is the means over the second half of one call of steer.
type spell struct{ meanC, level float64 }

const spellTime = 1500 * time.Millisecond

// steer sets the heater by the error and by its integral, base, and leaves t at the level that it found.
// From idle to full heat moves the die of an H100 by about 10 °C at once, which the gains are set for.
func (t *Thermostat) steer(base *float64) (spell, error) {
	const steps, proportional, integral = 14, 0.04, 0.015
	var s spell
	for step := range steps {
		tempC := t.TempC()
		if !tempC.Known {
			return s, errNoReading
		}
		*base = min(1, max(0, *base+integral*(t.TargetC.Value-tempC.Value)))
		level := min(1, max(0, *base+proportional*(t.TargetC.Value-tempC.Value)))
		if err := t.Heat(level, spellTime/steps); err != nil {
			return s, err
		}
		if step >= steps/2 {
			s.meanC, s.level = s.meanC+tempC.Value, s.level+level
		}
	}
	t.level = s.level / (steps / 2)
	return spell{s.meanC / (steps / 2), t.level}, nil
}
