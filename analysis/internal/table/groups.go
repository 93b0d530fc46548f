package table

import (
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

type (
	row   = summary.Row
	float = results.Float
)

// visibleTimePct is the least difference in time that earns a column.
const visibleTimePct = 0.5

// OfGroups has a sheet for each group and each sweep over temperature. With all, the cards of a total keep their own.
func OfGroups(groups []summary.Group, all bool) []Sheet {
	sheets := lists.Map(summary.TotalsFirst(groups, all), func(g summary.Group) Sheet {
		s := OfGroup(g)
		s.Tables = append(s.Tables, partsOfTotal(g, groups)...)
		return s
	})
	if note := assumedNote(groups); note != "" && len(sheets) == 1 {
		sheets[0].Notes = append(sheets[0].Notes, note)
	} else if note != "" {
		sheets = append(sheets, Sheet{Notes: []string{note}})
	}
	return append(sheets, slopeSheets(groups)...)
}

// OfGroup is the sheet of one group.
func OfGroup(g summary.Group) Sheet {
	names := grid.Column{Name: "pattern", Cells: lists.Map(g.Rows, summary.Name)}
	if summary.IsCommand(g.Setup) {
		names.Name = "command"
	}
	if g.Factor != "" {
		names.Name += ", level"
	}
	return Sheet{
		Title:  g.Title(),
		Tables: [][]grid.Column{slices.Concat([]grid.Column{names}, meanColumns(g.Rows), differenceColumns(g))},
		Notes: sentences(perBitNote(g), temperatureNote(g), edgeNote(g), throttleNote(g), controlNote(g.Control), detectableNote(g),
			measuredNote(g)),
		Caveats: caveats(g),
	}
}

// A cell is a figure of a row, and the high end of its interval if it has one.
type cell func(r row) (value, high results.Float)

func plain(value results.Float) (_, high results.Float) { return value, results.Float{} }

func (of cell) in(rows []row, scale float64) (values, halfWidths []float64) {
	for _, r := range rows {
		value, high := of(r)
		values, halfWidths = append(values, scale*value.Float64()), append(halfWidths, scale*(high.Float64()-value.Value))
	}
	return values, halfWidths
}

func numbers(name, unit string, rows []row, of cell) grid.Column {
	values, halfWidths := of.in(rows, 1)
	return grid.Numbers(name, unit, values, halfWidths...)
}

func optional(c grid.Column) grid.Column { c.Optional = true; return c }
func minor(c grid.Column) grid.Column    { c.Minor = true; return c }

func meanColumns(rows []row) []grid.Column {
	add := func(name, unit string, of cell) grid.Column { return numbers(name, unit, rows, of) }
	columns := []grid.Column{add("power", "W", func(r row) (_, _ float) { return r.PowerW, r.PowerWHigh })}
	// Work that both moves data and computes is shown by whichever it does more of: bytes or operations.
	switch first := rows[0]; {
	case first.JPerUnit.Known && !summary.IsCommand(first.Setup):
		unit := summary.UnitName(first.Setup)
		columns = append(columns, minor(add("speed", unit+"s/s",
			func(r row) (_, _ float) { return plain(results.Some(r.PowerW.Float64() / r.JPerUnit.Float64())) })),
			perUnitColumn(rows))
	case first.GFLOPS.Value > first.GBps.Value:
		columns = append(columns,
			minor(add("speed", "GFLOPS", func(r row) (_, _ float) { return plain(r.GFLOPS) })),
			add("total", "pJ/FLOP", func(r row) (_, _ float) { return r.PJPerFLOP, r.PJPerFLOPHigh }))
	case first.GBps.Known || first.PJPerBit.Known:
		perBit := add("total", "pJ/bit", func(r row) (_, _ float) { return r.PJPerBit, r.PJPerBitHigh })
		perBit.Minor = summary.ElementSizesDiffer(rows)
		columns = append(columns, minor(add("speed", "GB/s", func(r row) (_, _ float) { return plain(r.GBps) })), perBit,
			optional(add("above idle", "pJ/bit", func(r row) (_, _ float) { return plain(r.PJPerBitAboveIdle) })))
		if perBit.Minor {
			columns = append(columns, add("total", "pJ/element", func(r row) (value, high float) {
				if summary.IsTyped(r) {
					return r.PJPerElement, r.PJPerElementHigh
				}
				return value, high
			}))
		}
	case first.UJPerLaunch.Known:
		columns = append(columns, add("launch", "µJ", func(r row) (_, _ float) { return plain(r.UJPerLaunch) }))
	default:
		peak := minor(add("peak", "W", func(r row) (_, _ float) { return plain(r.PeakPowerW) }))
		peak.Optional = first.JPerUnit.Known
		columns = append(columns, add("energy", "J", func(r row) (_, _ float) { return plain(r.EnergyJ) }),
			minor(add("above idle", "J", func(r row) (_, _ float) { return plain(r.EnergyAboveIdleJ) })),
			minor(add("time", "s", func(r row) (_, _ float) { return plain(r.DurationS) })), peak, perUnitColumn(rows))
	}
	return columns
}

// perUnitColumn chooses the unit, since a program may count anything from epochs to operations.
func perUnitColumn(rows []row) grid.Column {
	perUnit := cell(func(r row) (_, _ float) { return r.JPerUnit, r.JPerUnitHigh })
	joules, _ := perUnit.in(rows, 1)
	largestJ := min(1, slices.Max(append(lists.Finite(joules), 0)))
	scaled, prefix := humanize.ComputeSI(largestJ)
	values, halfWidths := perUnit.in(rows, scaled/largestJ)
	return grid.Numbers("per "+summary.UnitName(rows[0].Setup), prefix+"J", values, halfWidths...)
}

func differenceColumns(g summary.Group) []grid.Column {
	if !slices.ContainsFunc(g.Rows, func(r row) bool { return r.DiffPct.Known || r.DiffW.Known }) {
		return nil
	}
	against := "baseline"
	if g.Factor != "" {
		against = "reference"
	}
	add := func(name, suffix string, places int, of cell) grid.Column {
		values, halfWidths := of.in(g.Rows, 1)
		c := grid.Intervals(name, suffix, places, values, halfWidths)
		c.Unit = "vs " + against
		return c
	}
	power := minor(add("power", " W", 1, func(r row) (_, _ float) { return r.DiffW, r.DiffWHigh }))
	power.Optional = summary.IsCommand(g.Setup)
	columns := []grid.Column{power, add("energy", "%", 2, func(r row) (_, _ float) { return r.DiffPct, r.CIHighPct }),
		{Name: "p", Unit: "Holm", Minor: true, Cells: lists.Map(g.Rows, func(r row) string { return formatP(r.PHolm) })}}
	if g.Factor == "" && summary.ElementSizesDiffer(g.Rows) {
		columns[1].Name = "per bit"
	}
	if slices.ContainsFunc(g.Rows, func(r row) bool { return r.Lead.PerElement }) {
		columns = []grid.Column{optional(power),
			add("per element", "%", 2, func(r row) (_, _ float) {
				if !r.Lead.PerElement {
					return plain(float{})
				}
				return r.Lead.Pct, r.Lead.HighPct
			}),
			minor(columns[1])}
	}
	for i, r := range g.Rows {
		if summary.IsReference(r) {
			columns[1].Cells[i] = against
		}
	}
	if summary.IsCommand(g.Setup) || slices.ContainsFunc(g.Rows, timeMatters) {
		columns = append(columns, add("time", "%", 2, func(r row) (_, _ float) { return r.TimeDiffPct, r.TimeCIHighPct }))
	}
	return columns
}

func timeMatters(r row) bool {
	spansZero := r.TimeCILowPct.Float64() < 0 && r.TimeCIHighPct.Float64() > 0
	return r.Throttled > 0 || math.Abs(r.TimeDiffPct.Value) >= visibleTimePct && !spansZero
}

func formatP(p results.Float) string {
	switch {
	case !p.Known:
		return ""
	case p.Value < 0.001:
		return "<0.001"
	}
	return fmt.Sprintf("%.3f", p.Value)
}

// partsOfTotal has a table with a row for each command on each card of a total, and none for any other group.
func partsOfTotal(total summary.Group, groups []summary.Group) [][]grid.Column {
	if total.GPUUUID != results.TotalUUID {
		return nil
	}
	rows := summary.RowsOf(lists.Filter(groups, func(g summary.Group) bool { return summary.Sums(total, g) }))
	if rows == nil {
		return nil
	}
	rows = slices.Concat(lists.Partition(rows, func(r row) string { return r.Pattern })...)
	add := func(name, unit string, of func(row) float) grid.Column {
		return numbers(name, unit, rows, func(r row) (_, _ float) { return plain(of(r)) })
	}
	return [][]grid.Column{{
		{Name: "command, card", Cells: lists.Map(rows,
			func(r row) string { return r.Pattern + ", " + summary.ShortID(r.GPUUUID) })},
		add("power", "W", func(r row) float { return r.PowerW }),
		add("energy", "J", func(r row) float { return r.EnergyJ }),
		add("above idle", "J", func(r row) float { return r.EnergyAboveIdleJ }),
		add("peak", "W", func(r row) float { return r.PeakPowerW }),
		add("temp", "°C", func(r row) float { return r.TempMeanC }),
		perUnitColumn(rows),
		{Name: "trials", Cells: lists.Map(rows, func(r row) string { return fmt.Sprint(r.Trials) })},
	}}
}
