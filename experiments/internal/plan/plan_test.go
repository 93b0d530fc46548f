package plan

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/results"
)

func newPlan(t *testing.T, shard string, settings map[string]string) (*Plan, error) {
	t.Helper()
	c, err := campaign.Load("", settings)
	if err != nil {
		t.Fatal(err)
	}
	return New(c, shard)
}

func TestShardsCoverEveryRoundOnce(t *testing.T) {
	for n := 1; n <= 12; n++ {
		next := 0
		for i := range n {
			p, err := newPlan(t, fmt.Sprintf("%d/%d", i, n), nil)
			if err != nil || p.FirstRound != next || p.EndRound <= next {
				t.Fatalf("%d/%d: %+v, %v", i, n, p, err)
			}
			next = p.EndRound
		}
		if next != max(3, n) { // the default grows to a round for each
			t.Errorf("%d shards end at round %d", n, next)
		}
	}
	for _, shard := range []string{"1", "2/2", "-1/2", "0/0", "0/13", "a/b"} {
		if _, err := newPlan(t, shard, map[string]string{"rounds": "12"}); !errors.Is(err, results.BadInput) {
			t.Errorf("%s: %v", shard, err)
		}
	}
}

func TestARoundCountsOnlyIfOneSessionFinishedIt(t *testing.T) {
	p, _ := newPlan(t, "", map[string]string{"patterns": "zeros,ones"})
	l := NewLedger(p)
	row := func(session, round int, pattern string, flags ...string) results.Trial {
		return results.Trial{
			Trial: l.NextTrial, Session: session, Round: round, Pattern: pattern, Flags: flags,
			TempSetting: "auto", Workload: "copy", Bytes: results.Some[int64](1 << 30),
		}
	}
	for i, step := range []struct {
		row       results.Trial
		nextRound int
	}{
		{row(0, 0, "zeros"), 0}, {row(1, 0, "ones"), 0}, {row(1, 0, "zeros"), 1},
		{row(1, 1, "ones"), 1}, {row(1, 1, "zeros", results.FlagMismatch), 1},
	} {
		l.Add(step.row)
		if _, round, err := l.Next(p.Temperatures[0]); err != nil || round != step.nextRound {
			t.Fatalf("after row %d: round %d, %v", i, round, err)
		}
	}
	if !l.Unfinished(row(0, 0, "zeros")) || l.Unfinished(row(1, 0, "ones")) || !l.Unfinished(row(1, 1, "ones")) {
		t.Error("the wrong rounds count as unfinished")
	}
}

// The hard case for a stopping rule is a precision that takes only a few rounds.
func TestStoppingKeepsIntervalsHonest(t *testing.T) {
	const campaigns, truePct = 1500, 2.0
	var none analysis.BetweenRuns
	if err := none.Set("share=0,floor=0"); err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for _, precisionPct := range []float64{2, 1, 0.6, 0.35} {
		covered := 0.0
		for range campaigns {
			s := stopper{diffs: map[string]*analysis.Difference{"ones": {BetweenRuns: none}}}
			var diffsPct []float64
			for !s.done {
				diffsPct = append(diffsPct, truePct+random.NormFloat64())
				s.add([]results.Trial{
					{Pattern: "zeros", Reps: 1, EnergyJ: results.Some(100.0)},
					{Pattern: "ones", Reps: 2, EnergyJ: results.Some(2 * (100 + diffsPct[len(diffsPct)-1]))},
				}, "zeros", precisionPct)
			}
			mean, sd := stat.MeanStdDev(diffsPct, nil)
			n := float64(len(diffsPct))
			half := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * sd / math.Sqrt(n)
			if half > precisionPct {
				t.Fatalf("stopped at ±%g, want ±%g", half, precisionPct)
			} else if math.Abs(mean-truePct) <= half {
				covered++
			}
		}
		t.Logf("±%g standard deviations: %.1f%% covered", precisionPct, 100*covered/campaigns)
		if covered/campaigns < 0.93 {
			t.Error("too few intervals cover the truth")
		}
	}
}

func TestStoppingAllowsForTheVariationBetweenRuns(t *testing.T) {
	const campaigns, truePct, betweenSD, roundSD = 1000, 37.0, 0.15, 0.5
	var term analysis.BetweenRuns
	if err := term.Set("share=0,floor=0.15,df=12"); err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(2, 2))
	// One run cannot get below ±0.327, so the last two end there.
	for _, precisionPct := range []float64{0.8, 0.45, 0.1, 0.001} {
		covered, longest := 0.0, 0
		for range campaigns {
			s := stopper{diffs: map[string]*analysis.Difference{"random": {BetweenRuns: term}}}
			levelPct := truePct + betweenSD*random.NormFloat64()
			var diffsPct []float64
			for !s.done && s.rounds < 1000 {
				diffsPct = append(diffsPct, levelPct+roundSD*random.NormFloat64())
				s.add([]results.Trial{
					{Pattern: "zeros", Reps: 1, EnergyJ: results.Some(100.0)},
					{Pattern: "random", Reps: 1, EnergyJ: results.Some(100 + diffsPct[s.rounds])},
				}, "zeros", precisionPct)
			}
			mean, variance := stat.MeanVariance(diffsPct, nil)
			n, between := float64(s.rounds), betweenSD*betweenSD
			within := variance / n
			df := math.Round((within + between) * (within + between) / (within*within/(n-1) + between*between/12))
			half := distuv.StudentsT{Sigma: 1, Nu: df}.Quantile(0.975) * math.Sqrt(within+between)
			if half > max(precisionPct, 0.36) {
				t.Fatalf("stopped at ±%g, want ±%g", half, precisionPct)
			} else if math.Abs(mean-truePct) <= half {
				covered++
			}
			longest = max(longest, s.rounds)
		}
		t.Logf("±%g: %.1f%% covered, at most %d rounds", precisionPct, 100*covered/campaigns, longest)
		if covered < 0.92*campaigns || covered > 0.98*campaigns || longest > 150 {
			t.Error("want 92 to 98%, within 150 rounds")
		}
	}
}
