package analysis

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/results"
)

// A synthetic campaign has a real card's habits: noise that differs by pattern, a slight common drift,
// and whole-degree temperatures that move the power a little.
type synthetic struct {
	seed     uint64
	card     string
	rounds   int
	patterns []string
	// plant returns a percentage to add to a trial's power, and may change the trial.
	plant func(t *results.Trial, previous string) float64
}

var syntheticPowerW = map[string]float64{"zeros": 370, "control": 370, "ones": 378, "random": 511}

func (c synthetic) trials() []results.Trial {
	rng := rand.New(rand.NewPCG(c.seed, 1))
	if c.patterns == nil {
		c.patterns = []string{"zeros", "ones", "random", "control"}
	}
	var trials []results.Trial
	previous := ""
	for round := range c.rounds {
		for order, k := range rng.Perm(len(c.patterns)) {
			warmerC := 0.5 * rng.NormFloat64()
			t := results.Trial{
				RunID: fmt.Sprint("run", c.card, c.seed), Trial: len(trials), Round: round, Order: order,
				GPUName: "Card", GPUUUID: "card" + c.card, Simulated: true, Workload: "copy", Pattern: c.patterns[k],
				Bytes: results.Some[int64](1 << 30), Reps: 1400, DurationS: results.Some(1.0), TempSetting: "auto",
				TempStartC: results.Some(math.Round(48 + warmerC)), IdlePowerW: results.Some(120.0),
			}
			noisePct := 0.04
			if t.Pattern == "random" {
				noisePct = 0.2
			}
			pct := noisePct*rng.NormFloat64() + 0.1*warmerC + 0.3*float64(round)/float64(c.rounds)
			if c.plant != nil {
				pct += c.plant(&t, previous)
			}
			powerW, ok := syntheticPowerW[t.Pattern]
			if !ok {
				powerW = 400 + float64(k)
			}
			setPower(&t, powerW*(1+pct/100))
			trials, previous = append(trials, t), t.Pattern
		}
	}
	return trials
}

func setPower(t *results.Trial, powerW float64) {
	bytesMoved := 2 * t.Bytes.Float64() * float64(t.Reps)
	t.PowerW, t.EnergyJ = results.Some(powerW), results.Some(powerW*t.DurationS.Value)
	t.GBps = results.Some(bytesMoved / t.DurationS.Value / 1e9)
	t.PJPerBit = results.Some(t.EnergyJ.Value / (8 * bytesMoved) * 1e12)
}

// saveTrials returns a new directory that holds the trials.
func saveTrials(t testing.TB, trials []results.Trial) string {
	t.Helper()
	dir := t.TempDir()
	f, err := os.Create(filepath.Join(dir, results.TrialsFile))
	if err != nil {
		t.Fatal(err)
	}
	if err := results.WriteCSV(f, trials); err != nil {
		t.Fatal(err)
	}
	if err := f.Close(); err != nil {
		t.Fatal(err)
	}
	return dir
}

func analyzeRuns(t *testing.T, opts Options, runs ...[]results.Trial) (*Summary, error) {
	t.Helper()
	return Analyze(lists.Map(runs, func(trials []results.Trial) string { return saveTrials(t, trials) }), opts)
}

func mustAnalyze(t *testing.T, opts Options, runs ...[]results.Trial) *Summary {
	t.Helper()
	s, err := analyzeRuns(t, opts, runs...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// analyzeInMemory skips the files, for tests that need hundreds of campaigns.
func analyzeInMemory(t *testing.T, trials []results.Trial) *Summary {
	t.Helper()
	return analyzeWith(t, Options{}, trials)
}

func betweenRuns(t *testing.T, text string) (b BetweenRuns) {
	t.Helper()
	if err := b.Set(text); err != nil {
		t.Fatal(err)
	}
	return b
}

func analyzeWith(t *testing.T, opts Options, trials []results.Trial) *Summary {
	t.Helper()
	scan := func(_ string, add func(results.Trial) error) error { return errors.Join(lists.Map(trials, add)...) }
	d, err := dataset.Load([]results.Run{{TrialsPath: "memory"}}, dataset.Options{}, scan)
	if err != nil {
		t.Fatal(err)
	}
	s, err := summarise(nil, d, opts, stats.Alpha)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func rowOf(t *testing.T, g Group, pattern string) Row {
	t.Helper()
	i := slices.IndexFunc(g.Rows, func(r Row) bool { return r.Pattern == pattern })
	if i < 0 {
		t.Fatalf("%s has no row for %s", g.Title(), pattern)
	}
	return g.Rows[i]
}

func warningKinds(s *Summary) []string {
	return lists.Map(s.Warnings, func(w Warning) string { return w.Kind })
}

func editTrials(trials []results.Trial, edit func(*results.Trial)) []results.Trial {
	trials = slices.Clone(trials)
	for i := range trials {
		edit(&trials[i])
	}
	return trials
}
