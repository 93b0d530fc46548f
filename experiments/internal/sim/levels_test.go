package sim

import (
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"
)

func TestLevelsLatchAcrossRunsAndSomeTouchOnePattern(t *testing.T) {
	levelW := func(card uint64, activity float64, at time.Duration) float64 {
		var r regulation // a new process
		return r.extraW(load{extraW: 300, activity: activity}, at, time.Minute, card<<10)
	}
	var now, soon, nextDay, apart []float64
	for card := range uint64(4000) {
		now, soon = append(now, levelW(card, 1, time.Hour)), append(soon, levelW(card, 1, time.Hour+30*time.Second))
		nextDay, apart = append(nextDay, levelW(card, 1, 25*time.Hour)), append(apart, now[card]-levelW(card, 0, time.Hour))
	}
	near, far := stat.Correlation(now, soon, nil), stat.Correlation(now, nextDay, nil)
	if sd := stat.StdDev(apart, nil); near < 0.6 || math.Abs(far) > 0.05 || math.Abs(sd-1.13) > 0.03 {
		t.Errorf("correlation %.2f after 30 s and %.2f after a day; random less zeros varies by %.2f W", near, far, sd)
	}
}

func TestPowerRingsAfterAStep(t *testing.T) {
	var r regulation
	var watts []float64
	for range 1000 {
		watts = append(watts, r.extraW(load{extraW: 140, activity: -1}, 0, time.Millisecond, 0))
	}
	if watts[0] < 1 || watts[100] > -2 || watts[100] < -3 || math.Abs(watts[600]) > 0.1 {
		t.Errorf("%.2f W at once, %.2f W after 100 ms, %.2f W after 600 ms", watts[0], watts[100], watts[600])
	}
}
