package table

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
)

// A table has to fit the page of the class article, which is among the smallest. These are measures of that page and
// of \footnotesize, in points.
const (
	lineWidthPt = 345
	digitPt     = 4.3
	letterPt    = 5 // on the wide side
	columnGapPt = 6
	leastNamePt = 50
	// linesOnAPage leaves room for the headings and a long caption.
	linesOnAPage = 36
)

// LaTeX is the Format of a paper. It needs only the package booktabs.
func LaTeX(sheets []Sheet) string {
	out := "% Needs \\usepackage{booktabs}\n"
	for _, s := range sheets {
		for _, columns := range s.Tables {
			out += latexTables(s, fitWidth(Filled(columns)))
		}
	}
	return out
}

// fitWidth leaves out columns until the rows' names have room.
func fitWidth(columns []grid.Column) []grid.Column {
	columns = slices.DeleteFunc(columns, func(c grid.Column) bool { return c.Optional })
	for lineWidthPt-numbersPt(columns) < min(widthPt(columns[0]), 1.5*leastNamePt) {
		i := slices.IndexFunc(columns, func(c grid.Column) bool { return c.Minor })
		if i < 0 {
			break
		}
		columns = slices.Delete(columns, i, i+1)
	}
	return columns
}

func textPt(text string) (width float64) {
	for _, r := range text {
		switch {
		case strings.ContainsRune(" .,", r):
			width += 0.65 * digitPt
		case unicode.IsUpper(r) || strings.ContainsRune("±+-<%mw", r):
			width += 1.65 * digitPt
		case unicode.IsDigit(r):
			width += digitPt
		default:
			width += letterPt
		}
	}
	return width
}

func widthPt(c grid.Column) float64 {
	return slices.Max(lists.Map(append(c.Full(), c.Name, c.Unit), textPt))
}

// numbersPt is the width of all but the names.
func numbersPt(columns []grid.Column) (width float64) {
	for _, c := range columns[1:] {
		width += widthPt(c) + columnGapPt
	}
	return width
}

// latexTables wraps long names, and continues a long table in further ones.
func latexTables(s Sheet, columns []grid.Column) (out string) {
	caveats := strings.Join(append([]string{""}, s.Caveats...), ". ") + "."
	caption, continued := s.Title+caveats, s.Title+", continued"+caveats
	namePt := max(lineWidthPt-numbersPt(columns), leastNamePt)
	layout, ragged, setName := "l", "", latexText
	if widthPt(columns[0]) > namePt {
		layout = fmt.Sprintf(`p{\dimexpr\linewidth-%.0fpt}`, lineWidthPt-namePt)
		ragged = `\rightskip=0pt plus 1fil\relax`
		setName = func(name string) string { return breakable(name, 12) }
	}
	line := func(cells []string) string {
		// The braces keep a [ or * from the \\ before it.
		set := append([]string{ragged + "{" + setName(cells[0]) + "}"}, lists.Map(cells[1:], latexNumber)...)
		return strings.Join(set, " & ") + " \\\\\n"
	}
	head := fmt.Sprintf("\\footnotesize\\setlength{\\tabcolsep}{3pt}\n\\begin{tabular}{@{}%s%s@{}}\n\\toprule\n%s%s\\midrule\n",
		layout, strings.Repeat("r", len(columns)-1), line(lists.Map(columns, func(c grid.Column) string { return c.Name })),
		line(lists.Map(columns, func(c grid.Column) string { return c.Unit })))
	rows, body, lines := Rows(columns), "", 0.0
	for i, cells := range rows {
		body += line(cells)
		if lines += math.Ceil(textPt(cells[0]) / namePt); lines >= linesOnAPage || i == len(rows)-1 {
			out += fmt.Sprintf("\n\\begin{table}[htbp]\n\\centering\n\\caption{%s}\\smallskip\n%s%s"+
				"\\bottomrule\n\\end{tabular}\n\\end{table}\n", breakable(caption, 30), head, body)
			caption, body, lines = continued, "", 0
		}
	}
	return out
}

// namePart is a stretch of a name up to a separator, or as much of one as fits the narrowest column.
var namePart = regexp.MustCompile(`[^:+/_.#]{1,11}[:+/_.#]?|.`)

// breakable lets TeX break the words longer than some length, which it cannot hyphenate if they name a file or pattern.
func breakable(text string, length int) string {
	return strings.Join(lists.Map(strings.Fields(text), func(word string) string {
		if utf8.RuneCountInString(word) <= length {
			return latexText(word)
		}
		return strings.Join(lists.Map(namePart.FindAllString(word, -1), latexText), `\allowbreak{}`)
	}), " ")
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
	for _, r := range printable(strings.Join(strings.Fields(text), " ")) {
		latin := r <= unicode.MaxLatin1 && unicode.IsLetter(r) && !strings.ContainsRune("ÐðÞþ", r)
		switch {
		case latexEscapes[r] != "":
			out.WriteString(latexEscapes[r])
		case r < unicode.MaxASCII || latin || strings.ContainsRune("°±×", r):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, `\ifdefined\Umathchar %c\else[%U]\fi{}`, r, r)
		}
	}
	return out.String()
}
