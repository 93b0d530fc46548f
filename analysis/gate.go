package analysis

import (
	"errors"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/levels"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/paired"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// judge holds the summary's differences against its threshold, with intervals at a level of alpha, and sets the
// Verdict of their rows. compared is nil unless they are between levels.
func (s *Summary) judge(d *dataset.Dataset, compared *levels.Comparison, alpha float64) *Verdict {
	v := newVerdict(s.Options.ThresholdPct)
	groups := s.Groups
	if compared != nil {
		groups = append(slices.Clone(s.Levels), Group{Rows: compared.CostRows})
		if i := slices.IndexFunc(compared.Warnings, func(w Warning) bool { return w.Kind == "unmatched" }); i >= 0 {
			v.doubt("%s", compared.Warnings[i])
		}
	}
	judged := 0
	for _, g := range summary.EqualWork(groups) {
		if summary.IsPart(g.Setup) || v.distrusts(g.String(), g.Rows) {
			continue
		}
		rows := slices.DeleteFunc(lists.Indices(len(g.Rows)),
			func(i int) bool { return summary.IsReference(g.Rows[i]) || g.Rows[i].Pattern == results.ControlPattern })
		if judged += len(rows); len(rows) == 0 && len(g.Rows) > 0 {
			v.doubt("%s: %s has nothing to be compared with", g.String(), g.Rows[0].Pattern)
		}
		for _, i := range rows {
			s.judgeRow(v, g, &g.Rows[i], alpha, len(groups) > 1)
		}
	}
	s.judgeRuns(v, d)
	if judged == 0 && v.Outcome == outcomePass {
		v.doubt("there is no difference in energy to hold against the threshold")
	}
	return v
}

// judgeRow lets the result across cards speak for a card that cannot tell by itself, as a shard of one round cannot.
func (s *Summary) judgeRow(v *Verdict, g Group, r *Row, alpha float64, nameSetup bool) {
	r.Verdict = judgeLead(r.Lead, v.ThresholdPct, alpha)
	for _, all := range s.AcrossCards {
		i := slices.IndexFunc(all.Rows, func(a Row) bool { return a.Pattern == r.Pattern })
		if i >= 0 && !r.Lead.HighPct.Known && r.Level == "" && summary.Pools(all, g) {
			r = &all.Rows[i]
			if r.Verdict != "" {
				return
			}
			r.Verdict = judgeLead(r.Lead, v.ThresholdPct, alpha)
		}
	}
	name := summary.Name(*r) + " against " + summary.Against(*r)
	if nameSetup {
		name += " (" + r.String() + ")"
	}
	v.note(name, *r, r.Verdict)
	atFloor := r.N >= leastRoundsAtFloor && 1-r.Lead.RoundsShare > 1/stats.Square(paired.NearFloor)
	if r.Verdict == verdictTooThin && r.Lead.Pct.Known && !atFloor {
		v.open++
	}
}

// leastRoundsAtFloor can show that their scatter is small beside the variation between runs.
const leastRoundsAtFloor = 6

// judgeRuns keeps what was not measured, or was computed wrongly, from passing.
func (s *Summary) judgeRuns(v *Verdict, d *dataset.Dataset) {
	v.refuseMismatches("", d)
	for _, w := range d.Unmeasured {
		// A phase that is too short in every command is no part of the question.
		if !w.TooShort || slices.ContainsFunc(s.Groups, func(g Group) bool { return g.Workload == w.Workload }) {
			v.doubt("%s has no usable trial in %s", w.Pattern, w.Workload)
		}
	}
	for _, run := range s.Runs {
		if m := run.Manifest; m == nil || m.Status == results.StatusComplete {
			continue
		} else if m.Status == results.StatusFailed {
			v.fail("the run in %s failed: %s", run.Dir, m.Error)
		} else if p, err := run.Progress(); err != nil || int64(p.Done) < p.Planned.Value {
			v.Unfinished = true
			v.doubt("the run in %s has only %d of its %s trials: finish it", run.Dir, p.Done, p.Planned)
		}
	}
}

// A Gate says, while a run on one card goes on, whether its threshold needs more rounds than were planned.
//
// Stopping as soon as a 95% interval cleared the threshold would give chance many tries. So it stops early only on
// a 99.9% interval, at numbers of rounds that lie ever further apart (the rule of Haybittle and Peto), or where more
// rounds cannot help. The verdict is that of Analyze, whenever the run ends.
type Gate struct {
	// Options has the threshold.
	Options Options
	// Rounds is the planned number. Without a time limit, the gate takes at most ten times as many.
	Rounds    int
	TimeLimit bool

	trials         []results.Trial
	done, nextLook int
	closed         bool
}

const (
	earlyAlpha       = 0.001
	mostRoundsFactor = 10
)

// Add takes rows of the round under way.
func (g *Gate) Add(trials ...results.Trial) {
	if g.NeedsMore() {
		g.trials = append(g.trials, trials...)
	}
}

// EndRound says that every row of a round has been added.
func (g *Gate) EndRound() {
	if g.done++; !g.NeedsMore() || g.done < max(g.Rounds, g.nextLook) {
		return
	}
	mostRounds := mostRoundsFactor * max(g.Rounds, leastRoundsAtFloor)
	if g.nextLook = g.done + (g.done+3)/4; !g.TimeLimit {
		g.nextLook = min(g.nextLook, mostRounds)
	}
	if g.closed = !g.TimeLimit && g.done >= mostRounds || !g.undecided(); g.closed {
		g.trials = nil
	}
}

// NeedsMore reports that there is a threshold, and that the rounds so far are not enough for it.
func (g *Gate) NeedsMore() bool { return g.Options.ThresholdPct.Known && !g.closed }

// undecided leaves errors to the analysis at the end, which meets them too.
func (g *Gate) undecided() bool {
	scan := func(_ string, add func(results.Trial) error) error { return errors.Join(lists.Map(g.trials, add)...) }
	d, err := dataset.Load([]results.Run{{TrialsPath: "the run"}}, dataset.Options{}, scan)
	if err != nil {
		return false
	}
	s, err := summarise(nil, d, g.Options, earlyAlpha)
	return err == nil && s.Verdict.Outcome != outcomeFail && s.Verdict.open > 0
}
