package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/figure"
	"github.com/flipwatt/flipwatt/results"
)

// finding is the page's first sentence.
func finding(groups []analysis.Group, runs []*run, simulated bool) string {
	opening := "In these results, "
	if simulated {
		opening = "In this simulation, "
	}
	differences := slices.DeleteFunc(rowsOf(compared(groups)), func(r analysis.Row) bool { return r.Pattern == results.ControlPattern })
	switch {
	case len(differences) > 0:
		return opening + largestDifference(differences) + "."
	case len(groups) > 0:
		r := slices.MaxFunc(rowsOf(groups), func(a, b analysis.Row) int { return cmp.Compare(a.EnergyJ.Value, b.EnergyJ.Value) })
		return fmt.Sprintf("%s%s used %s J%s%s (%s; nothing to compare it with).", opening, r.Pattern, digits(r.EnergyJ, 4),
			around(" in ", digits(r.DurationS, 3), " s"), around(" at ", digits(r.PowerW, 4), " W"), join(", ", setting(r), count(r.N, unitOf(r))))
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
func largestDifference(rows []analysis.Row) string {
	significant := slices.DeleteFunc(slices.Clone(rows), func(r analysis.Row) bool { return !r.PHolm.Known || r.PHolm.Value >= 0.05 })
	r := largest(rows)
	switch {
	case len(significant) > 0 && largest(significant) != r:
		return claim(largest(significant)) + ", the largest significant difference of " + fmt.Sprint(len(rows))
	case len(significant) > 0, !r.CILowPct.Known:
		return claim(r) + when(len(rows) > 2, ", the largest of "+count(len(rows), "difference"))
	}
	return fmt.Sprintf("no difference stands out from chance: the largest is %s for %s against %s (%s)",
		difference(r), r.Pattern, r.Baseline, join(", ", "95% interval", count(r.N, unitOf(r)), setting(r)))
}

func largest(rows []analysis.Row) analysis.Row {
	return slices.MaxFunc(rows, func(a, b analysis.Row) int { return cmp.Compare(math.Abs(a.DiffPct.Value), math.Abs(b.DiffPct.Value)) })
}

func claim(r analysis.Row) string {
	amount, direction := figure.Number(math.Abs(r.DiffPct.Value), percentDecimals(r)), "more"
	if r.DiffPct.Value < 0 {
		direction = "less"
	}
	evidence := count(r.N, unitOf(r)) + ", so no interval"
	if r.CILowPct.Known {
		amount += " ± " + figure.Number(halfWidthPct(r), percentDecimals(r))
		evidence = "95% interval, " + count(r.N, unitOf(r))
	}
	return fmt.Sprintf("%s used %s%% %s energy than %s (%s)", r.Pattern, amount, direction, r.Baseline, join("; ", setting(r), evidence))
}

func setting(r analysis.Row) string {
	r.GPUUUID = ""
	shared, _ := contrastGroups([]analysis.Group{{Setup: r.Setup}})
	return shared
}

// unitOf is what Row.N counts.
func unitOf(r analysis.Row) string {
	if r.GPUUUID == analysis.AllCards {
		return "card"
	}
	return "round"
}
