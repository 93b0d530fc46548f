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

func newCard() (*die, *Die) {
	d := &die{roomC: 38, sinkLagS: 10}
	return d, &Die{Heat: d.heat, Thermometer: d}
}

func fixed(targetC int) campaign.Temperature {
	return campaign.Temperature{Mode: campaign.TempFixed, TargetC: targetC}
}

func mustGate(t *testing.T, card *Die, temp campaign.Temperature, load Rehearsal) *Gate {
	t.Helper()
	gate, err := NewGate(card, temp, load)
	if err != nil {
		t.Fatal(err)
	}
	return gate
}

func TestTrialsStartInTheBand(t *testing.T) {
	for temp, wantC := range map[campaign.Temperature]float64{fixed(42): 42, fixed(54): 54, {Mode: campaign.TempAuto}: 48} {
		d, card := newCard()
		gate := mustGate(t, card, temp, Rehearsal{d.halfLoad, time.Hour})
		for trial := range 20 {
			_ = d.heat(float64(trial%2), 2*time.Second)
			startC, inBand, err := gate.Pass()
			if err != nil || !inBand || card.TargetC.Value != wantC || math.Abs(startC.Value-wantC) > 1 {
				t.Errorf("%v: trial %d starts at %v for %v, %v", temp, trial, startC, card.TargetC, err)
			}
		}
	}
}

func TestOffNeedsNoHeater(t *testing.T) {
	d, card := newCard()
	card.Heat = nil
	startC, inBand, err := mustGate(t, card, campaign.Temperature{Mode: campaign.TempOff}, Rehearsal{}).Pass()
	if err != nil || d.now != 0 || !inBand || card.TargetC.Known || startC.Value != 38 {
		t.Errorf("%v after %v: %v", err, d.now, startC)
	}
}

func TestATargetOutOfReachIsRefused(t *testing.T) {
	for targetC, remedy := range map[int]string{30: "at rest. Ask for more", 70: "under the heater. Ask for less"} {
		d, card := newCard()
		_, gateErr := NewGate(card, fixed(targetC), Rehearsal{})
		_, holdErr := NewHold(card, fixed(targetC), Rehearsal{})
		for _, err := range []error{gateErr, holdErr} {
			if !errors.Is(err, results.Unsupported) || !strings.Contains(err.Error(), remedy) || d.now > 90*time.Second {
				t.Errorf("%d °C: %v after %v", targetC, err, d.now)
			}
		}
	}
}

func TestThreeMissedGatesInARowEndTheRun(t *testing.T) {
	d, card := newCard()
	gate := mustGate(t, card, fixed(48), Rehearsal{})
	for i, roomC := range []float64{60, 60, 38, 60, 60, 60} {
		d.roomC = roomC
		_, inBand, err := gate.Pass()
		if inBand == (roomC == 60) || errors.Is(err, results.Unsupported) != (i == 5) {
			t.Errorf("gate %d: %v, %v", i, inBand, err)
		}
	}
}

func TestAThermometerThatFailsEndsTheRun(t *testing.T) {
	d, card := newCard()
	gate := mustGate(t, card, fixed(48), Rehearsal{})
	hold, _ := NewHold(card, fixed(48), Rehearsal{})
	d.blind = true
	_, _, passErr := gate.Pass()
	_, tryErr := hold.Try("", d.trial(0.5))
	_, fixedErr := NewGate(card, fixed(48), Rehearsal{})
	_, autoErr := NewGate(card, campaign.Temperature{}, Rehearsal{Run: d.halfLoad})
	for _, err := range []error{passErr, tryErr, fixedErr, autoErr} {
		if !errors.Is(err, errNoReading) {
			t.Error(err)
		}
	}
}
