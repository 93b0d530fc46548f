package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/figure"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// A style is what the figures of one report share.
type style struct {
	colours
	width figure.Width
}

// bar is a row's value with its interval.
func (st style) bar(r analysis.Row, value, high results.Float, text string) figure.Bar {
	return figure.Bar{Value: value.Float64(), Low: 2*value.Value - high.Float64(), High: high.Float64(),
		Text: text, Colour: st.of(r.Pattern)}
}

func (st style) difference(r analysis.Row) figure.Bar {
	return st.bar(r, r.Lead.Pct, r.Lead.HighPct, difference(r))
}

func baselineOf(rows []analysis.Row) string {
	if len(rows) == 0 || slices.ContainsFunc(rows,
		func(r analysis.Row) bool { return r.Baseline != rows[0].Baseline }) {
		return "the baseline"
	}
	return summary.Against(rows[0])
}

// differenceAxis names the baseline only if it is short: an axis label is one line.
func differenceAxis(rows []analysis.Row) string {
	baseline := baselineOf(rows)
	if len(baseline) > 16 {
		baseline = cmp.Or(when(rows[0].Reference != "", "the reference"), "the baseline")
	}
	every := func(is func(analysis.Row) bool) bool { return len(lists.Filter(rows, is)) == len(rows) }
	per := cmp.Or(when(every(func(r analysis.Row) bool { return r.Lead.PerElement }), " per element"),
		when(every(func(r analysis.Row) bool { return summary.UnitName(r.Setup) == "token" }), " per token"),
		when(every(func(r analysis.Row) bool { return r.PJPerBit.Known }) && summary.ElementSizesDiffer(rows), " per bit"))
	return "Energy" + per + " against " + baseline + " (%)"
}

// intervalNote says what the whiskers of these rows are.
func intervalNote(rows []analysis.Row) string {
	var units set
	for _, r := range lists.Filter(rows, func(r analysis.Row) bool { return r.CILowPct.Known || r.PowerWLow.Known }) {
		units.add(cmp.Or(when(r.GPUUUID == analysis.AllCards, "across cards"), "for the mean of many runs on the card"))
	}
	if len(units) == 0 {
		return "One round, or one card of a model, gives no interval."
	}
	return "Whiskers are 95% intervals " + join(" or ", units...) + "; a narrow one can hide behind its mark."
}

// equalWork says what the rows' energies are divided by.
func equalWork(rows []analysis.Row) string {
	return "per " + list(lists.Distinct(lists.Map(rows, func(r analysis.Row) string {
		return cmp.Or(when(r.Lead.PerElement, "original element"), when(r.JPerUnit.Known, summary.UnitName(r.Setup)),
			"repetition of the workload")
	})))
}

// energyPlots draws every difference from the baseline, with its interval. The energy for each element comes first.
func (st style) energyPlots(groups []analysis.Group) []plot {
	draw := func(name string, perElement bool) []plot {
		some := having(compared(groups), func(r analysis.Row) bool { return r.Lead.PerElement == perElement })
		return st.barPlots(name, differenceAxis(summary.RowsOf(some)), some, st.difference, func(shown []analysis.Row) string {
			return fmt.Sprintf("Difference in energy from %s %s, paired within rounds.", baselineOf(shown), equalWork(shown))
		})
	}
	return slices.Concat(draw("differences-per-element", true), st.perElementPlots(groups), draw("differences", false),
		st.perTokenPlots(groups))
}

// levelPlots draws every difference from the reference level, with its interval.
func (st style) levelPlots(groups []analysis.Group) []plot {
	groups = compared(groups)
	return st.barPlots("levels", differenceAxis(summary.RowsOf(groups)), groups, st.difference, func(shown []analysis.Row) string {
		return fmt.Sprintf("Difference in energy for equal work by %s, against the same pattern at %s.",
			groups[0].Factor, baselineOf(shown))
	})
}

// perElementPlots draws the energy for each element, where the patterns hold theirs in different sizes.
func (st style) perElementPlots(groups []analysis.Group) []plot {
	groups = lists.Filter(groups, func(g analysis.Group) bool { return summary.ElementSizesDiffer(g.Rows) })
	return st.meanPlots("pj-per-element", "Energy per element (pJ)", "element of the original data", having(groups, summary.IsTyped),
		func(r analysis.Row) (_, _ results.Float) { return r.PJPerElement, r.PJPerElementHigh })
}

// perTokenPlots draws the energy of a model's weights for each token.
func (st style) perTokenPlots(groups []analysis.Group) []plot {
	groups = having(groups, func(r analysis.Row) bool { return r.JPerUnit.Known && summary.UnitName(r.Setup) == "token" })
	milli := func(joules results.Float) results.Float { return results.Some(1000 * joules.Float64()) }
	return st.meanPlots("mj-per-token", "Energy per token (mJ)", "token, in the weight matrices alone", groups,
		func(r analysis.Row) (_, _ results.Float) { return milli(r.JPerUnit), milli(r.JPerUnitHigh) })
}

// perBitPlots draws the energy of each pattern for a bit moved, where moving bits is the workload's main work.
func (st style) perBitPlots(groups []analysis.Group) []plot {
	groups = having(groups, func(r analysis.Row) bool { return r.PJPerBit.Known && r.GFLOPS.Value <= r.GBps.Value })
	return st.meanPlots("pj-per-bit", "Energy per bit moved (pJ)", "bit read or written", groups,
		func(r analysis.Row) (_, _ results.Float) { return r.PJPerBit, r.PJPerBitHigh })
}

func (st style) meanPlots(name, axis, each string, groups []analysis.Group, of func(analysis.Row) (value, high results.Float)) []plot {
	bar := func(r analysis.Row) figure.Bar {
		value, high := of(r)
		return st.bar(r, value, high, mean(value, high))
	}
	return st.barPlots(name, axis, groups, bar, func([]analysis.Row) string { return "Mean energy of the whole card for each " + each + "." })
}

// barPlots draws a bar for each row, in as many figures as that takes.
func (st style) barPlots(name, axis string, groups []analysis.Group, bar func(analysis.Row) figure.Bar,
	caption func([]analysis.Row) string) (plots []plot) {
	if len(groups) == 0 {
		return nil
	}
	heading, titles := contrastGroups(groups)
	naming := label
	if st.width < figure.PageWidth {
		naming = summary.Name // There is no room to spell the patterns out.
	}
	var bars []figure.Row
	for i, g := range groups {
		for _, r := range g.Rows {
			bars = append(bars, figure.Row{Axis: axis, Title: titles[i], Label: naming(r), Bars: []figure.Bar{bar(r)}})
		}
	}
	rows := summary.RowsOf(groups)
	for _, chart := range figure.NewBars(bars, st.width).Split() {
		shown := rows[:chart.Len()]
		rows = rows[chart.Len():]
		plots = append(plots, plot{Heading: heading, Figure: figure.Figure{Chart: chart}, Name: name,
			Caption: caption(shown) + " " + intervalNote(shown), rows: shown})
	}
	return plots
}
