package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/figure"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// finding is the page's first sentence.
func finding(groups []analysis.Group, runs []*run, simulated bool) string {
	opening := "In these results, "
	if simulated {
		opening = "In this simulation, "
	}
	groups = slices.DeleteFunc(slices.Clone(groups), func(g analysis.Group) bool { return summary.IsSummed(g, groups) })
	differences := slices.DeleteFunc(rowsOf(compared(groups)),
		func(r analysis.Row) bool { return r.Pattern == results.ControlPattern })
	switch {
	case len(differences) > 0:
		text, r := largestDifference(differences)
		return opening + text + "." + throttling(groups, r)
	case len(groups) > 0:
		r := slices.MaxFunc(rowsOf(groups),
			func(a, b analysis.Row) int { return cmp.Compare(a.EnergyJ.Value, b.EnergyJ.Value) })
		return fmt.Sprintf("%s%s used %s J%s%s (%s; nothing to compare it with).%s", opening, r.Pattern,
			digits(r.EnergyJ, 4), around(" in ", digits(r.DurationS, 3), " s"),
			around(" at ", digits(r.PowerW, 4), " W"),
			join(", ", setting(r), extent(r)), throttling(groups, r))
	}
	figures := 0
	for _, r := range runs {
		figures += len(r.metrics)
	}
	if figures > 0 {
		return opening + "there is no energy to compare: the page shows " + count(figures, "performance figure") + "."
	}
	return opening + "there is no usable trial."
}

// largestDifference prefers a difference that chance does not explain to a larger one that it might.
func largestDifference(rows []analysis.Row) (text string, about analysis.Row) {
	significant := slices.DeleteFunc(slices.Clone(rows),
		func(r analysis.Row) bool { return !r.PHolm.Known || r.PHolm.Value >= 0.05 })
	r := largest(rows)
	switch {
	case len(significant) > 0 && largest(significant) != r:
		r = largest(significant)
		return claim(r) + ", the largest significant difference of " + fmt.Sprint(len(rows)), r
	case len(significant) > 0, !r.CILowPct.Known:
		return claim(r) + when(len(rows) > 2, ", the largest of "+count(len(rows), "difference")), r
	}
	return fmt.Sprintf("no difference stands out from chance: the largest is %s for %s against %s (%s)",
		difference(r), subject(r), r.Baseline+summary.LevelWords(r, r.Reference),
		join(", ", "95% interval", extent(r), setting(r))), r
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
		count(trials, "trial")))
}

func largest(rows []analysis.Row) analysis.Row {
	return slices.MaxFunc(rows, func(a, b analysis.Row) int {
		return cmp.Compare(math.Abs(a.DiffPct.Value), math.Abs(b.DiffPct.Value))
	})
}

func claim(r analysis.Row) string {
	amount, direction := figure.Number(math.Abs(r.DiffPct.Value), percentDecimals(r)), "more"
	if r.DiffPct.Value < 0 {
		direction = "less"
	}
	evidence := extent(r) + ", so no interval"
	if r.CILowPct.Known {
		amount += " ± " + figure.Number(halfWidthPct(r), percentDecimals(r))
		evidence = "95% interval, " + extent(r)
	}
	return fmt.Sprintf("%s used %s%% %s energy than %s (%s)",
		subject(r), amount, direction, against(r), join("; ", setting(r), evidence))
}

func subject(r analysis.Row) string {
	return r.Pattern + around(" at ", summary.LevelWords(r, r.Level), "")
}

func against(r analysis.Row) string {
	return r.Baseline + around("at ", summary.LevelWords(r, r.Reference), "")
}

func setting(r analysis.Row) string {
	r.GPUUUID = ""
	if r.Level != "" {
		r.Setup = summary.Without(r.Setup, "", nil) // The level says what differs.
	}
	shared, _ := contrastGroups([]analysis.Group{{Setup: r.Setup}})
	return shared
}

// extent says what a row rests on.
func extent(r analysis.Row) string {
	if r.GPUUUID == analysis.AllCards {
		return count(r.N, "card")
	}
	return count(r.N, "round") + when(r.Runs > 1, " in "+count(r.Runs, "run"))
}
