package table

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/diagnose"
	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// temperatureNote says what auto or off came to, which the title does not.
func temperatureNote(g summary.Group) string {
	if g.Factor != "" {
		return ""
	}
	var startC, meanC stats.Sum
	for _, r := range g.Rows {
		startC.Add(r.TempStartC.Float64())
		meanC.Add(r.TempMeanC.Float64())
	}
	switch {
	case meanC.N > 0:
		return fmt.Sprintf("Mean temperature in the trials: %.1f °C", meanC.Mean())
	case startC.N > 0:
		return fmt.Sprintf("Mean temperature at the start of a trial: %.1f °C", startC.Mean())
	}
	return ""
}

// perBitNote keeps differences for each bit from passing for those of patterns whose elements differ in size.
func perBitNote(g summary.Group) string {
	if g.Factor != "" || !summary.ElementSizesDiffer(g.Rows) || slices.ContainsFunc(g.Rows, func(r row) bool { return r.Lead.PerElement }) {
		return ""
	}
	return "Elements differ in size, so rank them by pJ/element, or compare that with --baseline " +
		lists.Filter(g.Rows, summary.IsTyped)[0].Pattern
}

func throttleNote(g summary.Group) string {
	var parts []string
	var throttled, trials int
	for _, r := range g.Rows {
		throttled, trials = throttled+r.Throttled, trials+r.Trials
		if r.Throttled > 0 {
			parts = append(parts,
				fmt.Sprintf("%s in %d of %s", summary.Name(r), r.Throttled, lists.Count(r.Trials, "trial")))
		}
	}
	switch throttled {
	case 0:
		return ""
	case trials:
		return fmt.Sprintf("Throttled: all %s", lists.Count(trials, "trial"))
	}
	return fmt.Sprintf("Throttled: %s; %d of %d in all", lists.Abridge(parts), throttled, trials)
}

func controlNote(c *summary.Control) string {
	if c == nil {
		return ""
	}
	verdict := "passed"
	switch {
	case c.Failed:
		verdict = "FAILED"
	case !c.CILowPct.Known:
		verdict = "needs a second round"
	case c.CILowPct.Value*c.CIHighPct.Value > 0 && math.Abs(c.DiffPct.Value) >= summary.ControlMattersPct:
		verdict = "is borderline"
	}
	difference := grid.Interval(c.DiffPct.Value, c.CIHighPct.Float64()-c.DiffPct.Value)
	return fmt.Sprintf("A/A control %s: %s against itself %s", verdict, c.Of, difference)
}

// detectableNote says what the differences that were not found could still be.
func detectableNote(g summary.Group) string {
	var sizes []float64
	for _, r := range g.Rows {
		if r.DetectablePct.Known && r.PHolm.Value >= stats.Alpha && r.Pattern != results.ControlPattern && !r.Lead.PerElement {
			sizes = append(sizes, r.DetectablePct.Value)
		}
	}
	if sizes == nil {
		return ""
	}
	ends := slices.Compact([]string{grid.Percent(slices.Min(sizes)), grid.Percent(slices.Max(sizes))})
	return "Smallest detectable difference (80% power): " + strings.Join(ends, " to ")
}

// measuredNote gives the variation between a group's runs, in the form that --between-runs takes.
func measuredNote(g summary.Group) string {
	r := slices.MaxFunc(g.Rows, byBetweenRunSD)
	switch {
	case r.BetweenRunSource != summary.Measured:
		return ""
	case g.Factor != "":
		return "Intervals include the variation between runs, measured from them: SD up to " +
			grid.Percent(r.BetweenRunSDPct.Value)
	}
	return fmt.Sprintf("Intervals include the variation between runs, measured from these %d: SD up to %s. "+
		"For single runs on this card, pass --between-runs %s", r.Runs, grid.Percent(r.BetweenRunSDPct.Value), r.BetweenRuns)
}

// assumedNote is said once, for all the groups that have too few runs to measure the variation between them.
func assumedNote(groups []summary.Group) string {
	rows := lists.Filter(summary.RowsOf(groups), func(r row) bool {
		return r.BetweenRunSDPct.Known && r.CILowPct.Known && r.BetweenRunSource != summary.Measured
	})
	if len(rows) == 0 {
		return ""
	}
	r := slices.MaxFunc(rows, byBetweenRunSD)
	size := grid.Percent(r.BetweenRunSDPct.Value)
	if r.BetweenRunSource == summary.Given {
		return "Intervals include the variation between runs that --between-runs gave: SD up to " + size
	}
	remedy := "--repeat 3 measures it"
	if r.Runs > 1 && r.EffectiveRuns.Value < 0.7*float64(r.Runs) {
		remedy = fmt.Sprintf("these %d runs are so close in time that they count as %.1f", r.Runs, r.EffectiveRuns.Value)
	} else if summary.IsCommand(r.Setup) {
		remedy = "3 spaced runs measure it"
	}
	return "Intervals include an assumed variation between runs (SD up to " + size + "); " + remedy
}

func byBetweenRunSD(a, b row) int {
	return cmp.Compare(a.BetweenRunSDPct.Value, b.BetweenRunSDPct.Value)
}

// edgeNote gives the worst of the errors that come from where a phase's marks fall.
func edgeNote(g summary.Group) string {
	sharesPct := lists.Finite(lists.Map(g.Rows,
		func(r row) float64 { return 100 * r.EdgeErrorJ.Float64() / r.EnergyJ.Float64() }))
	if len(sharesPct) == 0 {
		return ""
	}
	return fmt.Sprintf("The phase's edges can move its energy by at most %s, which the intervals leave out",
		grid.Percent(max(0.01, slices.Max(sharesPct))))
}

// caveats are what a reader who sees only the group's table has to know.
func caveats(g summary.Group) []string {
	has := func(is func(row) bool, text string) string {
		if slices.ContainsFunc(g.Rows, is) {
			return text
		}
		return ""
	}
	all := sentences(
		has(func(r row) bool { return r.PowerWHigh.Known }, "± gives 95% intervals, which include the variation between "+
			"runs but not the error of the card's sensor"),
		has(func(r row) bool { return r.Lead.PerElement }, "Energy per element is for each element of the original data"),
		has(func(r row) bool { return summary.UnitName(r.Setup) == "token" }, "A token's energy is that of the weight matrices, "+
			"without attention, the cache, embeddings and idle experts"),
		has(func(r row) bool { return r.Lead.OtherCards }, "The levels ran on different cards"),
		summary.AboveLimit(g.Rows), throttleNote(g), edgeNote(g))
	if g.Control != nil && g.Control.Failed {
		all = append(all, controlNote(g.Control))
	}
	flags := slices.Concat(lists.Map(g.Rows, func(r row) []string { return strings.Split(r.Flags, "|") })...)
	for _, flag := range lists.Distinct(flags) {
		if flag != "" && flag != results.FlagThrottled {
			all = append(all, fmt.Sprintf("Some trials are flagged %s: %s", flag, diagnose.FlagMeaning(flag)))
		}
	}
	return all
}
