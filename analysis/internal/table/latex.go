package table

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/flipwatt/flipwatt/analysis/internal/atlas"
	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
)

// WriteLaTeX writes a table for the costs and for each group. It needs only the package booktabs.
func WriteLaTeX(w io.Writer, costs []atlas.Cost, groups []summary.Group) error {
	var out strings.Builder
	out.WriteString("% Needs \\usepackage{booktabs}\n")
	atlasLaTeX(&out, costs)
	for _, g := range groups {
		latexTable(&out, caption(g), paperColumns(g))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func latexTable(out *strings.Builder, caption string, columns []grid.Column) {
	line := func(cell func(c grid.Column) string) {
		cells := lists.Map(columns, func(c grid.Column) string { return latexNumber(cell(c)) })
		cells[0] = "{" + latexText(cell(columns[0])) + "}" // The braces keep a [ or * from the \\ before it.
		fmt.Fprintf(out, "%s \\\\\n", strings.Join(cells, " & "))
	}
	fmt.Fprintf(out, "\n\\begin{table}[htbp]\n\\centering\n\\caption{%s}\\smallskip\n", latexText(caption))
	out.WriteString("\\footnotesize\\setlength{\\tabcolsep}{3pt}\n")
	fmt.Fprintf(out, "\\begin{tabular}{l%s}\n\\toprule\n", strings.Repeat("r", len(columns)-1))
	line(func(c grid.Column) string { return c.Name })
	line(func(c grid.Column) string { return c.Unit })
	out.WriteString("\\midrule\n")
	for i := range columns[0].Cells {
		line(func(c grid.Column) string { return c.Cells[i] })
	}
	out.WriteString("\\bottomrule\n\\end{tabular}\n\\end{table}\n")
}

// paperColumns are those of the terminal that fit a printed page. A difference in time takes the room of some others.
func paperColumns(g summary.Group) []grid.Column {
	columns := groupColumns(g)
	timed := columns[len(columns)-1].Name == "time"
	return slices.DeleteFunc(columns, func(c grid.Column) bool {
		return cmp.Or(c.Cells...) == "" || c.Optional || c.Name == "above idle" || timed &&
			(c.Name == "speed" || c.Name == "peak")
	})
}

func caption(g summary.Group) string {
	text := g.Title() + "."
	if slices.ContainsFunc(g.Rows, func(r row) bool { return r.CILowPct.Known }) {
		text += " Energy is for equal work; ± gives 95% intervals, which include the variation between runs."
	}
	if note := throttleNote(g); note != "" {
		text += " " + note + "."
	}
	return text
}

var mathSigns = strings.NewReplacer("+", "$+$", "{-}", "$-$", "±", `$\pm$`, "µ", `$\mu$`)

// latexNumber sets the signs in one of flipwatt's own cells as mathematics.
func latexNumber(cell string) string { return mathSigns.Replace(latexText(cell)) }

var latexEscapes = map[rune]string{
	'\\': `\textbackslash{}`, '^': `\textasciicircum{}`, '~': `\textasciitilde{}`,
	'<': `\textless{}`, '>': `\textgreater{}`, '|': `\textbar{}`, '"': `\texttt{\char34}`,
	'`': `\textasciigrave{}`, '\'': `\textquotesingle{}`, '-': `{-}`,
	'&': `\&`, '%': `\%`, '$': `\$`, '#': `\#`, '_': `\_`, '{': `\{`, '}': `\}`,
}

// latexText makes text print as itself. A character that pdfLaTeX has no glyph for prints as its code point
// there, and as itself under XeLaTeX and LuaLaTeX.
func latexText(text string) string {
	var out strings.Builder
	for _, r := range strings.Join(strings.Fields(text), " ") {
		latin := r <= unicode.MaxLatin1 && unicode.IsLetter(r) && !strings.ContainsRune("ÐðÞþ", r)
		switch {
		case latexEscapes[r] != "":
			out.WriteString(latexEscapes[r])
		case unicode.IsControl(r):
			out.WriteByte('?')
		case r < unicode.MaxASCII || latin || strings.ContainsRune("°±×", r):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, `\ifdefined\Umathchar %c\else[%U]\fi{}`, r, r)
		}
	}
	return out.String()
}
