package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/atlas"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/analysis/internal/table"
	"github.com/flipwatt/flipwatt/results"
)

// A finding is the answer of one experiment.
type finding struct {
	Name, Text string
	Details    []string
}

// findings has the health of a fleet, the levels that were compared, and a line for each campaign.
func findings(s *analysis.Summary, studies []study) (all []finding) {
	if table.HealthIsNews(s.Cards) {
		health := table.OfHealth(s.Cards, false, false)
		all = append(all, finding{"Cards", health.Title + ".", health.Notes})
	}
	if len(compared(s.Levels)) > 0 {
		all = append(all, finding{Name: "By " + s.Factor, Text: groupFinding(s.Levels)})
	}
	known := lists.Filter(s.AtlasLevels, func(c analysis.Cost) bool { return c.DiffPct.Known })
	if len(known) > 0 {
		c := slices.MaxFunc(known,
			func(a, b analysis.Cost) int { return cmp.Compare(math.Abs(a.DiffPct.Value), math.Abs(b.DiffPct.Value)) })
		all = append(all, finding{Name: "By " + s.Factor, Text: fmt.Sprintf("the costs differ most in %s on %s: %s%% at %s against %s.",
			c.Part, c.Pattern, plusMinus(c.DiffPct, c.CIHighPct, 1), c.Level, c.Reference)})
	}
	for _, st := range studies {
		all = append(all, finding{Name: st.name, Text: st.finding(s)})
	}
	return all
}

// finding takes the summary's own numbers, in which the study's trials are pooled with any that are like them.
func (st study) finding(s *analysis.Summary) string {
	groups, costs := s.Groups, s.Atlas
	if len(st.cards) > 1 {
		groups, costs = overview(s), atlas.Overview(s.Atlas, s.AtlasAcrossCards)
	}
	groups = having(groups, st.ran)
	costs = lists.Filter(costs, func(c analysis.Cost) bool {
		return slices.ContainsFunc(groups, func(g analysis.Group) bool { return atlas.Covers([]analysis.Cost{c}, g.Setup) })
	})
	figures := 0
	for _, r := range st.runs {
		figures += len(r.metrics)
	}
	return cmp.Or(atlasFinding(costs), groupFinding(groups),
		when(figures > 0, "there is no energy to compare, only "+lists.Count(figures, "performance figure")+"."),
		"there is no usable trial.")
}

// groupFinding gives the largest difference, or else the largest mean. It is empty without groups.
func groupFinding(groups []analysis.Group) string {
	groups = summary.TotalsFirst(groups, false)
	rows := slices.DeleteFunc(summary.RowsOf(summary.EqualWork(compared(groups))),
		func(r analysis.Row) bool { return r.Pattern == results.ControlPattern })
	perElement := lists.Filter(rows, func(r analysis.Row) bool { return r.Lead.PerElement })
	sized := slices.IndexFunc(groups, func(g analysis.Group) bool { return g.Factor == "" && summary.ElementSizesDiffer(g.Rows) })
	switch {
	case len(perElement) == 0 && sized >= 0:
		typed := lists.Filter(groups[sized].Rows, summary.IsTyped)
		slices.SortFunc(typed, func(a, b analysis.Row) int { return cmp.Compare(a.PJPerElement.Value, b.PJPerElement.Value) })
		least, most := typed[0], typed[len(typed)-1]
		return fmt.Sprintf("an element took from %s pJ as %s to %s pJ as %s (%s).%s",
			mean(least.PJPerElement, least.PJPerElementHigh), least.Pattern,
			mean(most.PJPerElement, most.PJPerElementHigh), most.Pattern, evidence(least), throttling(groups, least))
	case len(perElement) > 0:
		rows = perElement
	case len(groups) == 0:
		return ""
	case len(rows) == 0:
		r := slices.MaxFunc(summary.RowsOf(summary.EqualWork(groups)),
			func(a, b analysis.Row) int { return cmp.Compare(a.EnergyJ.Value, b.EnergyJ.Value) })
		return fmt.Sprintf("%s used %s J%s%s%s (%s; nothing to compare it with).%s", r.Pattern, digits(r.EnergyJ, 4),
			around(" in ", digits(r.DurationS, 3), " s"), around(" at ", digits(r.PowerW, 4), " W"),
			around(", or ", digits(r.JPerUnit, 4), " J per "+summary.UnitName(r.Setup)),
			join(", ", setting(r), extent(r)), throttling(groups, r))
	}
	text, r := largestDifference(rows)
	return text + "." + throttling(groups, r)
}

// largestDifference prefers a difference that chance does not explain to a larger one that it might.
func largestDifference(rows []analysis.Row) (text string, about analysis.Row) {
	significant := slices.DeleteFunc(slices.Clone(rows),
		func(r analysis.Row) bool {
			if r.Lead.PerElement {
				return r.Lead.LowPct.Value*r.Lead.HighPct.Value <= 0
			}
			return !r.PHolm.Known || r.PHolm.Value >= 0.05
		})
	r := largest(rows)
	switch {
	case len(significant) > 0 && largest(significant) != r:
		r = largest(significant)
		return claim(r) + ", the largest significant difference of " + fmt.Sprint(len(rows)), r
	case len(significant) > 0, !r.CILowPct.Known:
		return claim(r) + when(len(rows) > 2, ", the largest of "+lists.Count(len(rows), "difference")), r
	}
	return fmt.Sprintf("no difference stands out from chance: the largest is %s for %s against %s (%s)",
		difference(r), subject(r), summary.Against(r), evidence(r)), r
}

// throttling says how many of the trials behind a row, and behind what it is compared with, were throttled.
func throttling(groups []analysis.Group, about analysis.Row) string {
	var throttled, trials int
	at := slices.IndexFunc(groups, func(g analysis.Group) bool { return slices.Contains(g.Rows, about) })
	for _, r := range groups[at].Rows {
		if r.Pattern == r.Baseline || r.Pattern == about.Pattern && (r.Level == about.Level || r.Level == r.Reference) {
			throttled, trials = throttled+r.Throttled, trials+r.Trials
		}
	}
	return when(throttled > 0, fmt.Sprintf(" The card was throttled in %d of the %s behind this.", throttled,
		lists.Count(trials, "trial")))
}

func largest(rows []analysis.Row) analysis.Row {
	return slices.MaxFunc(rows, func(a, b analysis.Row) int {
		return cmp.Compare(math.Abs(a.Lead.Pct.Value), math.Abs(b.Lead.Pct.Value))
	})
}

func claim(r analysis.Row) string {
	return fmt.Sprintf("%s used %s %s energy%s than %s (%s)", subject(r), strings.TrimLeft(difference(r), "+−"),
		cmp.Or(when(r.Lead.Pct.Value < 0, "less"), "more"),
		when(r.Lead.PerElement || r.JPerUnit.Known, " "+equalWork([]analysis.Row{r})), against(r), evidence(r))
}

func evidence(r analysis.Row) string {
	rests := extent(r) + ", so no interval"
	if r.CILowPct.Known || r.Reference == "" && r.PowerWLow.Known {
		rests = "95% interval, " + extent(r)
	} else if r.Lead.OtherCards {
		rests = "different cards, so no interval"
	}
	return join("; ", setting(r), rests)
}

func subject(r analysis.Row) string {
	return r.Pattern + around(" at ", summary.LevelWords(r, r.Level), "")
}

func against(r analysis.Row) string {
	return r.Baseline + around("at ", summary.LevelWords(r, r.Reference), "")
}

func setting(r analysis.Row) string {
	r.GPUUUID = ""
	if r.Setup = summary.Without(r.Setup, "", nil); r.Level == "" { // Otherwise the level says what differs.
		r.Setup.Conditions.Label = r.Label
	}
	shared, _ := contrastGroups([]analysis.Group{{Setup: r.Setup}})
	return shared
}

// extent says what a row rests on.
func extent(r analysis.Row) string {
	if r.GPUUUID == analysis.AllCards {
		return lists.Count(r.N, "card")
	}
	return lists.Count(r.N, "round") + when(r.Runs > 1, " in "+lists.Count(r.Runs, "run"))
}
