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
	return []grid.Column{
		grid.Words("suite", c.Figures, func(f figure) string { return f.Suite }),
		grid.Words("test", c.Figures, func(f figure) string { return strings.TrimSpace(f.Test + " " + f.Params) }),
		grid.Words("figure", c.Figures, func(f figure) string { return f.Metric }),
		grid.Cells("A", c.Figures, func(f figure) string { return figureText(f.A) }),
		grid.Cells("B", c.Figures, func(f figure) string { return figureText(f.B) }),
		grid.Words("unit", c.Figures, func(f figure) string { return f.Unit }),
		grid.Cells("B/A", c.Figures, ratioText),
		grid.Words("B is", c.Figures, func(f figure) string { return cmp.Or(verdictWords[f.Verdict], f.Verdict) }),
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
	for _, cells := range table.Rows(columns) {
		fmt.Fprintln(w, strings.Join(cells, "\t"))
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
