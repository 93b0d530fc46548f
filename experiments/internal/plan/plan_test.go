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
		if next != 12 {
			t.Errorf("%d shards end at round %d", n, next)
		}
	}
	for _, shard := range []string{"1", "2/2", "-1/2", "0/0", "0/13", "a/b"} {
		if _, err := newPlan(t, shard, nil); !errors.Is(err, results.BadInput) {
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
	random := rand.New(rand.NewPCG(1, 1))
	for _, precisionPct := range []float64{2, 1, 0.6, 0.35} {
		covered := 0.0
		for range campaigns {
			s := stopper{diffs: map[string]*analysis.Difference{}}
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
