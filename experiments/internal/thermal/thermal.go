// Package thermal brings a card to a temperature and holds it there: inside the trials (hold.go),
// or at their start.
//
// The die follows the load within a second, on top of a heat sink that takes tens of seconds. A
// reading therefore says how warm the card is only if the load is known. So warming up finds the
// heater level at which the card sits at the target, and every later reading is judged under it.
package thermal

import (
	"errors"
	"math"
	"time"

	"github.com/flipwatt/flipwatt/results"
)

// BandC is how far from the target a trial may start.
const BandC = 1

// A Heater runs its load for the share level of the time d, and leaves the card idle at level 0.
type Heater func(level float64, d time.Duration) error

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

var errNoReading = errors.New("the card has stopped reporting its temperature; check it with nvidia-smi")

// A Thermostat warms a card and holds it at its target. Heaters that no setting needs may be nil.
type Thermostat struct {
	// Heat warms the whole card. HeatDie comes before a trial that is held, where only the die matters.
	Heat, HeatDie Heater
	Thermometer
	// TargetC is unknown with --temp off, and until auto has chosen one.
	TargetC results.Float
	// HoldableC has temperatures that trials were held at, if Settle has met a target that they could not be.
	HoldableC []float64

	level  float64  // of the heater, at which the card sits at the target
	misses int      // of the gate, in a row
	hold   *efforts // nil unless Approach was given a setting that holds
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

// Pass is the gate before a trial: it brings the card into the band, and notes in the row how the trial starts.
func (t *Thermostat) Pass(row *results.Trial) error {
	if row.TempTargetC = t.TargetC; !t.TargetC.Known {
		err := t.Rest(t.UntilStart(0))
		row.TempStartC = t.TempC()
		return err
	}
	tempC, err := t.enterBand()
	if row.TempStartC = results.Some(tempC); !t.inBand(tempC) {
		row.Flags = append(row.Flags, results.FlagOutsideBand)
	}
	return err
}

// enterBand runs the common load until the card is inside the band, and returns the reading. If that takes
// too long it returns a reading outside the band; if it keeps happening, an error.
func (t *Thermostat) enterBand() (float64, error) {
	start, wait := t.Now(), judgeAfter
	for push := dieTime; ; push = min(2*push, 8*time.Second) {
		tempC, err := t.judge(wait)
		if err != nil || t.inBand(tempC) {
			t.misses = 0
			return tempC, err
		}
		if t.Now()-start > gateLimit {
			return tempC, t.miss(tempC)
		}
		// The die has settled, so it is the heat sink that is off.
		level := 0.0
		if tempC < t.TargetC.Value {
			level = min(1, t.level+mostPush)
		}
		if err := t.Heat(level, push); err != nil {
			return tempC, err
		}
		wait = dieTime
	}
}

// judge runs the common load for wait, and then until the reading is in the band or the die has settled.
func (t *Thermostat) judge(wait time.Duration) (float64, error) {
	for start := t.Now(); ; wait = lookEvery {
		if err := t.Heat(t.level, t.UntilStart(wait)); err != nil {
			return 0, err
		}
		switch tempC := t.TempC(); {
		case !tempC.Known:
			return 0, errNoReading
		case t.inBand(tempC.Value) || t.Now()-start > dieTime+judgeAfter:
			return tempC.Value, nil
		}
	}
}

func (t *Thermostat) inBand(tempC float64) bool { return math.Abs(tempC-t.TargetC.Value) <= BandC }

func (t *Thermostat) miss(tempC float64) error {
	if t.misses++; t.misses < mostMiss {
		return nil
	}
	return results.Unsupported.Errorf("the card no longer returns to %.0f °C between trials: it reached %.0f °C. "+
		"Something else may be heating or cooling it; run the same command to resume, or use --temp auto",
		t.TargetC.Value, tempC)
}
