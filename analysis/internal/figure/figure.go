// Package figure draws the report's charts as SVG and PDF, for a printed page.
// It knows how to lay charts out, and nothing of what their numbers mean. NaN stands for unknown.
package figure

import (
	"bytes"
	"image/color"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Width is that of a figure, in points.
type Width = vg.Length

const (
	// PageWidth is that of the text on a page.
	PageWidth = 6.5 * vg.Inch
	margin    = vg.Length(6)
	// maxHeight is the height past which a chart is continued in another figure.
	maxHeight = vg.Length(680)
)

// SimulatedNote is printed on every figure of simulated data.
const SimulatedNote = "Simulated data, not a measurement"

// A Chart is the body of a figure. It fills the width that it is given.
type Chart interface {
	height(width vg.Length) vg.Length
	draw(c draw.Canvas)
}

// A Figure is a chart without a title, which belongs in its caption.
type Figure struct {
	Simulated bool
	Width     Width
	Chart     Chart
}

// PDF returns the figure as a one-page document with its fonts embedded.
func (f Figure) PDF() ([]byte, error) {
	canvas := newPDFCanvas(f.Width, f.height())
	f.draw(draw.NewCanvas(canvas, f.Width, f.height()))
	var out bytes.Buffer
	err := canvas.doc.Output(&out)
	return out.Bytes(), err
}

func (f Figure) noteHeight() vg.Length {
	if f.Simulated {
		return 14
	}
	return 0
}

func (f Figure) height() vg.Length {
	return f.noteHeight() + f.Chart.height(f.Width-2*margin) + 2*margin
}

func (f Figure) draw(c draw.Canvas) {
	fill(c, color.White, c.Rectangle)
	c = draw.Crop(c, margin, -margin, margin, -margin)
	if f.Simulated {
		oneLine(noteStyle, SimulatedNote).draw(c, c.Max.X, c.Max.Y, draw.XRight)
	}
	f.Chart.draw(draw.Crop(c, 0, 0, 0, -f.noteHeight()))
}
