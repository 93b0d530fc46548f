package recorder

import (
	"math"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/results"
)

// A shifted sensor adds 400 W to the simulated card's counter and power while a job is busy.
type shifted struct {
	gpu.Sensor
	busyS func(untilS float64) float64
}

func (s shifted) Drain() ([]results.Sample, error) {
	samples, err := s.Sensor.Drain()
	for i := range samples {
		// The simulator stamps a poll 1.5 ms early, and its sensors step every 100 ms.
		x, stepS := &samples[i], math.Floor((samples[i].CallStartS+0.001501)*10)/10
		x.EnergyMJ.Value += int64(400_000 * s.busyS(stepS))
		x.PowerInstantMW.Value += int64(400_000 * (s.busyS(stepS) - s.busyS(stepS-0.1)) / 0.1)
		x.PowerAvgMW.Value += int64(400_000 * (s.busyS(stepS) - s.busyS(stepS-1)))
	}
	return samples, err
}

func TestALongJobAddsUpHoweverItIsCut(t *testing.T) {
	// From 10 s on, the card is busy for 4 s in every 7.03 s.
	const firstS, onS, everyS, bursts = 10, 4, 7.03, 40
	busyS := func(untilS float64) float64 {
		whole, part := math.Modf(min(bursts, max(0, untilS-firstS)/everyS))
		return whole*onS + min(onS, part*everyS)
	}
	for name, c := range map[string]struct {
		opts      sim.Options
		tolerance float64
	}{
		"counter":         {sim.Options{}, 0.003},
		"no counter":      {sim.Options{NoCounter: true}, 0.01},
		"counter freezes": {sim.Options{FreezeAt: 100 * time.Second}, 0.01},
	} {
		card := sim.New(c.opts)
		sensor := shifted{card.OpenSensor(), busyS}
		if c.opts.FreezeAt > 0 {
			sensor.Sensor = frozen{sensor, c.opts.FreezeAt.Seconds(), new(int64)}
			sensor.busyS = func(float64) float64 { return 0 }
		}
		r := New(sensor, card, Options{
			Observe: func(results.Sample) {}, Stop: func(time.Duration) error { return nil },
			Doubt: func(results.Doubt) error { return nil },
		})
		var savedS float64
		r.Save = func(samples []results.Sample) error {
			savedS = samples[len(samples)-1].CallEndS
			return nil
		}
		check := func(err error) {
			if err != nil {
				t.Fatal(name, err)
			}
		}
		_, err := r.SelfTest(r.Rest, nil)
		check(err)
		check(r.MeasureIdle())
		check(r.Rest(Duration(firstS - 1 - r.NowS())))
		job := r.StartJob(r.NowS(), results.Float{})
		mark := func(workload, event string, atS float64) {
			job.Mark(results.Mark{Workload: workload, Event: event, AtS: atS})
		}
		mark(results.CommandWorkload, results.MarkBegin, r.NowS())
		until := func(atS float64) {
			card.Sleep(Duration(atS - r.NowS()))
			check(job.Follow(atS))
		}
		for i := range bursts {
			startS := firstS + float64(i)*everyS
			mark("burst", results.MarkBegin, startS)
			for k := range 200 {
				mark("step", results.MarkBegin, startS+0.02*float64(k))
				mark("step", results.MarkEnd, startS+0.02*float64(k+1)-1e-5)
				until(startS + 0.02*float64(k+1))
			}
			mark("burst", results.MarkEnd, startS+onS)
			until(startS + everyS)
			if savedS < r.NowS()-1 || len(r.recent) > 3000 || len(job.tallies["step"].EdgesS) > 6000 {
				t.Fatalf("%s at %g s: saved until %g s, and %d samples kept", name, r.NowS(), savedS, len(r.recent))
			}
		}
		check(job.End(r.NowS(), ""))
		rows := [3]results.Trial{{Workload: results.CommandWorkload}, {Workload: "burst"}, {Workload: "step"}}
		job.Describe(&rows[0])
		job.Describe(&rows[1])
		job.Describe(&rows[2])
		for _, row := range rows {
			if !(math.Abs(row.EnergyAboveIdleJ.Float64()/(400*onS*bursts)-1) < c.tolerance) || !row.MemPowerW.Known ||
				row.Flags.Has(results.FlagSensorFault) != (c.opts.FreezeAt > 0) {
				t.Errorf("%s: %v J above idle in %v s, flags %v", name, row.EnergyAboveIdleJ, row.DurationS, row.Flags)
			}
		}
	}
}

// A frozen sensor's counter stands still from some time on.
type frozen struct {
	gpu.Sensor
	fromS  float64
	lastMJ *int64
}

func (f frozen) Drain() ([]results.Sample, error) {
	samples, err := f.Sensor.Drain()
	for i, x := range samples {
		if x.CallStartS < f.fromS {
			*f.lastMJ = x.EnergyMJ.Value
		}
		samples[i].EnergyMJ.Value = *f.lastMJ
	}
	return samples, err
}
