package thermal

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/results"
)

type lag struct{ cPerW, s float64 }

// These were fitted to recordings of two H100s: under copies, and under work that stays on the die.
var (
	underCopies = [...]lag{{0.0114, 0.14}, {0.0122, 1.06}, {0.0335, 30}}
	onTheDie    = [...]lag{{0.022, 0.03}, {0.018, 0.24}, {0.015, 10}}
)

// h100 has three lags, and a thermometer that is read ten times a second.
type h100 struct {
	lags     [3]lag
	now      time.Duration
	risesC   [3]float64
	readings []float64
	// limitW is the power above which the heater throttles the next trial.
	limitW    float64
	throttled bool
}

func (c *h100) run(powerW float64, d time.Duration) {
	const step = 10 * time.Millisecond
	for end := c.now + d; c.now < end; c.now += step {
		tempC := 29.9
		for i, lag := range c.lags {
			c.risesC[i] += (lag.cPerW*(powerW-130) - c.risesC[i]) * -math.Expm1(-step.Seconds()/lag.s)
			tempC += c.risesC[i]
		}
		if c.now%(100*time.Millisecond) == 0 {
			c.readings = append(c.readings, math.Round(tempC))
		}
	}
}

func (c *h100) heat(level float64, d time.Duration) error {
	c.throttled = d > 0 && 130+level*700 > c.limitW
	c.run(min(c.limitW, 130+level*700), d)
	return nil
}

func (c *h100) MeanTempC(load func() error) (results.Float, error) {
	first := len(c.readings)
	err := load()
	var sumC float64
	for _, tempC := range c.readings[first:] {
		sumC += tempC
	}
	return results.Some(sumC / float64(len(c.readings)-first)), err
}

func (c *h100) TempC() results.Float                         { return results.Some(c.readings[len(c.readings)-1]) }
func (c *h100) Now() time.Duration                           { return c.now }
func (c *h100) Rest(d time.Duration) error                   { return c.heat(0, d) }
func (c *h100) UntilStart(least time.Duration) time.Duration { return least }

func (c *h100) rehearse(d time.Duration) error {
	c.run(380, d*2/3)
	c.run(524, d/3)
	return nil
}

func newH100(warmedFor time.Duration) (*h100, *Thermostat) {
	c := &h100{lags: underCopies, limitW: 700}
	c.run(430, warmedFor)
	c.run(130, 2*time.Second)
	return c, &Thermostat{Heat: c.heat, HeatDie: c.heat, Thermometer: c}
}

// hold runs 6 rounds of a light and a heavy pattern at a target, and returns their mean temperatures.
func hold(t *testing.T, c *h100, thermostat *Thermostat, targetC int, window time.Duration) (meansC [2]float64, rows []results.Trial) {
	t.Helper()
	n := 0
	trial := func() (results.Float, error) {
		n++
		heavy := n / 2 % 2
		row := results.Trial{Pattern: []string{"light", "heavy"}[heavy], PowerW: results.Some(380 + 144*float64(heavy))}
		err := thermostat.Hold(&row, window, nil, func() (err error) {
			if c.throttled {
				row.Flags = results.Flags{results.FlagThrottled}
			}
			c.run(380+144*float64(heavy), 100*time.Millisecond)
			row.TempMeanC, err = c.MeanTempC(func() error {
				c.run(380+144*float64(heavy), window-100*time.Millisecond)
				return nil
			})
			return err
		})
		rows, meansC[heavy] = append(rows, row), meansC[heavy]+row.TempMeanC.Value/6
		return row.TempMeanC, err
	}
	if err := thermostat.Approach(fixed(targetC), 0, nil); err != nil {
		t.Fatal(err)
	}
	if err := thermostat.Settle(2, trial); err != nil {
		t.Fatal(err)
	}
	rows, meansC = nil, [2]float64{}
	for range 12 {
		if _, err := trial(); err != nil {
			t.Fatal(err)
		}
	}
	return meansC, rows
}

func TestEveryPatternIsHeldAtTheTarget(t *testing.T) {
	for _, window := range []time.Duration{340 * time.Millisecond, time.Second} {
		for _, warmedFor := range []time.Duration{0, 2 * time.Minute} {
			c, thermostat := newH100(warmedFor)
			for targetC := 44; targetC <= 52; targetC += 2 {
				start := c.now
				meansC, rows := hold(t, c, thermostat, targetC, window)
				t.Logf("%v, %d °C: %.2f after %v", window, targetC, meansC, c.now-start)
				if math.Abs(meansC[0]-float64(targetC)) > 1 || math.Abs(meansC[1]-float64(targetC)) > 1 ||
					thermostat.HoldableC != nil || rows[0].TempTargetC.Value != float64(targetC) {
					t.Errorf("%v at %d °C: %.2f, holdable %v", window, targetC, meansC, thermostat.HoldableC)
				}
			}
		}
	}
}

func TestATargetThatCannotBeHeldIsFlaggedWithARangeThatCan(t *testing.T) {
	const window = 340 * time.Millisecond
	for _, targetC := range []int{34, 60} {
		c, thermostat := newH100(time.Minute)
		start := c.now
		_, rows := hold(t, c, thermostat, targetC, window)
		_, most := WarmUpTime(fixed(targetC), 0, 0, false)
		if !rows[0].Flags.Has(results.FlagNotHeld) || len(thermostat.HoldableC) != 2 || c.now-start > most {
			t.Fatalf("%d °C: %v, %v after %v", targetC, rows[0].Flags, thermostat.HoldableC, c.now-start)
		}
		if targetC > 50 {
			slices.Reverse(thermostat.HoldableC) // the nearer end first, while the heat sink is there
		}
		for _, endC := range thermostat.HoldableC {
			if meansC, _ := hold(t, c, thermostat, int(endC), window); math.Abs(meansC[0]+meansC[1]-2*endC) > 2 {
				t.Errorf("%g °C was offered, and gives %.2f", endC, meansC)
			}
		}
	}
}

func TestTheHeaterBacksOffFromThePowerLimit(t *testing.T) {
	c, thermostat := newH100(time.Minute)
	c.limitW = 560
	_, rows := hold(t, c, thermostat, 50, 340*time.Millisecond)
	if last := rows[len(rows)-1]; len(last.Flags) > 0 || thermostat.hold.level >= dieHeatLevel {
		t.Errorf("%v at level %g", last.Flags, thermostat.hold.level)
	}
}

func TestAutoWaitsForAColdCardOnlyBeforeALongCampaign(t *testing.T) {
	for _, length := range []time.Duration{13 * time.Second, time.Hour} {
		usual, most := WarmUpTime(campaign.Temperature{}, length, 0, false)
		for _, warmedFor := range []time.Duration{0, 3 * time.Minute} {
			c, thermostat := newH100(warmedFor)
			c.run(380, 1500*time.Millisecond)
			start := c.now
			err := thermostat.Approach(campaign.Temperature{}, length, c.rehearse)
			took := (c.now - start).Round(time.Second / 4)
			t.Logf("%v, %v: %v °C after %v", length, warmedFor, thermostat.TargetC, took)
			if err != nil || took > most+time.Second/2 || (took > usual+time.Second/2) != (warmedFor == 0 && length == time.Hour) {
				t.Errorf("trials of %v on a card warmed for %v: %v after %v", length, warmedFor, err, took)
			}
		}
	}
}

func TestOnlyATargetThatCanBeHeldGetsMoreThanTwoThirdsOfTheTime(t *testing.T) {
	const window = 250 * time.Millisecond
	for targetC, want := range map[int][2]float64{42: {0.68, 5.0 / 6}, 49: {0, 0.6}, 34: {0.6, 2.0 / 3}} {
		c, thermostat := newH100(2 * time.Minute)
		meansC, _ := hold(t, c, thermostat, targetC, window)
		effort := math.Abs(thermostat.hold.before(load{pattern: "heavy"}))
		held := math.Abs(meansC[1]-float64(targetC)) <= 1
		if effort < want[0] || effort > want[1] || held == (targetC == 34) {
			t.Errorf("%d °C: %.2f at an effort of %.2f", targetC, meansC, effort)
		}
	}
}
