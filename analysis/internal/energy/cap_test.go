package energy

import (
	"math"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

// The recording is of a program that starts up for 4.5 s, and then multiplies matrices at a limit of 700 W.
func TestAJobAtThePowerLimitRaisesNoAlarm(t *testing.T) {
	var trace Trace
	judged := false
	err := results.ScanSamples("testdata/h100-cap/samples.csv", func(s results.Sample) error {
		trace.Add(s)
		if !judged {
			judged = trace.Judge(0, s.CallEndS, results.Some(700.0))
		}
		trace.Review(results.Some(700.0))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, w := range []struct{ startS, endS, powerW float64 }{{2.170139, 9.919005, 284}, {6.655784, 9.069053, 715}} {
		if e := trace.Enclosing(w.startS, w.endS); e.Doubt != nil || !(math.Abs(e.PowerW.Float64()/w.powerW-1) < 0.01) {
			t.Errorf("from %g s: %+v, want %g W", w.startS, e, w.powerW)
		}
	}
}
