package thermal

import (
	"cmp"
	"math"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/results"
)

const (
	// missedC is the error of one trial that flags it: the band, and the rounding of the thermometer.
	missedC = BandC + 0.5

	settleLimit = 45 * time.Second
)

// Approach brings the card near a temperature setting, for Settle and Hold. Its arguments are those of Warm.
func (t *Thermostat) Approach(
	temp campaign.Temperature, length time.Duration, rehearse func(time.Duration) error,
) error {
	t.TargetC, t.hold = results.Float{}, nil
	if temp.Holds() {
		t.hold = &efforts{most: mostFor(temp), byLoadC: map[load]float64{}, level: dieHeatLevel}
	}
	switch temp.Mode {
	case campaign.TempFixed:
		return t.reach(float64(temp.TargetC), false)
	case campaign.TempAuto:
		return t.boost(length, rehearse)
	case campaign.TempHeld:
		return t.Heat(boostLevel, boostTime)
	}
	return nil
}

// Settle runs practice trials, which call Hold and return their mean temperature, until they are at the
// target. If that is more than heat and rest can do, it finds HoldableC and returns all the same.
// Where the target is yet to be chosen, the trials must go through all the loads in turn.
func (t *Thermostat) Settle(loads int, trial func() (results.Float, error)) error {
	if t.hold == nil {
		_, err := trial() // so that the first one that counts does not follow an idle card
		return err
	}
	if !t.TargetC.Known {
		return t.survey(loads, trial)
	}
	// Two spells count, since in one the card may only be passing through the target.
	for start, offC := t.Now(), math.Inf(1); ; {
		meanC, err := t.practise(trial)
		beforeC, late := offC, t.Now()-start > settleLimit
		offC = meanC - t.TargetC.Value
		steady := math.Abs(beforeC+offC) < BandC && math.Abs(beforeC-offC) < BandC
		switch {
		case err != nil, steady, late && math.Abs(offC) <= BandC:
			return err
		case late:
			t.hold.most = usualEffort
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

// findRange turns the effort round for a few seconds, and back, to see what the card can hold at the least.
func (t *Thermostat) findRange(nearC float64, trial func() (results.Float, error)) (err error) {
	const spells = 3
	towards, held := math.Copysign(heatC, t.TargetC.Value-nearC), t.hold
	defer func() { t.hold = held }()
	var endsC [2]float64
	for i, pushC := range []float64{-towards, towards} {
		t.hold = &efforts{most: usualEffort, commonC: pushC, frozen: true, level: held.level}
		for range spells {
			if endsC[i], err = t.practise(trial); err != nil {
				return err
			}
		}
	}
	// At either end some pattern falls short of the mean.
	lowC, highC := math.Ceil(min(endsC[0], endsC[1])+BandC/2.0), math.Floor(max(endsC[0], endsC[1])-BandC/2.0)
	t.HoldableC = append(t.HoldableC, min(lowC, highC), max(lowC, highC))
	return nil
}

// Hold runs measure, which fills in the row's mean temperature, after the heat or rest that keeps that at
// a fixed target. It learns from the result, and flags a miss. Without such a target it only measures.
// runIn runs the trial's load for a time, unmeasured.
func (t *Thermostat) Hold(
	row *results.Trial, window time.Duration, runIn func(time.Duration) error, measure func() error,
) error {
	h, key, effort := t.hold, loadOf(row), 0.0
	if h != nil {
		effort = h.before(key)
		h.last = key
		err := t.spend(effort, window)
		if err == nil && h.surveyed {
			err = runIn(runInTime)
		}
		if err != nil {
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
	switch h.lastW = row.PowerW.Value; {
	case h.frozen:
		return nil
	case h.surveyed:
		h.follow(key, effort, errorC)
	default:
		h.learn(key, errorC, h.lastW)
	}
	h.adjustLevel(effort, errorC, row.Flags.Has(results.FlagThrottled))
	return nil
}

func (t *Thermostat) spend(effort float64, window time.Duration) error {
	d := spellFor(effort, window)
	if effort < 0 {
		return t.Rest(d)
	}
	return t.HeatDie(t.hold.level, d)
}
