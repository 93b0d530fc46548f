package recorder

import (
	"math"
	"testing"
)

func TestATailOfRealPowerIsNotTakenForALag(t *testing.T) {
	for name, c := range map[string]struct {
		stepW, lagS, tailW float64
		want               bool
	}{
		"a large step":             {250, 0.013, 0, true},
		"a small step with a tail": {100, 0.013, 8, true},
		"a lag":                    {250, 0.06, 0, false},
		"a lag with a tail":        {100, 0.04, 8, false},
		"an average":               {250, 1, 0, false},
		"no step to judge by":      {5, 0.013, 0, false},
	} {
		got := followsAFall(func(fromS, toS float64) float64 {
			var sumW, n float64
			for atS := fromS + 0.01; atS < min(toS, 0.375); atS += 0.02 {
				powerW := 130 + c.stepW*math.Exp(-max(0, atS)/c.lagS)
				if atS < 0.2 {
					powerW += c.tailW
				}
				sumW, n = sumW+powerW, n+1
			}
			return sumW / n
		})
		if got != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}
