package figure

import (
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Forest is a grid of forest plots, each on its own scale, since the rows of one panel differ far
// less than the panels do. Every panel has the same row labels, and its last row sums up the others.
type Forest struct {
	axis   string
	panels []Group
}

const (
	forestColumns = 2
	forestRoom    = 0.26 * width
	panelGap      = vg.Length(14)
)

// NewForests lays the panels out in order, in as many charts as they need.
func NewForests(axis string, panels []Group) []Forest {
	var charts []Forest
	for line := range slices.Chunk(panels, forestColumns) {
		if n := len(charts); n == 0 || charts[n-1].height()+forestLineHeight(line) > maxHeight {
			charts = append(charts, Forest{axis: axis})
		}
		last := &charts[len(charts)-1]
		last.panels = append(last.panels, line...)
	}
	return charts
}

// Len is the number of panels in the chart.
func (f Forest) Len() int { return len(f.panels) }

func forestLabel(e Estimate) (label block, rowHeight vg.Length) {
	label = wrap(labelStyle, e.Label, forestRoom)
	return label, label.height() + 3
}

func forestTitle(g Group) block {
	return wrap(titleStyle, g.Title, (width-forestRoom)/forestColumns-panelGap)
}

func forestLineHeight(line []Group) (h vg.Length) {
	for _, g := range line {
		h = max(h, forestTitle(g).height())
	}
	return h + 3 + forestRowsHeight(line[0]) + axisHeight + gap
}

func forestRowsHeight(g Group) (h vg.Length) {
	for _, e := range g.Rows {
		_, rowHeight := forestLabel(e)
		h += rowHeight
	}
	return h
}

func (f Forest) height() (h vg.Length) {
	for line := range slices.Chunk(f.panels, forestColumns) {
		h += forestLineHeight(line)
	}
	return h
}

func (f Forest) draw(c draw.Canvas) {
	var left vg.Length
	for _, e := range f.panels[0].Rows {
		label, _ := forestLabel(e)
		left = max(left, label.width())
	}
	panelWidth := (width - left) / vg.Length(min(forestColumns, len(f.panels)))
	for line := range slices.Chunk(f.panels, forestColumns) {
		bottom := c.Max.Y - forestLineHeight(line) + gap
		top := bottom + axisHeight + forestRowsHeight(line[0])
		eachRow(line[0], top, func(_ int, label block, y vg.Length) {
			label.drawBeside(c, c.Min.X+left, y, draw.XRight)
		})
		for i, g := range line {
			x := c.Min.X + left + vg.Length(i)*panelWidth
			panel := draw.Canvas{Canvas: c.Canvas, Rectangle: box(x+panelGap/2, bottom, x+panelWidth-panelGap/2, top)}
			forestTitle(g).draw(c, panel.Min.X, top+3+forestTitle(g).height(), draw.XLeft)
			f.drawPanel(panel, g)
		}
		c.Max.Y = bottom - gap
	}
}

func eachRow(g Group, top vg.Length, visit func(i int, label block, y vg.Length)) {
	for i, e := range g.Rows {
		label, h := forestLabel(e)
		visit(i, label, top-h/2)
		top -= h
	}
}

func (f Forest) drawPanel(c draw.Canvas, g Group) {
	var scale extent
	for _, e := range g.Rows {
		scale.add(e.Value, e.Low, e.High)
	}
	drawAxes(c, rowPlot(f.axis, scale.padded(0.08), c.Size().X), func(a area) {
		fill(c, paper, a.Rectangle)
		a.verticalGrid()
		eachRow(g, c.Max.Y, func(i int, _ block, y vg.Length) {
			e, clr, shape := g.Rows[i], palette[g.Rows[i].Colour], square
			if i == len(g.Rows)-1 {
				clr, shape = ink, marker{4, 0, 3.8}
			}
			if !math.IsNaN(e.Value) {
				e.whisker(a, clr, y)
				shape.draw(c, clr, vg.Point{X: a.x(e.Value), Y: y})
			}
		})
	})
}
