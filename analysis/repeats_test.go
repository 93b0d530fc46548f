package analysis

import (
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/results"
)

// eachCardsRepeats runs a test on the recorded repeats of each card. Nothing was changed between them, so any
// difference that is found is a false alarm.
func eachCardsRepeats(t *testing.T, test func(t *testing.T, runs []results.Run)) {
	dirs, err := filepath.Glob("../docs/data/h100/repeats/card-*")
	if err != nil || dirs == nil {
		t.Fatal("no recorded repeats", err)
	}
	for _, dir := range append(dirs, "testdata/h100-five-runs") {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			runs, err := results.Find(dir)
			if err != nil {
				t.Fatal(err)
			}
			// A run with long windows is no repeat of the others.
			long := func(r results.Run) bool { return strings.HasPrefix(filepath.Base(r.Dir), "long-") }
			test(t, slices.DeleteFunc(runs, long))
		})
	}
}

// byHalves is analyze --by label, as if the runs at the given indices had one label and the rest another.
func byHalves(t *testing.T, runs []results.Run, half []int) []Row {
	d, err := dataset.Load(runs, dataset.Options{}, func(path string, each func(results.Trial) error) error {
		inHalf := slices.ContainsFunc(half, func(i int) bool { return runs[i].TrialsPath == path })
		return results.ScanTrials(path, func(tr results.Trial) error {
			tr.Label = map[bool]string{true: "a", false: "b"}[inHalf]
			return each(tr)
		})
	})
	if err != nil {
		t.Fatal(err)
	}
	s, err := summarise(runs, d, Options{By: "label"}, stats.Alpha)
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(s.Rows(), func(r Row) bool { return !r.P.Known })
}

func TestRecordedRepeatsDoNotDifferByLabel(t *testing.T) {
	eachCardsRepeats(t, func(t *testing.T, runs []results.Run) {
		var splits, found, intervals, excludeZero int
		var widthsPct, largestPct float64
		for _, half := range combin.Combinations(len(runs), len(runs)/2) {
			if len(runs)%2 == 0 && half[0] > 0 {
				continue // the mirror image of another
			}
			rows := byHalves(t, runs, half)
			if splits++; slices.ContainsFunc(rows, func(r Row) bool { return r.PHolm.Value < 0.05 }) {
				found++
			}
			for _, r := range rows {
				if intervals++; r.P.Value < 0.05 {
					excludeZero++
				}
				widthsPct, largestPct = widthsPct+halfWidth(r), max(largestPct, math.Abs(r.DiffPct.Value))
			}
		}
		t.Logf("a difference in %d of %d splits; %d of %d intervals exclude zero; "+
			"mean interval ±%.2f%%, largest difference %.2f%%",
			found, splits, excludeZero, intervals, widthsPct/float64(intervals), largestPct)
		if intervals == 0 || found > splits/10 {
			t.Error("want a difference in at most a tenth of the splits")
		}
	})
}

func TestRecordedRepeatsNeverFailTheEnergyGate(t *testing.T) {
	eachCardsRepeats(t, func(t *testing.T, runs []results.Run) {
		var pairs, passed, undecided int
		var largestPct float64
		for _, pair := range combin.Permutations(len(runs), 2) {
			c, err := Compare(runs[pair[0]].TrialsPath, runs[pair[1]].TrialsPath, results.Some(2.0))
			if err != nil {
				t.Fatal(err)
			}
			if pairs++; c.Err() == nil {
				passed++
			} else if errors.Is(c.Err(), results.Undecided) {
				undecided++
			}
			for _, f := range c.Figures {
				largestPct = max(largestPct, 100*(f.Ratio.Float64()-1))
			}
		}
		t.Logf("%d of %d ordered pairs pass, and %d cannot tell; largest difference %.2f%%",
			passed, pairs, undecided, largestPct)
		if passed+undecided < pairs || 2*passed < pairs {
			t.Error("want none to fail, and most to pass")
		}
	})
}

func TestRecordedSteadyRunsShowNoRegression(t *testing.T) {
	t.Parallel()
	outcomes := map[string]int{}
	// Card 23 warmed by 7 °C over its runs, and drew 4.6% more.
	for _, card := range []string{"fitted/card-19", "fitted/card-20", "fitted/card-21", "repeats/card-22", "repeats/card-23", "repeats/card-24"} {
		runs, err := results.Find("../docs/data/h100/steady-" + card)
		if err != nil {
			t.Fatal(err)
		}
		for _, pair := range combin.Permutations(len(runs), 2) {
			c, err := Compare(runs[pair[0]].TrialsPath, runs[pair[1]].TrialsPath, results.Some(2.0))
			if err != nil {
				t.Fatal(err)
			}
			outcomes[c.verdict.Outcome]++
		}
	}
	if t.Log(outcomes); outcomes[outcomeFail] > 0 || outcomes[outcomePass] == 0 {
		t.Error("want none to fail, and some to pass")
	}
}
