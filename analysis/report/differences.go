package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/figure"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
)

func estimate(r analysis.Row, c colours) figure.Estimate {
	return figure.Estimate{Label: label(r), Colour: c.of(r.Pattern), Text: difference(r),
		Value: r.DiffPct.Float64(), Low: r.CILowPct.Float64(), High: r.CIHighPct.Float64()}
}

func rowsOf(groups []analysis.Group) (rows []analysis.Row) {
	for _, g := range groups {
		rows = append(rows, g.Rows...)
	}
	return rows
}

func baselineOf(rows []analysis.Row) string {
	if len(rows) == 0 || slices.ContainsFunc(rows,
		func(r analysis.Row) bool { return r.Baseline != rows[0].Baseline }) {
		return "the baseline"
	}
	return cmp.Or(summary.LevelWords(rows[0], rows[0].Reference), rows[0].Baseline)
}

// differenceAxis names the baseline only if it is short: an axis label is one line.
func differenceAxis(rows []analysis.Row) string {
	baseline := baselineOf(rows)
	if len(baseline) > 16 {
		baseline = cmp.Or(when(rows[0].Reference != "", "the reference"), "the baseline")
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

// equalWork says what the rows' energies are divided by.
func equalWork(rows []analysis.Row) string {
	return "per repetition of the workload" +
		when(slices.ContainsFunc(rows, func(r analysis.Row) bool { return r.JPerUnit.Known }),
			", or per unit where a phase counts them")
}

// differencePlots draws every difference from the baseline, with its interval.
func differencePlots(groups []analysis.Group, c colours) []plot {
	groups = compared(groups)
	return barPlots("differences", differenceAxis(rowsOf(groups)), groups,
		func(r analysis.Row) figure.Estimate { return estimate(r, c) },
		func(shown []analysis.Row) string {
			return "Difference in energy from " + baselineOf(shown) +
				" " + equalWork(shown) + ", paired within rounds. " +
				intervalNote(shown)
		})
}

// levelPlots draws every difference from the reference level, with its interval.
func levelPlots(groups []analysis.Group, c colours) []plot {
	groups = compared(groups)
	return barPlots("levels", differenceAxis(rowsOf(groups)), groups,
		func(r analysis.Row) figure.Estimate { return estimate(r, c) },
		func(shown []analysis.Row) string {
			return fmt.Sprintf("Difference in energy for equal work by %s, against the same pattern at %s. "+
				"The runs are not paired. %s", groups[0].Factor, baselineOf(shown), intervalNote(shown))
		})
}

// perBitPlots draws the energy of each pattern for a bit moved, where moving bits is the workload's main work.
func perBitPlots(groups []analysis.Group, c colours) []plot {
	groups = having(groups, func(r analysis.Row) bool { return r.PJPerBit.Known && r.GFLOPS.Value <= r.GBps.Value })
	return barPlots("pj-per-bit", "Energy per bit moved (pJ/bit)", groups,
		func(r analysis.Row) figure.Estimate {
			return figure.Estimate{Label: label(r), Colour: c.of(r.Pattern), Value: r.PJPerBit.Value, Low: math.NaN(),
				High: math.NaN(),
				Text: digits(r.PJPerBit, 4) + around(" (", digits(r.PJPerBitAboveIdle, 4), " above idle)")}
		},
		func([]analysis.Row) string { return "Mean energy of the whole card for each bit read or written." })
}

// barPlots draws a bar for each row, in as many figures as that takes.
func barPlots(name, axis string, groups []analysis.Group, bar func(analysis.Row) figure.Estimate,
	caption func([]analysis.Row) string) (plots []plot) {
	if len(groups) == 0 {
		return nil
	}
	heading, titles := contrastGroups(groups)
	bars := make([]figure.Group, len(groups))
	for i, g := range groups {
		bars[i] = figure.Group{Title: titles[i], Rows: lists.Map(g.Rows, bar)}
	}
	rows := rowsOf(groups)
	for _, chart := range figure.NewBars(axis, bars) {
		shown := rows[:chart.Len()]
		rows = rows[chart.Len():]
		plots = append(plots, plot{Figure: figure.Figure{Heading: heading, Chart: chart}, Name: name,
			Caption: caption(shown), rows: shown})
	}
	return plots
}

// forestPlots draws each result across cards beside the results of its cards.
func forestPlots(s *analysis.Summary, c colours) (plots []plot) {
	pooled := slices.DeleteFunc(compared(overview(s)),
		func(g analysis.Group) bool { return g.GPUUUID != analysis.AllCards })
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
				panel, rows := forestPanel(r, members, cards, c)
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
				Caption: "Each card’s difference from " + baselineOf(shown) +
					" (squares) and the mean across cards, " +
					"in which each counts once (diamond). Each panel has its own scale. " + intervalNote(shown),
				rows: shown,
			})
		}
	}
	return plots
}

// forestPanel has a row for every card, which is empty if the card did not run the pattern.
func forestPanel(pooled analysis.Row, members []analysis.Row, cards []string, c colours) (panel figure.Group,
	rows []analysis.Row) {
	for _, card := range cards {
		e := figure.Estimate{Value: math.NaN(), Low: math.NaN(), High: math.NaN()}
		if i := slices.IndexFunc(members,
			func(r analysis.Row) bool { return r.GPUUUID == card && r.Pattern == pooled.Pattern }); i >= 0 {
			e, rows = estimate(members[i], c), append(rows, members[i])
		}
		e.Label = shortID(card)
		panel.Rows = append(panel.Rows, e)
	}
	all := estimate(pooled, c)
	all.Label = "All cards"
	panel.Rows = append(panel.Rows, all)
	return panel, append(rows, pooled)
}
