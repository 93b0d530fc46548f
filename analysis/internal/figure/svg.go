package figure

import (
	"bytes"
	"fmt"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// SVG returns the figure as an svg element, which can stand alone or inside a page.
//
// Its text stays text, set in Liberation Sans or in Arial or Helvetica, which have the same widths.
// A viewer with none of them is told each text's length, so that nothing collides there either.
func (f Figure) SVG() ([]byte, error) {
	canvas := &svgCanvas{Canvas: vgsvg.New(f.Width, f.height())}
	f.draw(draw.New(canvas))
	var raw bytes.Buffer
	if _, err := canvas.WriteTo(&raw); err != nil {
		return nil, err
	}
	// The canvas escapes < and " in text, so these searches find only markup.
	const family = `style="font-family:Liberation Sans`
	_, element, _ := bytes.Cut(raw.Bytes(), []byte("-->\n")) // the XML prologue has no place in a page
	element = bytes.ReplaceAll(element, []byte(family), []byte(family+",Arial,Helvetica,sans-serif"))
	parts := bytes.Split(element, []byte("<text "))
	svg := bytes.Clone(parts[0])
	for i, length := range canvas.textLengths {
		svg = fmt.Appendf(svg, `<text textLength="%.2f" lengthAdjust="spacingAndGlyphs" %s`, length.Points(),
			parts[i+1])
	}
	return svg, nil
}

// svgCanvas notes the length of each text that it draws.
type svgCanvas struct {
	*vgsvg.Canvas
	textLengths []vg.Length
}

func (c *svgCanvas) FillString(face font.Face, at vg.Point, s string) {
	c.textLengths = append(c.textLengths, block{style: text.Style{Font: face.Font}}.lineWidth(s))
	c.Canvas.FillString(face, at, s)
}
