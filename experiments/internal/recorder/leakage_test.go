package recorder

import (
	"math"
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
		if _, testErr := r.SelfTest(r.Rest, nil); err != nil || testErr != nil {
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

// recordedLeakage finds the coolings in an atlas's samples by their power.
func recordedLeakage(t *testing.T, path string) (wPerC, delayS float64) {
	t.Helper()
	r := &Recorder{short: true}
	var coolings []cooling
	var last results.Sample
	err := results.ScanSamples(path, func(s results.Sample) error {
		if r.Trace.Add(s); !s.SampledS.Known {
			r.recent = append(r.recent, s)
			return nil
		}
		if endS := last.SampledS.Value + 0.005; last.SampledMW.Value > 450e3 && s.SampledMW.Value < 450e3 {
			coolings = append(coolings, cooling{endS, endS + 0.58})
		}
		last = s
		return nil
	})
	if err != nil || len(coolings) < 3 {
		t.Fatal(coolings, err)
	}
	return r.leakage(coolings).Float64(), r.thermometerDelayS(coolings)
}

// Two atlases on one H100, whose trials differed by about 1.2 W for each degree. A fixed delay gave them 1.64 and 0.65.
func TestTheThermometersDelayIsNotTakenForLessLeakage(t *testing.T) {
	prompt, promptS := recordedLeakage(t, "testdata/h100-cooling-prompt.csv")
	late, lateS := recordedLeakage(t, "testdata/h100-cooling-late.csv")
	if !(math.Abs(prompt-1.2) < 0.2 && math.Abs(late-1.2) < 0.2) || math.Abs(lateS-promptS-0.1) > 0.03 {
		t.Errorf("%.2f W/°C at a delay of %.3f s, %.2f at %.3f s", prompt, promptS, late, lateS)
	}
}
