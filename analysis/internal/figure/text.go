package figure

import (
	"image/color"
	"strings"
	"unicode"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

var (
	noteStyle  = sans(8, xfont.WeightBold, alert)
	titleStyle = sans(8, xfont.WeightBold, ink)
	labelStyle = sans(8, xfont.WeightNormal, ink)
	smallStyle = sans(7.5, xfont.WeightNormal, slate)
)

func sans(size vg.Length, weight xfont.Weight, clr color.Color) text.Style {
	face := font.Font{Typeface: "Liberation", Variant: "Sans", Weight: weight, Size: size}
	return text.Style{Color: clr, Font: face, Handler: plot.DefaultTextHandler}
}

// A block is text broken into lines.
type block struct {
	style text.Style
	lines []string
}

// maxLines bounds a block; a longer text loses its middle, since names differ most at their ends.
const maxLines = 4

// wrap breaks s into lines no wider than room, after a space or a separator where there is one.
func wrap(style text.Style, s string, room vg.Length) block {
	b := block{style: style}
	for rest := []rune(strings.Map(printable, s)); len(rest) > 0; {
		n := b.fit(rest, room)
		b.lines = append(b.lines, strings.TrimSpace(string(rest[:n])))
		rest = rest[n:]
	}
	if n := len(b.lines); n > maxLines {
		b.lines = []string{b.lines[0], "…", b.lines[n-2], b.lines[n-1]}
	}
	return b
}

func oneLine(style text.Style, s string) block { return wrap(style, s, PageWidth) }

// printable keeps control characters, which XML forbids, out of a figure.
func printable(r rune) rune {
	if unicode.IsGraphic(r) {
		return r
	}
	return ' '
}

// fit returns how many runes of s go on one line.
func (b block) fit(s []rune, room vg.Length) int {
	var used vg.Length
	lastBreak := 0
	for i, r := range s {
		if used += b.advance(r); used > room && i > 0 {
			if lastBreak > i/2 {
				return lastBreak
			}
			return i
		}
		if strings.ContainsRune(" /:_|,-", r) {
			lastBreak = i + 1
		}
	}
	return len(s)
}

// advance is the width of r. A character that the font lacks, which a viewer takes from another
// font, is allowed a full square.
func (b block) advance(r rune) vg.Length {
	face := font.DefaultCache.Lookup(b.style.Font, b.style.Font.Size)
	if glyph, _ := face.Face.GlyphIndex(nil, r); glyph == 0 {
		return b.style.Font.Size
	}
	return face.Width(string(r))
}

func (b block) lineHeight() vg.Length { return 1.15 * b.style.Font.Size }
func (b block) height() vg.Length     { return vg.Length(len(b.lines)) * b.lineHeight() }

func (b block) lineWidth(line string) (w vg.Length) {
	for _, r := range line {
		w += b.advance(r)
	}
	return w
}

func (b block) width() (w vg.Length) {
	for _, line := range b.lines {
		w = max(w, b.lineWidth(line))
	}
	return w
}

// draw sets the block below top, aligned on x.
func (b block) draw(c draw.Canvas, x, top vg.Length, align draw.XAlignment) {
	face := font.DefaultCache.Lookup(b.style.Font, b.style.Font.Size)
	c.SetColor(b.style.Color)
	for i, line := range b.lines {
		baseline := top - vg.Length(i)*b.lineHeight() - 0.9*b.style.Font.Size
		c.FillString(face, vg.Point{X: x + vg.Length(align)*b.lineWidth(line), Y: baseline}, line)
	}
}

// drawBeside centres the block on the height y.
func (b block) drawBeside(c draw.Canvas, x, y vg.Length, align draw.XAlignment) {
	b.draw(c, x, y+b.height()/2, align)
}
