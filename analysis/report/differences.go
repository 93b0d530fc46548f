package report

import (
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/figure"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
)

func estimate(label string, r analysis.Row) figure.Estimate {
	return figure.Estimate{Label: label, Value: r.DiffPct.Float64(), Low: r.CILowPct.Float64(), High: r.CIHighPct.Float64(), Text: difference(r)}
}

func rowsOf(groups []analysis.Group) (rows []analysis.Row) {
	for _, g := range groups {
		rows = append(rows, g.Rows...)
	}
	return rows
}

func baselineOf(rows []analysis.Row) string {
	if slices.ContainsFunc(rows, func(r analysis.Row) bool { return r.Baseline != rows[0].Baseline }) {
		return "the baseline"
	}
	return rows[0].Baseline
}

// differenceAxis names the baseline only if it is short: an axis label is one line.
func differenceAxis(rows []analysis.Row) string {
	baseline := baselineOf(rows)
	if len(baseline) > 16 {
		baseline = "the baseline"
	}
	return "Energy against " + baseline + " (%)"
}

// intervalNote says what the whiskers of these rows are.
func intervalNote(rows []analysis.Row) string {
	var units set
	for _, r := range rows {
		switch {
		case !r.CILowPct.Known:
		case r.GPUUUID == analysis.AllCards:
			units.add("across cards")
		default:
			units.add("for the mean of many runs on the card")
		}
	}
	if len(units) == 0 {
		return "One round gives no interval."
	}
	return "Whiskers are 95% intervals " + join(" or ", units...) + "; a narrow one can hide behind its mark."
}

// differencePlots draws every difference from the baseline, with its interval.
func differencePlots(groups []analysis.Group) (plots []plot) {
	if groups = compared(groups); len(groups) == 0 {
		return nil
	}
	heading, titles := contrastGroups(groups)
	bars := make([]figure.Group, len(groups))
	for i, g := range groups {
		bars[i].Title = titles[i]
		for _, r := range g.Rows {
			bars[i].Rows = append(bars[i].Rows, estimate(r.Pattern, r))
		}
	}
	rows := rowsOf(groups)
	for _, chart := range figure.NewBars(differenceAxis(rows), bars) {
		shown := rows[:chart.Len()]
		rows = rows[chart.Len():]
		plots = append(plots, plot{
			Figure:  figure.Figure{Heading: heading, Chart: chart},
			Name:    "differences",
			Caption: "Difference in energy from " + baselineOf(shown) + " per repetition of the workload, paired within rounds. " + intervalNote(shown),
			rows:    shown,
		})
	}
	return plots
}

// forestPlots draws each result across cards beside the results of its cards.
func forestPlots(s *analysis.Summary) (plots []plot) {
	pooled := slices.DeleteFunc(compared(overview(s)), func(g analysis.Group) bool { return g.GPUUUID != analysis.AllCards })
	for _, groups := range lists.Partition(pooled, func(g analysis.Group) string { return g.GPUName }) {
		heading, titles := contrastGroups(groups)
		var cards set
		for _, g := range summary.PooledCards(s.Groups, s.AcrossCards) {
			if g.GPUName == groups[0].GPUName {
				cards.add(g.GPUUUID)
			}
		}
		var panels []figure.Group
		var behind [][]analysis.Row
		for i, all := range groups {
			members := rowsOf(slices.DeleteFunc(slices.Clone(s.Groups),
				func(g analysis.Group) bool { return !summary.Pools(all, g) }))
			for _, r := range all.Rows {
				panel, rows := forestPanel(r, members, cards)
				panel.Title = join(", ", r.Pattern, titles[i]) + ": " + difference(r)
				panels, behind = append(panels, panel), append(behind, rows)
			}
		}
		for _, chart := range figure.NewForests(differenceAxis(rowsOf(groups)), panels) {
			shown := slices.Concat(behind[:chart.Len()]...)
			behind = behind[chart.Len():]
			plots = append(plots, plot{
				Figure: figure.Figure{Heading: heading, Chart: chart},
				Name:   "cards",
				Caption: "Each card’s difference from " + baselineOf(shown) + " (squares) and the mean across cards, in which each " +
					"counts once (diamond). Each panel has its own scale. " + intervalNote(shown),
				rows: shown,
			})
		}
	}
	return plots
}

// forestPanel has a row for every card, which is empty if the card did not run the pattern.
func forestPanel(pooled analysis.Row, members []analysis.Row, cards []string) (panel figure.Group, rows []analysis.Row) {
	for _, card := range cards {
		e := figure.Estimate{Label: shortID(card), Value: math.NaN(), Low: math.NaN(), High: math.NaN()}
		if i := slices.IndexFunc(members, func(r analysis.Row) bool { return r.GPUUUID == card && r.Pattern == pooled.Pattern }); i >= 0 {
			e, rows = estimate(e.Label, members[i]), append(rows, members[i])
		}
		panel.Rows = append(panel.Rows, e)
	}
	panel.Rows = append(panel.Rows, estimate("All cards", pooled))
	return panel, append(rows, pooled)
}
