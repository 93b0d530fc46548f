package thermal

import (
	"cmp"
	"math"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/results"
)

// A die cannot be cooled while it works, but it follows the mean power of about the last second. So a
// target is held inside short trials by a spell of heat or of rest before each. The effort is that
// spell's share of the time: positive for heat, negative for rest.
const (
	// mostEffort leaves at least a third of the time to the trials.
	mostEffort = 2.0 / 3
	// gain is per trial and °C. Full effort moves the die of an H100 by about 3 °C within a second.
	gain = 0.12
	// A load gets an effort of its own only for the part of its error beyond loadSlackC, so that
	// patterns are treated alike where that is enough.
	loadSlackC = 0.2
	// missedC is the error of one trial that flags it: the band, and the rounding of the thermometer.
	missedC = BandC + 0.5

	settleLimit = 45 * time.Second
)

// efforts are the state of holding one target.
type efforts struct {
	common       float64
	byLoad       map[load]float64 // added to it
	sharedErrorC float64
	frozen       bool
	// level is the heater's. It rises while more heat is needed, until the card has once met its power limit.
	level   float64
	limited bool
}

type load struct {
	workload, pattern string
	bytes             int64
}

// Approach brings the card near a temperature setting, for Settle and Hold. Its arguments are those of Warm.
func (t *Thermostat) Approach(
	temp campaign.Temperature, length time.Duration, rehearse func(time.Duration) error,
) error {
	t.TargetC, t.hold = results.Float{}, nil
	if temp.Holds() {
		t.hold = &efforts{byLoad: map[load]float64{}, level: boostLevel}
	}
	switch temp.Mode {
	case campaign.TempFixed:
		return t.reach(float64(temp.TargetC), false)
	case campaign.TempAuto, campaign.TempHeld:
		return t.boostWhileRising(length, rehearse)
	}
	return nil
}

// Settle runs practice trials, which call Hold and return their mean temperature, until they are at the
// target. If that is more than heat and rest can do, it finds HoldableC and returns all the same.
func (t *Thermostat) Settle(trial func() (results.Float, error)) error {
	if t.hold == nil {
		_, err := trial() // so that the first one that counts does not follow an idle card
		return err
	}
	for start, first := t.Now(), true; ; first = false {
		meanC, err := t.practise(trial)
		offC, late := math.Abs(meanC-t.TargetC.Value), t.Now()-start > settleLimit
		switch {
		case err != nil, !first && offC < BandC/2.0, late && offC <= BandC:
			return err
		case late:
			return t.findRange(meanC, trial)
		}
	}
}

// practise runs trials for a spell, and at least two, and returns their mean temperature.
func (t *Thermostat) practise(trial func() (results.Float, error)) (float64, error) {
	var sumC, n float64
	for start := t.Now(); n < 2 || t.Now()-start < spellTime; n++ {
		meanC, err := trial()
		if err != nil || !meanC.Known {
			return 0, cmp.Or(err, errNoReading)
		}
		sumC += meanC.Value
	}
	return sumC / n, nil
}

// findRange has one end of the range, and turns the effort round for a few seconds to see how far the
// other lies at least.
func (t *Thermostat) findRange(nearC float64, trial func() (results.Float, error)) (err error) {
	const spells = 3
	towards, held := math.Copysign(mostEffort, t.TargetC.Value-nearC), t.hold
	defer func() { t.hold = held }()
	for _, effort := range []float64{-towards, towards} {
		var meanC float64
		t.hold = &efforts{common: effort, frozen: true, level: held.level}
		for range spells {
			if meanC, err = t.practise(trial); err != nil {
				return err
			}
		}
		if effort != towards {
			t.HoldableC = append(t.HoldableC, math.Ceil(min(nearC, meanC)), math.Floor(max(nearC, meanC)))
		}
	}
	return nil
}

// Hold runs measure, which fills in the row's mean temperature, after the heat or rest that keeps that at
// a fixed target. It learns from the result, and flags a miss. Without such a target it only measures.
func (t *Thermostat) Hold(row *results.Trial, window time.Duration, measure func() error) error {
	h, key := t.hold, load{row.Workload, row.Operands(), row.Bytes.Value}
	if h != nil {
		if err := t.spend(limitEffort(h.common+h.byLoad[key]), window); err != nil {
			return err
		}
	}
	row.TempTargetC, row.TempStartC = t.TargetC, t.TempC()
	if err := measure(); err != nil || h == nil {
		return err
	}
	if !row.TempMeanC.Known {
		return errNoReading
	}
	errorC := t.TargetC.Value - row.TempMeanC.Value
	if math.Abs(errorC) > missedC {
		row.Flags = append(row.Flags, results.FlagNotHeld)
	}
	if !h.frozen {
		h.learn(key, errorC)
		h.adjustLevel(errorC, row.Flags.Has(results.FlagThrottled))
	}
	return nil
}

func (t *Thermostat) spend(effort float64, window time.Duration) error {
	d := time.Duration(float64(window) * math.Abs(effort) / (1 - math.Abs(effort)))
	if effort < 0 {
		return t.Rest(d)
	}
	return t.HeatDie(t.hold.level, d)
}

func (e *efforts) learn(key load, errorC float64) {
	// An error that the last few trials had too is the card's, and not this load's.
	e.sharedErrorC += (errorC - e.sharedErrorC) / 3
	ownC := errorC - e.sharedErrorC
	if ownC*errorC < 0 { // it is only less far off than the others, which is no reason to push it further
		ownC = 0
	}
	e.common = limitEffort(e.common + gain*errorC)
	e.byLoad[key] = limitEffort(e.byLoad[key] + gain*math.Copysign(max(0, math.Abs(ownC)-loadSlackC), ownC))
}

// adjustLevel keeps the heater under the power limit, which lowers the clocks of the trial that follows.
func (e *efforts) adjustLevel(errorC float64, throttled bool) {
	const step, least = 0.03, 0.4
	switch {
	case throttled && e.common > 0:
		e.level, e.limited = max(least, e.level-step), true
	case e.common == mostEffort && errorC > BandC/2.0 && !e.limited:
		e.level = min(1, e.level+step)
	}
}

func limitEffort(effort float64) float64 { return min(mostEffort, max(-mostEffort, effort)) }
