package analysis

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/table"
	"github.com/flipwatt/flipwatt/results"
)

var verdictWords = map[string]string{
	verdictDiffers: "different", verdictRegressed: "REGRESSED", verdictOnlyA: "missing", verdictOnlyB: "new",
	verdictNoise: "within noise", verdictOnce: "taken once", verdictTooThin: "too thin to tell",
}

func (c *Comparison) columns() []grid.Column {
	type figure = ComparedFigure
	column := func(name string, text bool, cell func(figure) string) grid.Column {
		return grid.Column{Name: name, Text: text, Cells: lists.Map(c.Figures, cell)}
	}
	return []grid.Column{
		column("suite", true, func(f figure) string { return f.Suite }),
		column("test", true, func(f figure) string { return strings.TrimSpace(f.Test + " " + f.Params) }),
		column("figure", true, func(f figure) string { return f.Metric }),
		column("A", false, func(f figure) string { return figureText(f.A) }),
		column("B", false, func(f figure) string { return figureText(f.B) }),
		column("unit", true, func(f figure) string { return f.Unit }),
		column("B/A", false, ratioText),
		column("B is", true, func(f figure) string { return cmp.Or(verdictWords[f.Verdict], f.Verdict) }),
	}
}

func (c *Comparison) tally() string {
	text := fmt.Sprintf("%d better, %d worse, %d the same.", c.having(verdictBetter),
		c.having(verdictWorse)+c.having(verdictRegressed), c.having(verdictSame))
	if n := c.having(verdictNoise) + c.having(verdictOnce); n > 0 {
		text += fmt.Sprintf(" No verdict on %d within noise or taken once.", n)
	}
	if n := c.having(verdictTooThin); n > 0 {
		text += fmt.Sprintf(" Too thin to tell on %d.", n)
	}
	if len(c.a.checksums) > 0 && maps.Equal(c.a.checksums, c.b.checksums) {
		text += " The checksums match."
	}
	return text
}

// WriteTable writes the comparison for a person, with tabs between cells.
func (c *Comparison) WriteTable(w io.Writer) {
	columns := c.columns()
	fmt.Fprintf(w, "A: %s\nB: %s\n\n", c.a, c.b)
	fmt.Fprintln(w, strings.Join(lists.Map(columns, table.Heading), "\t"))
	for i := range c.Figures {
		fmt.Fprintln(w, strings.Join(lists.Map(columns, func(c grid.Column) string { return c.Cells[i] }), "\t"))
	}
	fmt.Fprintf(w, "\n%s\n%s", c.tally(), table.Text(c.verdict.headline()))
}

// WriteMarkdown writes a comment for a pull request: the verdict, the table and the warnings.
func (c *Comparison) WriteMarkdown(w io.Writer) error {
	figures := table.Sheet{Tables: [][]grid.Column{c.columns()},
		Notes: []string{"A: " + c.a.String(), "B: " + c.b.String(), c.tally()}}
	return write(w, table.Markdown, c.verdict.sheet(), []table.Sheet{figures}, warningSheet(c.Warnings))
}

func ratioText(f ComparedFigure) string {
	switch {
	case !f.Ratio.Known:
		return "-"
	case !f.CILowPct.Known:
		return fmt.Sprintf("%.3f", f.Ratio.Value)
	}
	return fmt.Sprintf("%.3f ± %.3f", f.Ratio.Value, (f.CIHighPct.Value-f.CILowPct.Value)/200)
}

// figureText gives six digits, or all of a larger whole part.
func figureText(v results.Float) string {
	switch {
	case !v.Known:
		return "-"
	case math.Abs(v.Value) >= 1e5:
		return strconv.FormatFloat(v.Value, 'f', 0, 64)
	default:
		return strconv.FormatFloat(v.Value, 'g', 6, 64)
	}
}
