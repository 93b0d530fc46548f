package table

import (
	"fmt"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
)

// slopeSheets has one for each sweep over temperature, whose settings all carry the same slopes.
func slopeSheets(groups []summary.Group) []Sheet {
	rows := lists.Map(lists.Filter(summary.RowsOf(groups), func(r row) bool { return r.WPerC.Known }),
		func(r row) row { r.TempSetting = ""; return r })
	return lists.Map(lists.Partition(rows, func(r row) summary.Setup { return r.Setup }), func(sweep []row) Sheet {
		patterns := lists.Map(lists.Partition(sweep, summary.Name), func(same []row) row { return same[0] })
		values, halfWidths := cell(func(r row) (_, _ float) { return r.WPerC, r.WPerCHigh }).in(patterns, 1)
		slopes := grid.Intervals("slope", "", 2, values, halfWidths)
		slopes.Unit = "W/°C"
		return Sheet{Title: "Power against temperature: " + sweep[0].String(),
			Tables: [][]grid.Column{{{Name: "pattern", Cells: lists.Map(patterns, summary.Name)}, slopes}}}
	})
}

// OfFit is the sheet of a model of power.
func OfFit(f summary.Fit) Sheet {
	type heldOut = summary.HeldOut
	terms := slices.DeleteFunc(slices.Clone(f.Terms), func(t summary.Term) bool { return t.Watts == 0 })
	terms = slices.Insert(terms, 0, summary.Term{Feature: "constant", Watts: f.ConstantW})
	note := fmt.Sprintf("Held-out error (leave one pattern out): mean %.2f%%, worst %.2f%%", f.MeanErrorPct, f.WorstErrorPct)
	return Sheet{
		Title: fmt.Sprintf("Fit of power to bit statistics: %s, %s", f.Setup, lists.Count(len(f.HeldOut), "pattern")),
		Tables: [][]grid.Column{{
			{Name: "term", Cells: lists.Map(terms, func(t summary.Term) string { return t.Feature })},
			grid.Numbers("cost", "W", lists.Map(terms, func(t summary.Term) float64 { return t.Watts })),
		}, {
			{Name: "pattern", Cells: lists.Map(f.HeldOut, func(h heldOut) string { return h.Pattern })},
			grid.Numbers("measured", "W", lists.Map(f.HeldOut, func(h heldOut) float64 { return h.PowerW })),
			grid.Numbers("held out", "W", lists.Map(f.HeldOut, func(h heldOut) float64 { return h.PredictedW })),
			{Name: "error", Cells: lists.Map(f.HeldOut, func(h heldOut) string { return fmt.Sprintf("%+.2f%%", h.ErrorPct) })},
		}},
		Notes: []string{note}, Caveats: []string{note},
	}
}
