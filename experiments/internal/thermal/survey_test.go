package thermal

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/results"
)

// The loads are those of an atlas: 12 parts, at three rates, on three kinds of data, upwards and downwards.
func TestManyUnlikeLoadsAreHeldFromTheirFirstTrial(t *testing.T) {
	const loads, age = 108, 77 * time.Millisecond // a reading is that old when it is taken
	for _, warmedFor := range []time.Duration{0, time.Minute} {
		c, thermostat := newH100(0)
		c.lags = onTheDie
		c.run(350, warmedFor)
		var ranIn time.Duration
		trial := func(i int, window time.Duration) (results.Trial, error) {
			powerW := 130 + []float64{0.2, 0.6, 1}[i/3%3]*[]float64{75, 225, 205}[i%3]
			row := results.Trial{Pattern: fmt.Sprint(i), PowerW: results.Some(powerW)}
			runIn := func(d time.Duration) error {
				c.run(powerW, d)
				ranIn += d
				return nil
			}
			return row, thermostat.Hold(&row, window, runIn, func() (err error) {
				c.run(powerW, 100*time.Millisecond-age)
				row.TempMeanC, err = c.MeanTempC(func() error { c.run(powerW, window-100*time.Millisecond); return nil })
				c.run(powerW, age)
				return err
			})
		}
		n, held := -1, campaign.Temperature{Mode: campaign.TempHeld}
		start, err := c.now, thermostat.Approach(held, 0, nil)
		if err == nil {
			err = thermostat.Settle(loads, func() (results.Float, error) {
				n++
				row, err := trial(n%loads, 250*time.Millisecond)
				return row.TempMeanC, err
			})
		}
		if _, most := WarmUpTime(held, 0, loads*250*time.Millisecond, false); err != nil || c.now-start > most {
			t.Fatal(err, c.now-start)
		}
		start = c.now
		var missed, squares float64
		var tiltC [3]float64 // from the lowest rate to the highest
		for n := range 2 * loads {
			i := n
			if n >= loads {
				i = (2*loads-1-n)/3*3 + 2 - n%3
			}
			if effort := thermostat.hold.before(load{pattern: fmt.Sprint(i)}); i%9 == 7 && effort != -usualEffort {
				t.Errorf("trial %d, of a hungriest load, has an effort of %.2f, and not all the rest", n, effort)
			}
			row, err := trial(i, []time.Duration{280 * time.Millisecond, 260 * time.Millisecond}[n/loads])
			if err != nil {
				t.Fatal(err)
			}
			offC := row.TempMeanC.Value - thermostat.TargetC.Value
			if squares += offC * offC; row.Flags.Has(results.FlagNotHeld) {
				missed++
			}
			tiltC[i%3] += float64(i/3%3-1) * row.TempMeanC.Value / 24
		}
		if ranIn != 2*loads*runInTime {
			t.Errorf("loads ran in for %v; each trial should, and none of the survey", ranIn)
		}
		report := fmt.Sprintf("warmed for %v: %v °C ± %.2f in %v, %v missed, tilts %.2f", warmedFor, thermostat.TargetC,
			math.Sqrt(squares/2/loads), c.now-start, missed, tiltC)
		if t.Log(report); missed > 0.3*2*loads || slices.Max(tiltC[:]) > 3.5 || slices.Min(tiltC[:]) < -1 {
			t.Error("too far off; without heat and rest the tilt is over 5 °C")
		}
	}
}

func TestALoadThatCannotBeHeldChangesNoSpell(t *testing.T) {
	_, thermostat := newH100(0)
	thermostat.TargetC, thermostat.hold = results.Some(45.0), &efforts{
		most: usualEffort, level: dieHeatLevel, surveyed: true,
		byLoadC: map[load]float64{{pattern: "light"}: 2 * heatC, {pattern: "middling"}: 1},
	}
	after := func(pattern string, tempC float64) float64 {
		for range 30 {
			row := results.Trial{Pattern: pattern, TempMeanC: results.Some(tempC)}
			err := thermostat.Hold(&row, time.Second/4, func(time.Duration) error { return nil }, func() error { return nil })
			if err != nil {
				t.Fatal(err)
			}
		}
		return thermostat.hold.before(load{pattern: "middling"})
	}
	first := after("middling", 45)
	if effort := after("light", 41); effort != first || thermostat.hold.level != dieHeatLevel {
		t.Errorf("an effort of %.2f became %.2f, at level %g", first, effort, thermostat.hold.level)
	}
	if effort := after("middling", 44); effort <= first {
		t.Errorf("a load that can be held stays too cool at an effort of %.2f", effort)
	}
}
