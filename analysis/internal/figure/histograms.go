package figure

import (
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// MaxHistograms is how many histograms fit in one figure.
const MaxHistograms = 12

// Histograms is a grid of histograms, each on its own scale.
type Histograms struct {
	XLabel, YLabel string
	Panels         []Histogram
}

// A Histogram counts values in the bins between consecutive Edges.
type Histogram struct {
	Title, Note string
	Edges       []float64
	Counts      []float64
}

const histogramHeight = vg.Length(100)

func (hs Histograms) columns() int          { return min(3, len(hs.Panels)) }
func (hs Histograms) panelWidth() vg.Length { return width / vg.Length(hs.columns()) }

func (hs Histograms) captions(h Histogram) (title, note block) {
	return wrap(titleStyle, h.Title, hs.panelWidth()-gap), wrap(smallStyle, h.Note, hs.panelWidth()-gap)
}

func (hs Histograms) lineHeight(line []Histogram) (h vg.Length) {
	for _, panel := range line {
		title, note := hs.captions(panel)
		h = max(h, title.height()+note.height())
	}
	return h + 4 + histogramHeight + gap
}

func (hs Histograms) height() (h vg.Length) {
	for line := range slices.Chunk(hs.Panels, hs.columns()) {
		h += hs.lineHeight(line)
	}
	return h
}

func (hs Histograms) draw(c draw.Canvas) {
	for line := range slices.Chunk(hs.Panels, hs.columns()) {
		bottom := c.Max.Y - hs.lineHeight(line) + gap
		for i, h := range line {
			x := c.Min.X + vg.Length(i)*hs.panelWidth()
			title, note := hs.captions(h)
			title.draw(c, x, c.Max.Y, draw.XLeft)
			note.draw(c, x, c.Max.Y-title.height(), draw.XLeft)
			hs.drawPanel(draw.Canvas{Canvas: c.Canvas,
				Rectangle: box(x, bottom, x+hs.panelWidth()-panelGap, bottom+histogramHeight)}, h)
		}
		c.Max.Y = bottom - gap
	}
}

func (hs Histograms) drawPanel(c draw.Canvas, h Histogram) {
	var xs extent
	xs.add(h.Edges...)
	p := newPlot()
	// A narrow peak should look narrow, not be magnified to its last digit.
	shown := xs
	shown.add(0.98*xs.high, 1.02*xs.low)
	horizontal(&p.X, hs.XLabel, shown.padded(0.03), 6, c.Size().X-yAxisRoom)
	linear(&p.Y, hs.YLabel, extent{0, max(4, 1.05*slices.Max(h.Counts)), true}, 4)
	drawAxes(c, p, func(a area) {
		a.horizontalGrid()
		outline := []vg.Point{a.at(xs.high, 0), a.at(xs.low, 0)}
		for i, count := range h.Counts {
			outline = append(outline, a.at(h.Edges[i], count), a.at(h.Edges[i+1], count))
		}
		a.FillPolygon(palette[0], outline)
	})
}
