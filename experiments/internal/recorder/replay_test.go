package recorder

import (
	"cmp"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/results"
)

// A replayed sensor gives the polls of a recording, each when its time has come.
type replayed struct {
	gpu.Sensor
	clock gpu.Clock
	left  []results.Sample
}

func (r *replayed) Drain() ([]results.Sample, error) {
	n := 0
	for n < len(r.left) && r.left[n].CallEndS <= r.clock.Now().Seconds() {
		n++
	}
	due := slices.Clone(r.left[:n])
	r.left = r.left[n:]
	return due, nil
}

// The recording is of docs/examples/matmul.py on normal values, on an H100 that is limited to 700 W. The program
// starts up for 4.5 s. Then single steps of the counter read up to 837 W.
func TestAJobAtThePowerLimitRaisesNoAlarm(t *testing.T) {
	const startS, beginS, endS, exitS = 2.170139, 6.655784, 9.069053, 9.919005
	card := sim.New(sim.Options{})
	sensor := &replayed{Sensor: card.OpenSensor(), clock: card}
	readErr := results.ScanSamples("testdata/h100-cap.csv", func(s results.Sample) error {
		sensor.left = append(sensor.left, s)
		return nil
	})
	r := New(sensor, card, Options{
		Observe: func(results.Sample) {}, Stop: func(time.Duration) error { return nil },
		Doubt: func(d results.Doubt) error { t.Error(d); return nil },
	})
	r.Save = func([]results.Sample) error { return nil }
	_, err := r.SelfTest(r.Rest, nil)
	if err = cmp.Or(readErr, err, r.Rest(Duration(startS-r.NowS()))); err != nil || r.limitW.Value != 700 {
		t.Fatal(r.limitW, err)
	}
	job := r.StartJob(startS, results.Float{})
	job.Mark(results.Mark{Workload: results.CommandWorkload, Event: results.MarkBegin, AtS: startS})
	for i, atS := range []float64{beginS, endS, exitS} {
		for err == nil && r.NowS() < atS {
			card.Sleep(20 * time.Millisecond)
			err = job.Follow(min(atS, r.NowS()))
		}
		if atS < exitS {
			job.Mark(results.Mark{Workload: "matmul", Event: []string{results.MarkBegin, results.MarkEnd}[i], AtS: atS})
		}
	}
	if err = cmp.Or(err, job.End(exitS, "")); err != nil {
		t.Fatal(err)
	}
	whole, phase := results.Trial{Workload: results.CommandWorkload}, results.Trial{Workload: "matmul"}
	job.Describe(&whole)
	job.Describe(&phase)
	// The counter rose by 2,173 J and 1,738 J over the whole steps nearest to the two.
	for wantJ, row := range map[float64]results.Trial{2173: whole, 1738: phase} {
		near := math.Abs(row.EnergyJ.Float64()/wantJ-1) < 0.01
		if !near || !slices.Equal(row.Flags, results.Flags{results.FlagThrottled}) {
			t.Errorf("%v J with %v, want %g J", row.EnergyJ, row.Flags, wantJ)
		}
	}
}
