package analysis

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"
)

// testdata/scipy/make.py wrote both the trials and the expected values.
func TestAgainstSciPy(t *testing.T) {
	var want struct {
		Rows []map[string]any
		Fits []struct{ Watts map[string]float64 }
	}
	expected, err := os.ReadFile("testdata/scipy/expected.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(expected, &want); err != nil {
		t.Fatal(err)
	}
	given := betweenRuns(t, "share=0.5,floor=0.05,watt_share=0.3,watt_floor=0.04,level=0.5,df=9,memory_s=70")
	s, err := Analyze([]string{"testdata/scipy"}, Options{Fit: true, BetweenRuns: given})
	if err != nil {
		t.Fatal(err)
	}
	encoded, err := json.Marshal(s.Rows())
	if err != nil {
		t.Fatal(err)
	}
	var got []map[string]any
	if err := json.Unmarshal(encoded, &got); err != nil {
		t.Fatal(err)
	}
	if len(got) != 40 || len(want.Rows) != 40 || len(s.Fits) != 3 {
		t.Fatalf("%d rows and %d fits, against SciPy's %d rows; want 40 and 3", len(got), len(s.Fits), len(want.Rows))
	}
	agree := func(got any, want, share float64) bool {
		x, ok := got.(float64)
		return ok && math.Abs(x-want) <= share*math.Abs(want)
	}
	for _, w := range want.Rows {
		row := got[slices.IndexFunc(got,
			func(g map[string]any) bool { return g["gpu_uuid"] == w["gpu_uuid"] && g["pattern"] == w["pattern"] })]
		for column, value := range w {
			if x, ok := value.(float64); ok && !agree(row[column], x, 1e-6) {
				t.Errorf("%s %s: %s = %v, SciPy has %v", w["gpu_uuid"], w["pattern"], column, row[column], x)
			}
		}
	}
	for i, fit := range s.Fits {
		watts := map[string]any{"constant": fit.ConstantW}
		for _, term := range fit.Terms {
			watts[term.Feature] = term.Watts
		}
		for _, h := range fit.HeldOut {
			watts[h.Pattern] = h.PredictedW
		}
		for name, x := range want.Fits[i].Watts {
			if !agree(watts[name], x, 1e-5) { // the regression iterates
				t.Errorf("fit of %s: %s = %v W, SciPy has %v", fit.GPUUUID, name, watts[name], x)
			}
		}
	}
}
