package recorder

import (
	"encoding/csv"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
)

func TestWhatCountsAsSteady(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		powerW func(s float64) float64
		want   bool
	}{
		"flat":                  {func(float64) float64 { return 500 }, true},
		"noisy":                 {func(float64) float64 { return 500 + 20*random.NormFloat64() }, true},
		"a ripple that stays":   {func(s float64) float64 { return 500 + 20*math.Sin(8*math.Pi*s) }, true},
		"a swing that shrinks":  {func(s float64) float64 { return 500 + 50*math.Exp(-s/0.6)*math.Sin(8*math.Pi*s) }, false},
		"a drift of 2%":         {func(s float64) float64 { return 500 + 10*s }, false},
		"a drift of 0.2%":       {func(s float64) float64 { return 500 + s }, true},
		"a step near the start": {func(s float64) float64 { return 500 + 20*math.Floor(s+0.95) }, false},
		"a step near the end":   {func(s float64) float64 { return 500 + 20*math.Floor(s+0.05) }, false},
	} {
		var readings []float64
		for s := 0.0; s < 1; s += 0.005 {
			readings = append(readings, c.powerW(s))
		}
		if got := steady(readings, Usual.Tolerance); got != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}

// The file has the driver's samples on an H100: of a copy whose data has just become random, and of a matrix product
// long after it met the power limit.
func TestTheRuleOnAnH100(t *testing.T) {
	f, err := os.Open("testdata/h100-settling.csv")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close() //nolint:errcheck // only read
	rows, _ := csv.NewReader(f).ReadAll()
	for _, c := range []struct {
		load       string
		fromS, toS float64
		want       bool
	}{{"step", 0, 0.32, false}, {"step", 0.02, 0.77, false}, {"step", 0.1, 0.85, true}, {"calm", 0, 1.8, true}} {
		var readings []float64
		for _, row := range rows[1:] {
			atS, _ := strconv.ParseFloat(row[1], 64)
			if powerW, _ := strconv.ParseFloat(row[2], 64); row[0] == c.load && atS >= c.fromS && atS <= c.toS {
				readings = append(readings, powerW)
			}
		}
		if got := steady(readings, Usual.Tolerance); got != c.want || len(readings) < 10 {
			t.Errorf("%+v: %v on %d readings", c, got, len(readings))
		}
	}
}
