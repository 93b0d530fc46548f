// Package table writes results as tables: for a terminal, and as CSV.
package table

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

type (
	row     = summary.Row
	heldOut = summary.HeldOut
)

// visibleTimePct is the least difference in time that earns a column.
const visibleTimePct = 0.5

// Write prints groups and fits for a person, within 100 columns. With all, the cards of a total keep their own tables.
func Write(w io.Writer, groups []summary.Group, fits []summary.Fit, all bool) error {
	var blocks []string
	for _, g := range summary.TotalsFirst(groups, all) {
		blocks = append(blocks, groupTable(g)+cardsTable(g, groups))
	}
	var note grid.Page
	if note.Note(assumedNote(groups)); len(groups) == 1 {
		blocks[0] += note.String()
	} else if note.Len() > 0 {
		blocks = append(blocks, note.String())
	}
	if slopes := slopeTables(groups); slopes != "" {
		blocks = append(blocks, slopes)
	}
	for _, f := range fits {
		blocks = append(blocks, fitTable(f))
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

func groupTable(g summary.Group) string {
	var page grid.Page
	page.Heading(g.Title())
	page.Table(groupColumns(g)...)
	page.Note(temperatureNote(g))
	page.Note(edgeNote(g))
	page.Note(throttleNote(g))
	page.Note(controlNote(g.Control))
	page.Note(detectableNote(g))
	page.Note(measuredNote(g))
	return page.String()
}

// rowName is a row's pattern, with its level if it has one.
func rowName(r row) string {
	if r.Level == "" {
		return r.Pattern
	}
	return r.Pattern + ", " + summary.LevelWords(r, r.Level)
}

func groupColumns(g summary.Group) []grid.Column {
	columns := []grid.Column{{Name: "pattern", Cells: lists.Map(g.Rows, rowName)}}
	add := func(name, unit string, field func(row) results.Float) {
		columns = append(columns, grid.Numbers(name, unit, lists.Map(lists.Map(g.Rows, field), results.Float.Float64)))
	}
	add("power", "W", func(r row) results.Float { return r.PowerW })
	// Work that both moves data and computes is shown by whichever it does more of: bytes or operations.
	switch first := g.Rows[0]; {
	case first.GFLOPS.Value > first.GBps.Value:
		add("speed", "GFLOPS", func(r row) results.Float { return r.GFLOPS })
		add("total", "pJ/FLOP", func(r row) results.Float { return r.PJPerFLOP })
	case first.GBps.Known || first.PJPerBit.Known:
		add("speed", "GB/s", func(r row) results.Float { return r.GBps })
		add("total", "pJ/bit", func(r row) results.Float { return r.PJPerBit })
		add("above idle", "pJ/bit", func(r row) results.Float { return r.PJPerBitAboveIdle })
		columns[len(columns)-1].Optional = true
		if summary.ElementSizesDiffer(g.Rows) {
			add("total", "pJ/element", func(r row) results.Float { return r.PJPerElement })
		}
	case first.UJPerLaunch.Known:
		add("launch", "µJ", func(r row) results.Float { return r.UJPerLaunch })
	default:
		add("energy", "J", func(r row) results.Float { return r.EnergyJ })
		add("above idle", "J", func(r row) results.Float { return r.EnergyAboveIdleJ })
		add("time", "s", func(r row) results.Float { return r.DurationS })
		add("peak", "W", func(r row) results.Float { return r.PeakPowerW })
		columns[len(columns)-1].Optional = first.JPerUnit.Known
		columns = append(columns, perUnitColumn(g.Rows))
	}
	if summary.IsCommand(g.Setup) {
		columns[0].Name = "command"
	}
	if g.Factor != "" {
		columns[0].Name += ", level"
	}
	return append(columns, differenceColumns(g)...)
}

func differenceColumns(g summary.Group) []grid.Column {
	if !slices.ContainsFunc(g.Rows, func(r row) bool { return r.DiffPct.Known || r.DiffW.Known }) {
		return nil
	}
	against := "baseline"
	if g.Factor != "" {
		against = "reference"
	}
	intervals := func(name, suffix string, places int, of func(row) (value, high results.Float)) grid.Column {
		var values, halfWidths []float64
		for _, r := range g.Rows {
			value, high := of(r)
			values, halfWidths = append(values, value.Float64()), append(halfWidths, high.Float64()-value.Float64())
		}
		c := grid.Intervals(name, suffix, places, values, halfWidths)
		c.Unit = "vs " + against
		return c
	}
	type bound = results.Float
	power := intervals("power", " W", 1, func(r row) (bound, bound) { return r.DiffW, r.DiffWHigh })
	power.Optional = summary.IsCommand(g.Setup)
	energy := intervals("energy", "%", 2, func(r row) (bound, bound) { return r.DiffPct, r.CIHighPct })
	for i, r := range g.Rows {
		if r.Pattern == g.Baseline || r.Level != "" && r.Level == r.Reference {
			energy.Cells[i] = against
		}
	}
	ps := lists.Map(g.Rows, func(r row) string { return formatP(r.PHolm) })
	columns := []grid.Column{power, energy, {Name: "p", Unit: "Holm", Cells: ps}}
	if summary.IsCommand(g.Setup) || slices.ContainsFunc(g.Rows, timeMatters) {
		columns = append(columns,
			intervals("time", "%", 2, func(r row) (bound, bound) { return r.TimeDiffPct, r.TimeCIHighPct }))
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

// slopeTables has a table for each sweep over temperature, whose settings all carry the same slopes.
func slopeTables(groups []summary.Group) string {
	var rows []row
	for _, g := range groups {
		for _, r := range g.Rows {
			if r.TempSetting = ""; r.WPerC.Known {
				rows = append(rows, r)
			}
		}
	}
	var page grid.Page
	for _, sweep := range lists.Partition(rows, func(r row) summary.Setup { return r.Setup }) {
		patterns := lists.Partition(sweep, func(r row) string { return r.Pattern })
		slopes := grid.Intervals("slope", "", 2,
			lists.Map(patterns, func(p []row) float64 { return p[0].WPerC.Value }),
			lists.Map(patterns, func(p []row) float64 { return p[0].WPerCHigh.Float64() - p[0].WPerC.Value }))
		slopes.Unit = "W/°C"
		page.Heading("Power against temperature: " + sweep[0].String())
		names := lists.Map(patterns, func(p []row) string { return p[0].Pattern })
		page.Table(grid.Column{Name: "pattern", Cells: names}, slopes)
	}
	return page.String()
}

func fitTable(f summary.Fit) string {
	var page grid.Page
	page.Heading(fmt.Sprintf("Fit of power to bit statistics: %s, %s",
		f.Setup, lists.Count(len(f.HeldOut), "pattern")))
	terms := slices.DeleteFunc(slices.Clone(f.Terms), func(t summary.Term) bool { return t.Watts == 0 })
	terms = slices.Insert(terms, 0, summary.Term{Feature: "constant", Watts: f.ConstantW})
	page.Table(
		grid.Column{Name: "term", Cells: lists.Map(terms, func(t summary.Term) string { return t.Feature })},
		grid.Numbers("cost", "W", lists.Map(terms, func(t summary.Term) float64 { return t.Watts })))
	page.WriteString("\n")
	errorsPct := lists.Map(f.HeldOut, func(h heldOut) string { return fmt.Sprintf("%+.2f%%", h.ErrorPct) })
	page.Table(
		grid.Column{Name: "pattern", Cells: lists.Map(f.HeldOut, func(h heldOut) string { return h.Pattern })},
		grid.Numbers("measured", "W", lists.Map(f.HeldOut, func(h heldOut) float64 { return h.PowerW })),
		grid.Numbers("held out", "W", lists.Map(f.HeldOut, func(h heldOut) float64 { return h.PredictedW })),
		grid.Column{Name: "error", Cells: errorsPct})
	page.Note(fmt.Sprintf("Held-out error (leave one pattern out): mean %.2f%%, worst %.2f%%",
		f.MeanErrorPct, f.WorstErrorPct))
	return page.String()
}
