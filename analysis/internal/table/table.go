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
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

type (
	row     = summary.Row
	heldOut = summary.HeldOut
)

// visibleTimePct is the least difference in time that earns a column.
const visibleTimePct = 0.5

// Write prints groups and fits for a person, within 100 columns.
func Write(w io.Writer, groups []summary.Group, fits []summary.Fit) error {
	var blocks []string
	for _, g := range groups {
		blocks = append(blocks, groupTable(g))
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
	page.Note(throttleNote(g))
	page.Note(controlNote(g.Control))
	page.Note(detectableNote(g))
	return page.String()
}

// isCommand tells a user's program, whose total energy and time matter, from a workload that fills a window.
func isCommand(s summary.Setup) bool {
	return s.Workload == "command" || strings.HasPrefix(s.Workload, "phase:")
}

func groupColumns(g summary.Group) []grid.Column {
	columns := []grid.Column{{Name: "pattern", Cells: lists.Map(g.Rows, func(r row) string { return r.Pattern })}}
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
	case first.UJPerLaunch.Known:
		add("launch", "µJ", func(r row) results.Float { return r.UJPerLaunch })
	default:
		add("energy", "J", func(r row) results.Float { return r.EnergyJ })
		add("above idle", "J", func(r row) results.Float { return r.EnergyAboveIdleJ })
		add("time", "s", func(r row) results.Float { return r.DurationS })
		add("peak", "W", func(r row) results.Float { return r.PeakPowerW })
	}
	if isCommand(g.Setup) {
		columns[0].Name = "command"
	}
	return append(columns, differenceColumns(g)...)
}

func differenceColumns(g summary.Group) []grid.Column {
	if !slices.ContainsFunc(g.Rows, func(r row) bool { return r.DiffPct.Known }) {
		return nil
	}
	energy := grid.Intervals("energy",
		lists.Map(g.Rows, func(r row) float64 { return r.DiffPct.Float64() }),
		lists.Map(g.Rows, func(r row) float64 { return r.CIHighPct.Float64() - r.DiffPct.Float64() }))
	energy.Cells[0] = "baseline"
	ps := lists.Map(g.Rows, func(r row) string { return formatP(r.PHolm) })
	columns := []grid.Column{energy, {Name: "p", Unit: "Holm", Cells: ps}}
	if isCommand(g.Setup) || slices.ContainsFunc(g.Rows, timeMatters) {
		columns = append(columns, grid.Intervals("time",
			lists.Map(g.Rows, func(r row) float64 { return r.TimeDiffPct.Float64() }),
			lists.Map(g.Rows, func(r row) float64 { return r.TimeCIHighPct.Float64() - r.TimeDiffPct.Float64() })))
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

// temperatureNote says what auto or off came to, which the title does not.
func temperatureNote(g summary.Group) string {
	var startC stats.Sum
	for _, r := range g.Rows {
		startC.Add(r.TempStartC.Float64())
	}
	if math.IsNaN(startC.Mean()) {
		return ""
	}
	return fmt.Sprintf("Mean temperature at the start of a trial: %.1f °C", startC.Mean())
}

func throttleNote(g summary.Group) string {
	var parts []string
	for _, r := range g.Rows {
		if r.Throttled > 0 {
			parts = append(parts, fmt.Sprintf("%s in %d of %s", r.Pattern, r.Throttled, lists.Count(r.Trials, "trial")))
		}
	}
	if parts == nil {
		return ""
	}
	return "Throttled: " + lists.Abridge(parts)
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

func detectableNote(g summary.Group) string {
	var sizes []float64
	for _, r := range g.Rows {
		if r.DetectablePct.Known {
			sizes = append(sizes, r.DetectablePct.Value)
		}
	}
	if sizes == nil {
		return ""
	}
	ends := slices.Compact([]string{grid.Percent(slices.Min(sizes)), grid.Percent(slices.Max(sizes))})
	return "Smallest detectable difference (80% power): " + strings.Join(ends, " to ")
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
