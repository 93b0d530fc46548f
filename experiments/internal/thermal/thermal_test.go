package thermal

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/results"
)

// A die on a heat sink. Full heat lifts each by 10 °C.
type die struct {
	now                           time.Duration
	roomC, riseC, sinkC, sinkLagS float64
	blind                         bool
}

func (d *die) heat(level float64, length time.Duration) error {
	d.now += length
	d.riseC += (10*level - d.riseC) * -math.Expm1(-length.Seconds()/0.25)
	d.sinkC += (10*level - d.sinkC) * -math.Expm1(-length.Seconds()/d.sinkLagS)
	return nil
}

func (d *die) TempC() results.Float {
	return results.Float{Value: math.Round(d.roomC + d.riseC + d.sinkC), Known: !d.blind}
}

func (d *die) MeanTempC(load func() error) (results.Float, error) {
	err := load()
	return results.Float{Value: d.roomC + d.riseC + d.sinkC, Known: !d.blind}, err
}

func (d *die) Now() time.Duration                           { return d.now }
func (d *die) Rest(length time.Duration) error              { return d.heat(0, length) }
func (d *die) UntilStart(least time.Duration) time.Duration { return least }
func (d *die) halfLoad(length time.Duration) error          { return d.heat(0.5, length) }

func newCard() (*die, *Thermostat) {
	d := &die{roomC: 38, sinkLagS: 10}
	return d, &Thermostat{Heat: d.heat, Thermometer: d}
}

func fixed(targetC int) campaign.Temperature {
	return campaign.Temperature{Mode: campaign.TempFixed, TargetC: targetC}
}

func TestTrialsStartInTheBand(t *testing.T) {
	for temp, wantC := range map[campaign.Temperature]float64{fixed(42): 42, fixed(54): 54, {Mode: campaign.TempAuto}: 48} {
		d, thermostat := newCard()
		if err := thermostat.Warm(temp, time.Hour, d.halfLoad); err != nil || thermostat.TargetC.Value != wantC {
			t.Fatalf("%v: target %v, %v", temp, thermostat.TargetC, err)
		}
		for trial := range 20 {
			var row results.Trial
			err := errors.Join(d.heat(float64(trial%2), 2*time.Second), thermostat.Pass(&row))
			if err != nil || len(row.Flags) > 0 || row.TempTargetC.Value != wantC || math.Abs(row.TempStartC.Value-wantC) > 1 {
				t.Errorf("%v: trial %d starts at %v, %v, %v", temp, trial, row.TempStartC, row.Flags, err)
			}
		}
	}
}

func TestOffNeedsNoHeater(t *testing.T) {
	d, thermostat := newCard()
	thermostat.Heat = nil
	var row results.Trial
	err := errors.Join(thermostat.Warm(campaign.Temperature{Mode: campaign.TempOff}, 0, nil), thermostat.Pass(&row))
	if err != nil || d.now != 0 || row.TempTargetC.Known || row.TempStartC.Value != 38 {
		t.Errorf("%v after %v: %+v", err, d.now, row)
	}
}

func TestATargetOutOfReachIsRefused(t *testing.T) {
	for targetC, remedy := range map[int]string{30: "at rest. Ask for more", 70: "under the heater. Ask for less"} {
		d, thermostat := newCard()
		err := thermostat.Warm(fixed(targetC), 0, nil)
		if !errors.Is(err, results.Unsupported) || !strings.Contains(err.Error(), remedy) || d.now > time.Minute {
			t.Errorf("%d °C: %v after %v", targetC, err, d.now)
		}
	}
}

func TestThreeMissedGatesInARowEndTheRun(t *testing.T) {
	d, thermostat := newCard()
	if err := thermostat.Warm(fixed(48), 0, nil); err != nil {
		t.Fatal(err)
	}
	for i, roomC := range []float64{60, 60, 38, 60, 60, 60} {
		var row results.Trial
		d.roomC = roomC
		err := thermostat.Pass(&row)
		if row.Flags.Has(results.FlagOutsideBand) != (roomC == 60) || errors.Is(err, results.Unsupported) != (i == 5) {
			t.Errorf("gate %d: %v, %v", i, row.Flags, err)
		}
	}
}

func TestAThermometerThatFailsEndsTheRun(t *testing.T) {
	d, thermostat := newCard()
	if err := thermostat.Warm(fixed(48), 0, nil); err != nil {
		t.Fatal(err)
	}
	d.blind = true
	for _, err := range []error{
		thermostat.Pass(&results.Trial{}), thermostat.Warm(fixed(48), 0, nil), thermostat.Warm(campaign.Temperature{}, 0, d.halfLoad),
	} {
		if !errors.Is(err, errNoReading) {
			t.Error(err)
		}
	}
}
