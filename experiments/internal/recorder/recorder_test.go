package recorder

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/results"
)

func TestAWindowIsDescribedAndSavedOnlyAfterwards(t *testing.T) {
	card, errLate := sim.New(sim.Options{}), errors.New("late")
	r := New(card.OpenSensor(), card, Options{
		LastSampleS: results.Some(100.0), Observe: func(results.Sample) {},
		Stop: func(elapsed time.Duration) error { return map[bool]error{true: errLate}[elapsed > time.Minute] },
	})
	var savedS float64
	r.Save = func(samples []results.Sample) error {
		savedS = samples[len(samples)-1].CallEndS
		return nil
	}
	if _, err := r.SelfTest(r.Rest, nil); err != nil || r.MeasureIdle() != nil {
		t.Fatal(err)
	}
	const window = 4 * keptS * time.Second
	row, err := r.Record(func() (_, _ time.Duration, _ error) { return 0, window, r.Rest(window) })
	if err != nil {
		t.Fatal(err)
	}
	if row.StartS.Value < 110 || savedS > row.StartS.Value || row.Ticks.Value < 195 || row.TempMeanC.Value != 38 ||
		!(math.Abs(row.EnergyAboveIdleJ.Float64()) < 0.005*row.EnergyJ.Value) {
		t.Errorf("saved up to %g s: %+v", savedS, row)
	}
	if err := r.Rest(time.Hour); !errors.Is(err, errLate) || savedS < row.EndS.Value || len(r.recent) > 100 {
		t.Errorf("%v; saved up to %g s, %d samples kept", err, savedS, len(r.recent))
	}
}
