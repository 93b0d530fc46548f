package analysis

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/results"
)

// visibleTimePct is the least difference in time that earns a column.
const visibleTimePct = 0.5

// WriteTable prints the summary for a person, within 100 columns and without its warnings.
func (s *Summary) WriteTable(w io.Writer) error {
	var blocks []string
	for _, g := range slices.Concat(s.Groups, s.AcrossCards) {
		blocks = append(blocks, g.table())
	}
	for _, f := range s.Fits {
		blocks = append(blocks, f.table())
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

func (g Group) table() string {
	var page grid.Page
	page.Heading(g.Title())
	page.Table(g.columns()...)
	page.Note(g.temperatureNote())
	page.Note(g.throttleNote())
	page.Note(g.Control.note())
	page.Note(g.detectableNote())
	return page.String()
}

// isCommand tells a user's program, whose total energy and time matter, from a workload that fills a window.
func (s Setup) isCommand() bool {
	return s.Workload == "command" || strings.HasPrefix(s.Workload, "phase:")
}

func (g Group) columns() []grid.Column {
	columns := []grid.Column{{Name: "pattern", Cells: collect(g.Rows, func(r Row) string { return r.Pattern })}}
	add := func(name, unit string, field func(Row) results.Float) {
		columns = append(columns, grid.Numbers(name, unit, collect(g.Rows, func(r Row) float64 { return field(r).Float64() })))
	}
	add("power", "W", func(r Row) results.Float { return r.PowerW })
	// Work that both moves data and computes is shown by whichever it does more of: bytes or operations.
	switch first := g.Rows[0]; {
	case first.GFLOPS.Value > first.GBps.Value:
		add("speed", "GFLOPS", func(r Row) results.Float { return r.GFLOPS })
		add("total", "pJ/FLOP", func(r Row) results.Float { return r.PJPerFLOP })
	case first.GBps.Known || first.PJPerBit.Known:
		add("speed", "GB/s", func(r Row) results.Float { return r.GBps })
		add("total", "pJ/bit", func(r Row) results.Float { return r.PJPerBit })
		add("above idle", "pJ/bit", func(r Row) results.Float { return r.PJPerBitAboveIdle })
	case first.UJPerLaunch.Known:
		add("launch", "µJ", func(r Row) results.Float { return r.UJPerLaunch })
	default:
		add("energy", "J", func(r Row) results.Float { return r.EnergyJ })
		add("above idle", "J", func(r Row) results.Float { return r.EnergyAboveIdleJ })
		add("time", "s", func(r Row) results.Float { return r.DurationS })
		add("peak", "W", func(r Row) results.Float { return r.PeakPowerW })
	}
	if g.isCommand() {
		columns[0].Name = "command"
	}
	return append(columns, g.differenceColumns()...)
}

func (g Group) differenceColumns() []grid.Column {
	if !slices.ContainsFunc(g.Rows, func(r Row) bool { return r.DiffPct.Known }) {
		return nil
	}
	energy := grid.Intervals("energy",
		collect(g.Rows, func(r Row) float64 { return r.DiffPct.Float64() }),
		collect(g.Rows, func(r Row) float64 { return r.CIHighPct.Float64() - r.DiffPct.Float64() }))
	energy.Cells[0] = "baseline"
	columns := []grid.Column{energy, {Name: "p", Unit: "Holm", Cells: collect(g.Rows, func(r Row) string { return formatP(r.PHolm) })}}
	if g.isCommand() || slices.ContainsFunc(g.Rows, Row.timeMatters) {
		columns = append(columns, grid.Intervals("time",
			collect(g.Rows, func(r Row) float64 { return r.TimeDiffPct.Float64() }),
			collect(g.Rows, func(r Row) float64 { return r.TimeCIHighPct.Float64() - r.TimeDiffPct.Float64() })))
	}
	return columns
}

func (r Row) timeMatters() bool {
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
func (g Group) temperatureNote() string {
	var startC mean
	for _, r := range g.Rows {
		startC.add(r.TempStartC.Float64())
	}
	if math.IsNaN(startC.value()) {
		return ""
	}
	return fmt.Sprintf("Mean temperature at the start of a trial: %.1f °C", startC.value())
}

func (g Group) throttleNote() string {
	var parts []string
	for _, r := range g.Rows {
		if r.Throttled > 0 {
			parts = append(parts, fmt.Sprintf("%s in %d of %s", r.Pattern, r.Throttled, count(r.Trials, "trial")))
		}
	}
	if parts == nil {
		return ""
	}
	return "Throttled: " + some(parts)
}

func (c *Control) note() string {
	if c == nil {
		return ""
	}
	verdict := "passed"
	switch {
	case c.Failed:
		verdict = "FAILED"
	case !c.CILowPct.Known:
		verdict = "needs a second round"
	case c.CILowPct.Value*c.CIHighPct.Value > 0 && math.Abs(c.DiffPct.Value) >= controlMattersPct:
		verdict = "is borderline"
	}
	return fmt.Sprintf("A/A control %s: %s against itself %s", verdict, c.Of, c.difference())
}

func (c *Control) difference() string {
	return grid.Intervals("", []float64{c.DiffPct.Value}, []float64{c.CIHighPct.Float64() - c.DiffPct.Value}).Cells[0]
}

func (g Group) detectableNote() string {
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

func (f Fit) table() string {
	var page grid.Page
	page.Heading(fmt.Sprintf("Fit of power to bit statistics: %s, %s", f.Setup, count(len(f.HeldOut), "pattern")))
	terms := slices.DeleteFunc(slices.Clone(f.Terms), func(t Term) bool { return t.Watts == 0 })
	terms = slices.Insert(terms, 0, Term{"constant", f.ConstantW})
	page.Table(
		grid.Column{Name: "term", Cells: collect(terms, func(t Term) string { return t.Feature })},
		grid.Numbers("cost", "W", collect(terms, func(t Term) float64 { return t.Watts })))
	page.WriteString("\n")
	page.Table(
		grid.Column{Name: "pattern", Cells: collect(f.HeldOut, func(h HeldOut) string { return h.Pattern })},
		grid.Numbers("measured", "W", collect(f.HeldOut, func(h HeldOut) float64 { return h.PowerW })),
		grid.Numbers("held out", "W", collect(f.HeldOut, func(h HeldOut) float64 { return h.PredictedW })),
		grid.Column{Name: "error", Cells: collect(f.HeldOut, func(h HeldOut) string { return fmt.Sprintf("%+.2f%%", h.ErrorPct) })})
	page.Note(fmt.Sprintf("Held-out error (leave one pattern out): mean %.2f%%, worst %.2f%%", f.MeanErrorPct, f.WorstErrorPct))
	return page.String()
}
