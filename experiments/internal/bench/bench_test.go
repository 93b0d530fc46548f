package bench

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
)

func calibrated(t *testing.T, card *sim.Card, size string, tick func() error) *Bench {
	t.Helper()
	c, err := campaign.Load("", map[string]string{"sizes": size})
	if err != nil {
		t.Fatal(err)
	}
	p, _ := plan.New(c, "")
	b, err := Open(t.Context(), card, p, tick)
	if err != nil || b.Calibrate() != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}

func noTick() error { return nil }

func TestOnlyAHostThatFallsBehindTheQueueStallsTheCard(t *testing.T) {
	for delay, stalls := range map[time.Duration]bool{0: false, 100 * time.Millisecond: false, 300 * time.Millisecond: true} {
		card, ticksLeft := sim.New(sim.Options{}), -1
		b := calibrated(t, card, "1GiB", func() error {
			if ticksLeft--; ticksLeft == 0 {
				card.Sleep(delay)
			}
			return nil
		})
		ticksLeft = 15
		work, err := b.Run(For(time.Second))
		if err != nil || work.Stalled != stalls || (work.Elapsed > 1010*time.Millisecond) != stalls {
			t.Errorf("a delay of %v: %+v, %v", delay, work, err)
		}
	}
}

func TestAWindowHoldsTheSameWorkHoweverLongTheWait(t *testing.T) {
	card := sim.New(sim.Options{})
	b := calibrated(t, card, "1GiB", noTick)
	atOnce, _ := b.Run(For(500 * time.Millisecond))
	for _, wait := range []time.Duration{time.Millisecond, 333 * time.Millisecond, 4 * time.Second} {
		start := card.Now()
		work, err := b.Run(func(ran time.Duration, _ float64) time.Duration {
			return map[bool]time.Duration{true: 500 * time.Millisecond}[ran >= wait]
		})
		if err != nil || work.Reps != atOnce.Reps || work.Settle < wait || work.Settle > wait+2*chunkTime ||
			card.Now()-start != work.Settle+work.Elapsed || math.Abs(work.MHz.Value-1980) > 1e-6 {
			t.Errorf("after %v: %+v in %v, %v", wait, work, card.Now()-start, err)
		}
	}
}

func TestACalibrationThatABusyHostSlowedDoesNotShortenTheWindow(t *testing.T) {
	b := calibrated(t, sim.New(sim.Options{}), "1GiB", noTick)
	b.paces[0].batchTime *= 3
	work, err := b.Run(For(2 * time.Second))
	if err != nil || math.Abs(work.Elapsed.Seconds()-2) > 0.01 {
		t.Errorf("%+v, %v", work, err)
	}
}

// The sensor meets a launch at the same point for as long as the chunks last whole periods of it.
func TestLaunchesAsLongAsTheSensorsPeriodAreMetAtEveryPoint(t *testing.T) {
	for size, pauses := range map[string]bool{
		"304800KB": true, "609600KB": true, "610000KB": true, "1219200KB": true, "1828800KB": true, "1GiB": false, "700MB": false,
	} {
		b := calibrated(t, sim.New(sim.Options{}), size, noTick)
		var points []float64
		work, err := b.Run(func(ran time.Duration, _ float64) time.Duration {
			if ran > 200*time.Millisecond {
				points = append(points, float64(ran%sensorPeriod)/float64(sensorPeriod))
			}
			return map[bool]time.Duration{true: time.Second}[len(points) == 20]
		})
		lost := 1 - work.Bytes*float64(work.Reps)/work.Elapsed.Seconds()/3.02e12
		if err != nil || (lost > 1e-4) != pauses || lost > 0.016 {
			t.Errorf("%s: %.2f%% of the time in pauses, %v", size, 100*lost, err)
		}
		slices.Sort(points)
		for i, point := range points {
			if gap := math.Mod(points[(i+1)%len(points)]-point+1, 1); pauses && gap > 0.22 {
				t.Errorf("%s: the sensor misses %.2f of a period", size, gap)
			}
		}
	}
}
