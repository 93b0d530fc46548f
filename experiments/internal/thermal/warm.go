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
	// autoBoost comes before interleaved trials, on a warm card too. A card can draw 3 W more for minutes once it has met
	// the heater, so runs would differ if only some were boosted.
	autoBoost = 6 * time.Second
	// A load has levelled off when the mean temperature moves by less than levelC over the last
	// few rehearsals or, in a long warm-up, the last quarter of them.
	levelC = 0.4
	// Auto stops waiting after one of the first two, and a fixed target after the last.
	shortLimit, longLimit, reachLimit = 20 * time.Second, time.Minute, 3 * time.Minute
	// rehearsalTime is the length of one rehearsal of the load whose temperature is sought.
	rehearsalTime, quickRehearsal = 1800 * time.Millisecond, 1250 * time.Millisecond
)

// warmUpLimits returns how many rehearsals must be level, and when to stop waiting for that. Some heat
// sinks creep up for minutes. A short campaign is over before that matters, whereas a long one would
// pay for an early target with cooling before every trial.
func warmUpLimits(length time.Duration) (rehearsals int, limit time.Duration) {
	if length <= 40*time.Second {
		return 2, shortLimit
	}
	return 8, longLimit
}

// Warm brings the card to a temperature setting. For auto, rehearse runs the load that sets the target,
// and length is how long that load will run afterwards.
func (t *Thermostat) Warm(temp campaign.Temperature, length time.Duration, rehearse func(time.Duration) error) error {
	t.TargetC, t.misses = results.Float{}, 0
	switch temp.Mode {
	case campaign.TempFixed:
		return t.reach(float64(temp.TargetC), true)
	case campaign.TempAuto, campaign.TempHeld:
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
		meanC, err := t.rehearsedC(rehearse, rehearsalTime)
		if err != nil {
			return err
		}
		means = append(means, meanC)
		earlier := len(means) - 1 - max(level, len(means)/4)
		if (earlier >= 0 && math.Abs(meanC-means[earlier]) < levelC) || t.Now()-start > limit {
			t.TargetC = results.Some(math.Round(meanC))
			_, err := t.steer(new(boostLevel / 2))
			return err
		}
	}
}

// HeavyLoad is the heater at a level that stays under the power limit, or nil if there is none.
func (t *Thermostat) HeavyLoad() func(time.Duration) error {
	if t.Heat == nil {
		return nil
	}
	return func(d time.Duration) error { return t.Heat(boostLevel, d) }
}

// boost is quicker than levelOff, for trials that need no target to return to. It ends with a rehearsal, in which the
// die sheds the heat. Only a long campaign waits for a card that is still warming after that.
func (t *Thermostat) boost(length time.Duration, rehearse func(time.Duration) error) error {
	level, limit := warmUpLimits(length)
	end := t.Now() + limit
	if err := t.Heat(boostLevel, autoBoost); err != nil {
		return err
	}
	meanC, err := t.rehearsedC(rehearse, quickRehearsal)
	if t.TargetC = results.Some(math.Round(meanC)); err != nil || limit == shortLimit {
		return err
	}
	return t.boostWhileRising(level, end, rehearse)
}

// boostWhileRising looks at that many rehearsals, and boosts in proportion to their rise, until they are level or time is up.
func (t *Thermostat) boostWhileRising(level int, end time.Duration, rehearse func(time.Duration) error) error {
	// By the thermometer's whole degrees, even a warm H100 can seem to rise by 0.5 °C.
	const warmRiseC, coldRiseC, boostPerC = 0.5, 0.65, 22 * time.Second
	for {
		meansC, err := t.rehearsalsC(rehearse, level+2)
		if err != nil {
			return err
		}
		riseC, left := meansC[level+1]-meansC[1], end-t.Now()
		if riseC < coldRiseC || left <= 0 {
			t.TargetC = results.Some(math.Round(meansC[level+1]))
			return nil
		}
		boost := time.Duration((riseC - warmRiseC) * float64(boostPerC) * 2 / float64(level))
		if err := t.Heat(boostLevel, min(boost, left)); err != nil {
			return err
		}
	}
}

func (t *Thermostat) rehearsalsC(rehearse func(time.Duration) error, n int) (meansC []float64, err error) {
	meansC = make([]float64, n)
	for i := 0; i < n && err == nil; i++ {
		meansC[i], err = t.rehearsedC(rehearse, quickRehearsal)
	}
	return meansC, err
}

func (t *Thermostat) rehearsedC(rehearse func(time.Duration) error, d time.Duration) (float64, error) {
	meanC, err := t.MeanTempC(func() error { return rehearse(d) })
	if meanC = cmp.Or(meanC, t.TempC()); !meanC.Known {
		err = cmp.Or(err, errNoReading)
	}
	return meanC.Value, err
}

// WarmUpTime is what bringing a warm H100 to a setting takes, and the most that it takes on any card,
// for trials of the given length in all, where one short trial of each load takes survey. A last rehearsal or
// practice trial can overrun that.
func WarmUpTime(temp campaign.Temperature, length, survey time.Duration, gated bool) (usual, most time.Duration) {
	level, limit := warmUpLimits(length)
	switch {
	case temp.Mode == campaign.TempOff:
		return 0, 0
	case temp.Mode == campaign.TempFixed:
		return 12 * time.Second, reachLimit + settleLimit + 15*time.Second
	case gated:
		return boostTime + time.Duration(level+2)*rehearsalTime, limit + rehearsalTime + spellTime
	case temp.Mode == campaign.TempHeld:
		return boostTime + max(survey, leastSurvey), boostTime + max(2*survey, leastSurvey)
	}
	if usual = autoBoost + quickRehearsal; limit == shortLimit {
		return usual, usual
	}
	look := time.Duration(level+2) * quickRehearsal
	return usual + look, limit + look
}

// reach warms or cools the card to a target and, if asked, until the heat sink has caught up with the die.
// It gives up, with a results.Unsupported error, once the card has stopped getting closer.
func (t *Thermostat) reach(targetC float64, sinkToo bool) error {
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
		if math.Abs(now.meanC-targetC) < BandC && (steady || !sinkToo || t.Now()-start > longLimit) {
			return nil
		}
		if stuck(spells, targetC) || t.Now()-start > reachLimit {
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
