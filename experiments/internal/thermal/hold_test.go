package thermal

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/results"
)

// trial is a load that warms the die as the heater does at a level. It is read from 0.15 s on.
func (d *die) trial(level float64) func() (results.Float, error) {
	return func() (results.Float, error) {
		_ = d.heat(level, 200*time.Millisecond)
		first := d.TempC()
		_ = d.heat(level, 100*time.Millisecond)
		second := d.TempC()
		return results.Float{Value: (first.Value + second.Value) / 2, Known: second.Known}, d.heat(level, 50*time.Millisecond)
	}
}

func TestLoadsAreHeldOverEightDegrees(t *testing.T) {
	for _, sinkLagS := range []float64{3, 10, 20} {
		for temp, wantC := range map[campaign.Temperature]float64{
			fixed(43): 43, fixed(47): 47, fixed(51): 51, {Mode: campaign.TempHeld}: 48,
		} {
			d, card := newCard()
			d.sinkLagS = sinkLagS
			hold, err := NewHold(card, temp, Rehearsal{d.halfLoad, time.Hour})
			if err != nil || math.Abs(card.TargetC.Value-wantC) > 1 {
				t.Fatalf("%v: %v, %v", temp, card.TargetC, err)
			}
			var tries int
			for i := range 40 {
				level, meanC := []float64{0.35, 0.55}[i%2], results.Float{}
				held, err := hold.Try(fmt.Sprint(level), func() (_ results.Float, err error) {
					tries++
					meanC, err = d.trial(level)()
					return meanC, err
				})
				if err != nil || !held || math.Abs(meanC.Value-card.TargetC.Value) > 1 {
					t.Errorf("%v, sink of %g s: trial %d ran at %v, %v", temp, sinkLagS, i, meanC, err)
				}
			}
			if tries > 60 || hold.RangeC() != nil {
				t.Errorf("%v, sink of %g s: %d tries, range %v", temp, sinkLagS, tries, hold.RangeC())
			}
		}
	}
}

func TestATargetThatCannotBeHeldIsTriedForALimitedTime(t *testing.T) {
	d, card := newCard()
	hold, err := NewHold(card, fixed(56), Rehearsal{})
	start := d.now
	for range 5 {
		if held, tryErr := hold.Try("light", d.trial(0)); held || tryErr != nil || err != nil {
			t.Fatal(held, err, tryErr)
		}
	}
	rangeC := hold.RangeC()
	if d.now-start > HoldLimit+20*time.Second || len(rangeC) != 2 || rangeC[1] >= 55 {
		t.Fatalf("%v after %v", rangeC, d.now-start)
	}
	for _, targetC := range rangeC {
		hold, _ = NewHold(card, fixed(int(targetC)), Rehearsal{})
		if held, err := hold.Try("light", d.trial(0)); !held {
			t.Errorf("%g °C, of the range %v, is not held: %v", targetC, rangeC, err)
		}
	}
}
