package recorder

import (
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

// averaging is a card whose only power sensor is the mean of the last second.
type averaging struct{ gpu.Sensor }

func (a averaging) Drain() ([]results.Sample, error) {
	samples, err := a.Sensor.Drain()
	for i := range samples {
		samples[i].PowerInstantMW = results.Int{}
	}
	return samples, err
}

func TestASlowSensorsLagIsNotTakenForLeakage(t *testing.T) {
	for _, slow := range []bool{false, true} {
		card := sim.New(sim.Options{NoCounter: true, NoSamples: true})
		sensor := card.OpenSensor()
		if slow {
			sensor = averaging{sensor}
		}
		r := New(sensor, card, Options{Observe: func(results.Sample) {}, Stop: func(time.Duration) error { return nil }})
		heater, err := workload.OpenHeater(card)
		if _, testErr := r.SelfTest(r.Rest, 0, nil); err != nil || testErr != nil {
			t.Fatal(err, testErr)
		}
		wPerC, err := r.MeasureLeakage(func(d time.Duration) (err error) {
			for end := card.Now() + d; card.Now() < end && err == nil; {
				err = gpu.Do(card, heater.Step(1))
			}
			return err
		})
		if err != nil || wPerC.Known == slow || wPerC.Value > 0.4 {
			t.Errorf("slow %v: %v W/°C, %v", slow, wPerC, err)
		}
	}
}
