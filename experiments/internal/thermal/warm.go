package thermal

import (
	"math"
	"time"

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
)

// patience returns how many rehearsals must be level, and when to stop waiting for that. Some heat
// sinks creep up for minutes. A short campaign is over before that matters, whereas a long one would
// pay for an early target with cooling before every trial.
func patience(campaign time.Duration) (rehearsals int, limit time.Duration) {
	if campaign <= 40*time.Second {
		return 2, 20 * time.Second
	}
	return 8, autoLimit
}

// Auto warms the card to where a load levels off, for a campaign of the given length. rehearse runs
// that load for about two seconds and returns the mean temperature.
func Auto(card Card, campaign time.Duration, rehearse func() (float64, error)) (*Gate, error) {
	level, limit := patience(campaign)
	start := card.Now()
	if err := card.Heat(boostLevel, boostTime); err != nil {
		return nil, err
	}
	// Let the die shed the boost, or the first rehearsal would look as warm as the later ones.
	if err := card.Heat(boostLevel/2, dieTime); err != nil {
		return nil, err
	}
	var means []float64
	for {
		meanC, err := rehearse()
		if err != nil {
			return nil, err
		}
		means = append(means, meanC)
		earlier := len(means) - 1 - max(level, len(means)/4)
		if (earlier >= 0 && math.Abs(meanC-means[earlier]) < levelC) || card.Now()-start > limit {
			t := thermostat{card: card, targetC: math.Round(meanC), base: boostLevel / 2}
			spell, err := t.run()
			return &Gate{TargetC: t.targetC, card: card, level: spell.level}, err
		}
	}
}

// Reach warms or cools the card to a target, until the heat sink has caught up with the die.
// It gives up, with a results.Unsupported error, once the card has stopped getting closer.
func Reach(card Card, targetC float64) (*Gate, error) {
	const steadyLevel = 0.025
	t := thermostat{card: card, targetC: targetC, base: boostLevel / 2}
	start := card.Now()
	var spells []spell
	for {
		now, err := t.run()
		if err != nil {
			return nil, err
		}
		spells = append(spells, now)
		steady := len(spells) > 2 && math.Abs(now.level-spells[len(spells)-3].level) < steadyLevel
		if math.Abs(now.meanC-targetC) < BandC && (steady || card.Now()-start > autoLimit) {
			return &Gate{TargetC: targetC, card: card, level: now.level}, nil
		}
		if stuck(spells, targetC) {
			return nil, outOfReach(targetC, now.meanC)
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
	if reachedC < targetC {
		return results.Unsupported.Errorf("%.0f °C is out of reach: the card reached %.0f °C under the heater. Ask for less than that, or use --temp auto", targetC, reachedC)
	}
	return results.Unsupported.Errorf("%.0f °C is out of reach: the card reached %.0f °C at rest. Ask for more than that, or use --temp auto", targetC, reachedC)
}

// A thermostat steers the heater by the error and its integral. From idle to full heat moves the
// die of an H100 by about 10 °C at once, which the gains are set for.
type thermostat struct {
	card    Card
	targetC float64
	base    float64
}

// A spell is the means over the second half of one run of the thermostat.
type spell struct{ meanC, level float64 }

const spellTime = 1500 * time.Millisecond

func (t *thermostat) run() (spell, error) {
	const steps, proportional, integral = 14, 0.04, 0.015
	var s spell
	for step := range steps {
		tempC, err := t.card.TempC()
		if err != nil {
			return s, err
		}
		t.base = min(1, max(0, t.base+integral*(t.targetC-tempC)))
		level := min(1, max(0, t.base+proportional*(t.targetC-tempC)))
		if err := t.card.Heat(level, spellTime/steps); err != nil {
			return s, err
		}
		if step >= steps/2 {
			s.meanC, s.level = s.meanC+tempC, s.level+level
		}
	}
	return spell{s.meanC / (steps / 2), s.level / (steps / 2)}, nil
}
