package analysis

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/results"
)

// A latchingCard has two hidden levels, each of which jumps to a new value at random times, whatever is running:
// one adds the same watts to every pattern, and one scales what the data add. Its clock goes on between runs.
type latchingCard struct {
	rng             *rand.Rand
	uuid            string
	nowS            float64
	commonW, dataBy float64
	runs            int
}

const (
	latchS      = 60
	commonSDW   = 1.9
	dataSD      = 0.002
	trueDiffPct = 100 * (511.0/370 - 1)
)

func newLatchingCard(seed int) *latchingCard {
	c := &latchingCard{rng: rand.New(rand.NewPCG(uint64(seed), 9)), uuid: fmt.Sprint("card", seed)}
	c.wait(1e6)
	return c
}

func (c *latchingCard) wait(seconds float64) {
	level := func(old, sd float64) float64 {
		if c.rng.Float64() < math.Exp(-seconds/latchS) {
			return old
		}
		return sd * c.rng.NormFloat64()
	}
	c.nowS, c.commonW, c.dataBy = c.nowS+seconds, level(c.commonW, commonSDW), level(c.dataBy, dataSD)
}

// run gives short gapless rounds, whose trials differ in length and start as warm as the one before ended.
func (c *latchingCard) run(rounds int, edit func(*results.Trial)) (trials []results.Trial) {
	c.runs++
	patterns, warmC := []string{"zeros", "ones", "random", "control"}, 48.0
	for round := range rounds {
		for order, k := range c.rng.Perm(len(patterns)) {
			lengthS := 0.15 + 0.2*c.rng.Float64()
			t := results.Trial{
				RunID: fmt.Sprint("run", c.runs), Trial: len(trials), Round: round, Order: order,
				StartUTC: time.UnixMilli(int64(1000 * c.nowS)).UTC().Format(time.RFC3339Nano),
				GPUName:  "Card", GPUUUID: c.uuid, Simulated: true, Workload: "copy", Pattern: patterns[k],
				Bytes: results.Some[int64](1 << 30), Reps: int64(1400 * lengthS), TempSetting: "auto",
				TempStartC: results.Some(warmC), Protocol: results.ProtocolInterleaved,
			}
			t.DurationS = results.Some(float64(t.Reps) / 1400)
			dataW := syntheticPowerW[t.Pattern] - 370
			setPower(&t, 370+c.commonW+dataW*(1+c.dataBy)+0.7*c.rng.NormFloat64())
			if edit != nil {
				edit(&t)
			}
			trials, warmC = append(trials, t), 48+math.Round(dataW/30)
			c.wait(lengthS)
		}
	}
	return trials
}

func (c *latchingCard) series(runs, rounds int, gapS float64, edit func(*results.Trial)) (trials []results.Trial) {
	for range runs {
		trials = append(trials, c.run(rounds, edit)...)
		c.wait(gapS)
	}
	return trials
}

// latchingTerm follows from the card's constants: a run of 20 s averages a twentieth of each level's spread away.
const latchingTerm = "share=0.52,floor=0,watt_share=0.19,watt_floor=0,level=0.49,df=12,memory_s=60"

// A tally counts how often intervals hold the truth.
type tally map[string][]float64

func (c tally) add(name string, low, truth, high results.Float) {
	c[name] = append(c[name], map[bool]float64{true: 100}[low.Float64() <= truth.Value &&
		truth.Value <= high.Float64()])
}

func (c tally) check(t *testing.T, where string) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(c)) {
		pct := stats.Mean(c[name]).Value
		if t.Logf("%s, %s: %.1f%% covered", where, name, pct); pct < 92 || pct > 98 {
			t.Errorf("%s, %s: want 92 to 98%%", where, name)
		}
	}
}

func TestIntervalsCoverTheMeanOfManyRuns(t *testing.T) {
	opts := Options{BetweenRuns: betweenRuns(t, latchingTerm)}
	for _, c := range []struct {
		runs int
		gapS float64
	}{{1, 0}, {2, 15}, {2, 3600}, {5, 15}, {5, 3600}} {
		t.Run(fmt.Sprintf("%d runs %g s apart", c.runs, c.gapS), func(t *testing.T) {
			t.Parallel()
			covered := tally{}
			for seed := range 1000 {
				g := analyzeWith(t, opts, newLatchingCard(seed).series(c.runs, 20, c.gapS, nil)).Groups[0]
				random, ones := rowOf(t, g, "random"), rowOf(t, g, "ones")
				covered.add("random", random.CILowPct, results.Some(trueDiffPct), random.CIHighPct)
				covered.add("watts", random.DiffWLow, results.Some(141.0), random.DiffWHigh)
				covered.add("ones", ones.CILowPct, results.Some(stats.PercentAbove(378, 370)), ones.CIHighPct)
				covered.add("control", g.Control.CILowPct, results.Some(0.0), g.Control.CIHighPct)
			}
			covered.check(t, "intervals")
		})
	}
}

// With three rounds, Student's t for their scatter alone is 4.3. It must count only as far as that scatter matters.
func TestFewRoundsGiveHonestAndNarrowIntervals(t *testing.T) {
	t.Parallel()
	opts, covered := Options{BetweenRuns: betweenRuns(t, latchingTerm)}, tally{}
	var widthPct stats.Sum
	for seed := range 1000 {
		g := analyzeWith(t, opts, newLatchingCard(seed).run(3, nil)).Groups[0]
		random, ones := rowOf(t, g, "random"), rowOf(t, g, "ones")
		covered.add("random", random.CILowPct, results.Some(trueDiffPct), random.CIHighPct)
		covered.add("ones", ones.CILowPct, results.Some(stats.PercentAbove(378, 370)), ones.CIHighPct)
		covered.add("mean power", ones.PowerWLow, results.Some(378.0), ones.PowerWHigh)
		widthPct.Add(halfWidth(random))
	}
	// The card's results scatter by 0.28 points, so knowing that would give ±0.55.
	if covered.check(t, "3 rounds"); widthPct.Mean() > 0.72 {
		t.Errorf("the mean interval is ±%.2f", widthPct.Mean())
	}
}

func TestLatchingLevelsRaiseNoAlarm(t *testing.T) {
	const campaigns = 150
	opts := Options{BetweenRuns: betweenRuns(t, latchingTerm)}
	for _, c := range []struct{ runs, rounds int }{{1, 20}, {1, 60}, {5, 30}} {
		var alarms []Warning
		for seed := range campaigns {
			alarms = append(alarms,
				analyzeWith(t, opts, newLatchingCard(seed).series(c.runs, c.rounds, 15, nil)).Warnings...)
		}
		if len(alarms) > campaigns/30 {
			t.Errorf("%+v: %d warnings in %d campaigns: %v", c, len(alarms), campaigns, alarms)
		}
	}
	drifting := newLatchingCard(1).run(40,
		func(tr *results.Trial) { setPower(tr, tr.PowerW.Value+float64(tr.Round)/2) })
	if kinds := warningKinds(analyzeInMemory(t, drifting)); !slices.Contains(kinds, "drift") {
		t.Errorf("a drift of 5%% gave the warnings %v", kinds)
	}
}

func TestMeasuredTermCanBePassedBack(t *testing.T) {
	// The assumed share is less than half of this card's.
	found := rowOf(t, analyzeInMemory(t, newLatchingCard(1).series(150, 20, 3600, nil)).Groups[0], "random")
	if found.BetweenRunSource != "measured" || math.Abs(found.BetweenRunSDPct.Value/(0.0052*trueDiffPct)-1) > 0.15 {
		t.Errorf("got %+v", found)
	}
	opts, covered := Options{BetweenRuns: betweenRuns(t, found.BetweenRuns)}, tally{}
	for seed := range 500 {
		r := rowOf(t, analyzeWith(t, opts, newLatchingCard(seed).run(20, nil)).Groups[0], "random")
		covered.add("percent", r.CILowPct, results.Some(trueDiffPct), r.CIHighPct)
		covered.add("watts", r.DiffWLow, results.Some(141.0), r.DiffWHigh)
		if r.BetweenRunSource != "given" {
			t.Fatalf("the source is %q", r.BetweenRunSource)
		}
	}
	covered.check(t, found.BetweenRuns)
}
