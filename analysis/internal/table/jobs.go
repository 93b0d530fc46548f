package table

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// cardsTable has a row for each command on each card of a total. It is empty for any other group.
func cardsTable(total summary.Group, groups []summary.Group) string {
	var rows []row
	for _, card := range groups {
		if summary.Sums(total, card) {
			rows = append(rows, card.Rows...)
		}
	}
	if rows == nil {
		return ""
	}
	rows = slices.Concat(lists.Partition(rows, func(r row) string { return r.Pattern })...)
	numbers := func(name, unit string, field func(row) results.Float) grid.Column {
		return grid.Numbers(name, unit, lists.Map(rows, func(r row) float64 { return field(r).Float64() }))
	}
	var page grid.Page
	page.Table(
		grid.Column{Name: "command, card", Cells: lists.Map(rows,
			func(r row) string { return r.Pattern + ", " + summary.CardName(r.Setup) })},
		numbers("power", "W", func(r row) results.Float { return r.PowerW }),
		numbers("energy", "J", func(r row) results.Float { return r.EnergyJ }),
		numbers("above idle", "J", func(r row) results.Float { return r.EnergyAboveIdleJ }),
		numbers("peak", "W", func(r row) results.Float { return r.PeakPowerW }),
		numbers("temp", "°C", func(r row) results.Float { return r.TempMeanC }),
		perUnitColumn(rows),
		grid.Column{Name: "trials", Cells: lists.Map(rows, func(r row) string { return fmt.Sprint(r.Trials) })})
	return "\n" + page.String()
}

// perUnitColumn chooses the unit, since a program may count anything from epochs to operations.
func perUnitColumn(rows []row) grid.Column {
	joules := lists.Map(rows, func(r row) float64 { return r.JPerUnit.Float64() })
	largestJ := slices.Max(append(lists.Finite(slices.Clone(joules)), 0))
	scaled, prefix := humanize.ComputeSI(min(1, largestJ))
	scale := scaled / min(1, largestJ)
	return grid.Numbers("per unit", prefix+"J", lists.Map(joules, func(j float64) float64 { return scale * j }))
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
