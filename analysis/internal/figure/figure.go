// Package figure draws the report's charts as SVG and PDF, at the text width of a printed page.
// It knows how to lay charts out, and nothing of what their numbers mean. NaN stands for unknown.
package figure

import (
	"bytes"
	"image/color"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	pageWidth = 6.5 * vg.Inch
	margin    = vg.Length(6)
	width     = pageWidth - 2*margin
	// maxHeight is the height past which a chart is continued in another figure.
	maxHeight = vg.Length(680)
)

// SimulatedNote is printed on every figure of simulated data.
const SimulatedNote = "Simulated data, not a measurement"

// A Chart is the body of a figure.
type Chart interface {
	height() vg.Length
	draw(c draw.Canvas)
}

// A Figure is a chart under a heading.
type Figure struct {
	Heading   string
	Simulated bool
	Chart     Chart
}

// PDF returns the figure as a one-page document with its fonts embedded.
func (f Figure) PDF() ([]byte, error) {
	canvas := newPDFCanvas(pageWidth, f.height())
	f.draw(draw.NewCanvas(canvas, pageWidth, f.height()))
	var out bytes.Buffer
	err := canvas.doc.Output(&out)
	return out.Bytes(), err
}

func (f Figure) heading() block {
	room := width
	if f.Simulated {
		room -= noteStyle.Width(SimulatedNote) + 12
	}
	return wrap(headingStyle, f.Heading, room)
}

const headingGap = vg.Length(7)

func (f Figure) height() vg.Length {
	return f.heading().height() + headingGap + f.Chart.height() + 2*margin
}

func (f Figure) draw(c draw.Canvas) {
	fill(c, color.White, c.Rectangle)
	c = draw.Crop(c, margin, -margin, margin, -margin)
	heading := f.heading()
	heading.draw(c, c.Min.X, c.Max.Y, draw.XLeft)
	if f.Simulated {
		wrap(noteStyle, SimulatedNote, width).draw(c, c.Max.X, c.Max.Y, draw.XRight)
	}
	f.Chart.draw(draw.Crop(c, 0, 0, 0, -heading.height()-headingGap))
}
