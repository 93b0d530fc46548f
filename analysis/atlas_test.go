package analysis

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

// atlasTrials is three rounds of a part that costs 4 pJ a bit on top of 150 W, while the card drifts by 5 W a round.
func atlasTrials(run string, noiseW func() float64) (trials []results.Trial) {
	for round := range 3 {
		for i, terabits := range []float64{10, 30, 50} {
			powerW := 145 + 5*float64(round) + 4*terabits + noiseW()
			trials = append(trials, results.Trial{
				RunID: run, Trial: len(trials), Round: round, GPUUUID: "card", Pattern: "zeros", Reps: 1,
				Workload: fmt.Sprintf("read-l2@%d%%", 20*(i+1)), DurationS: results.Some(1.0),
				PowerW: results.Some(powerW), EnergyJ: results.Some(powerW), PJPerBit: results.Some(powerW / terabits),
				TempMeanC: results.Some(50.0),
			})
		}
	}
	return trials
}

func noNoise() float64 { return 0 }

func analyzeAtlas(t *testing.T, trials []results.Trial, opts Options) *Summary {
	t.Helper()
	var text bytes.Buffer
	path := filepath.Join(t.TempDir(), results.TrialsFile)
	if err := results.WriteCSV(&text, trials); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, text.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
	s, err := Analyze([]string{path}, opts)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestACostIsTheSlopeWithoutBaseOrDrift(t *testing.T) {
	s := analyzeAtlas(t, atlasTrials("a", noNoise), Options{})
	c := s.Atlas[0]
	got := fmt.Sprintf("%s %.6f pJ/%s on %.3f W, %.0f to %.0f", c.Part, c.PJ.Value, c.Per, c.BaseW.Value,
		c.RateLow.Value, c.RateHigh.Value)
	if want := "read-l2 4.000000 pJ/bit on 150.000 W, 10 to 50"; got != want || len(s.Warnings) > 0 {
		t.Errorf("got %s and %v, want %s", got, s.Warnings, want)
	}
	// Without scatter only the assumed 1.2% is left, at 12 degrees of freedom.
	if half := c.PJHigh.Value - c.PJ.Value; math.Abs(half-2.1788*0.048) > 1e-5 {
		t.Errorf("the interval is ± %g", half)
	}
}

func TestCostIntervalsCoverTheTruth(t *testing.T) {
	const atlases = 200
	random, covered := rand.New(rand.NewPCG(1, 6)), 0
	for range atlases {
		c := analyzeAtlas(t, atlasTrials("a", func() float64 { return 8 * random.NormFloat64() }), Options{}).Atlas[0]
		if c.PJLow.Value < 4 && 4 < c.PJHigh.Value {
			covered++
		}
	}
	if covered < 183 || covered > 198 {
		t.Errorf("%d of %d intervals hold the true cost", covered, atlases)
	}
}

func TestRunsThatDisagreeWidenACost(t *testing.T) {
	var trials []results.Trial
	for i, gain := range []float64{0.9, 1, 1.1} {
		for _, trial := range atlasTrials(fmt.Sprint(i), noNoise) {
			trial.PowerW.Value *= gain
			trial.PJPerBit.Value *= gain
			trials = append(trials, trial)
		}
	}
	c := analyzeAtlas(t, trials, Options{}).Atlas[0]
	if want := 4 + 4.3027*0.4/math.Sqrt(3); c.Runs != 3 || math.Abs(c.PJHigh.Value-want) > 1e-3 {
		t.Errorf("%d runs give up to %v, want %g", c.Runs, c.PJHigh, want)
	}
}

func TestDoubtfulCostsAreWithheldOrExplained(t *testing.T) {
	throttle := func(t *results.Trial) {
		t.Flags, t.PowerW = results.Flags{results.FlagThrottled}, results.Some(200.0)
	}
	for name, c := range map[string]struct {
		rounds int // in which the highest rate is spoilt
		spoil  func(*results.Trial)
		known  bool
		kinds  string
	}{
		"throttled once":   {1, throttle, true, "atlas_throttled"},
		"always throttled": {3, throttle, false, "atlas_throttled atlas_rates"},
		"saturated":        {3, func(t *results.Trial) { t.PJPerBit.Value = t.PowerW.Value / 31 }, false, "atlas_rates"},
		"hot":              {3, func(t *results.Trial) { t.TempMeanC.Value += 4 }, true, "atlas_temperature"},
	} {
		trials := atlasTrials("a", noNoise)
		for round := range c.rounds {
			c.spoil(&trials[3*round+2])
		}
		s := analyzeAtlas(t, trials, Options{})
		if pj := s.Atlas[0].PJ; pj.Known != c.known || c.known && math.Abs(pj.Value-4) > 1e-6 ||
			strings.Join(warningKinds(s), " ") != c.kinds {
			t.Errorf("%s: a cost of %q, and %v", name, pj, s.Warnings)
		}
	}
}

func TestArithmeticThatRanSlowIsInNoSlope(t *testing.T) {
	for name, c := range map[string]struct {
		slowed    *regexp.Regexp // matches run, pattern, round and workload
		share     float64        // of the usual rate
		lessW     float64        // for the lower voltage
		pj        string
		throttled int
	}{
		"a step of the clock":    {regexp.MustCompile("a random 0 fma@60%"), 0.992, 0, "4.000", 0},
		"once":                   {regexp.MustCompile("a random 0 fma@60%"), 0.93, 20, "4.000", 1},
		"in every round":         {regexp.MustCompile("random . fma@60%"), 0.93, 20, "NaN", 6},
		"a run at another clock": {regexp.MustCompile("^b"), 0.9, 0, "4.000", 0},
	} {
		var trials []results.Trial
		for _, run := range []string{"a", "b"} {
			for i, trial := range slices.Concat(atlasTrials(run, noNoise), atlasTrials(run, noNoise)) {
				trial.Trial, trial.Pattern = i, []string{"zeros", "random"}[i/9]
				trial.Workload = strings.Replace(trial.Workload, "read-l2", "fma", 1)
				rate := trial.PowerW.Value / trial.PJPerBit.Value
				if c.slowed.MatchString(fmt.Sprintf("%s %s %d %s", run, trial.Pattern, trial.Round, trial.Workload)) {
					trial.PowerW.Value -= 4*rate*(1-c.share) + c.lessW
					rate *= c.share
				}
				trial.PJPerBit, trial.PJPerFLOP = results.Float{}, results.Some(trial.PowerW.Value/rate)
				trials = append(trials, trial)
			}
		}
		s := analyzeAtlas(t, trials, Options{})
		zeros, random := s.Atlas[0], s.Atlas[1]
		if fmt.Sprintf("%.3f", random.PJ.Float64()) != c.pj || random.Throttled != c.throttled || zeros.Throttled != 0 ||
			slices.Contains(warningKinds(s), "atlas_throttled") != (c.throttled > 0) {
			t.Errorf("%s: %v pJ without %d trials, and %v", name, random.PJ, random.Throttled, s.Warnings)
		}
	}
}

func TestTheAtlasStandsOnlyForItsOwnGroups(t *testing.T) {
	alone := atlasTrials("a", noNoise)
	beside := slices.Concat(alone, atlasTrials("b", noNoise))
	for i := len(alone); i < len(beside); i++ {
		beside[i].Workload = strings.Replace(beside[i].Workload, "@", "+imad@", 1)
	}
	for _, c := range []struct {
		trials           []results.Trial
		all              bool
		tables, csvLines int
	}{{alone, false, 0, 2}, {alone, true, 3, 4}, {beside, false, 3, 7}} {
		s := analyzeAtlas(t, c.trials, Options{All: c.all})
		var table, csv strings.Builder
		if s.WriteTable(&table) != nil || s.WriteCSV(&csv) != nil || len(s.Atlas) != 1 ||
			!strings.Contains(table.String(), "4.00 ± 0.10") ||
			strings.Count(table.String(), "@") != c.tables || strings.Count(csv.String(), "\n") != c.csvLines {
			t.Errorf("with all=%v:\n%s%s", c.all, &table, &csv)
		}
	}
}

func TestLongPatternNamesGetFewerColumnsOnASheet(t *testing.T) {
	for nameRunes, sheets := range map[int]int{15: 1, 30: 2, 200: 4} {
		var trials []results.Trial
		for _, letter := range []string{"a", "b", "c", "d"} {
			for _, trial := range atlasTrials("a", noNoise) {
				trial.Trial, trial.Pattern = len(trials), strings.Repeat(letter, nameRunes)
				trials = append(trials, trial)
			}
		}
		var table strings.Builder
		err := analyzeAtlas(t, trials, Options{Baseline: trials[0].Pattern}).WriteTable(&table)
		if text := table.String(); err != nil || strings.Count(text, "read-l2") != sheets ||
			strings.Count(text, "4.00 ± 0.10") != 4 {
			t.Errorf("names of %d characters need %d sheets:\n%s", nameRunes, sheets, text)
		}
	}
}
