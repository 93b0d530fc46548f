package figure

import (
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Clusters is panels above each other, each on its own scale, in which a row has a bar for every series.
type Clusters struct {
	// Series names the bars of a row, and has at most MaxSeries.
	Series []string
	Panels []Panel
}

// A Panel is the rows of one scale. A row's title is its label, and it has an estimate for each series.
type Panel struct {
	Axis string
	Rows []Group
}

const (
	clusterBar     = vg.Length(9)
	clusterPadding = vg.Length(6)
)

func (c Clusters) legend() (l legend) {
	for i, name := range c.Series {
		l = append(l, legendEntry{name, func(canvas draw.Canvas, at vg.Point) {
			fill(canvas, tint(palette[i], 0.7), box(at.X-swatchWidth/2, at.Y-3.5, at.X+swatchWidth/2, at.Y+3.5))
		}})
	}
	return l
}

func (c Clusters) rowHeight() vg.Length { return vg.Length(len(c.Series))*clusterBar + clusterPadding }

func (c Clusters) panelHeight(p Panel) vg.Length {
	return vg.Length(len(p.Rows))*c.rowHeight() + axisHeight + gap
}

func (c Clusters) height(width vg.Length) vg.Length {
	h := c.legend().height(width)
	for _, p := range c.Panels {
		h += c.panelHeight(p)
	}
	return h
}

func (c Clusters) draw(canvas draw.Canvas) {
	canvas = c.legend().draw(canvas)
	var left, right vg.Length
	for _, p := range c.Panels {
		for _, row := range p.Rows {
			left = max(left, wrap(labelStyle, row.Title, labelShare*canvas.Size().X).width())
			for _, e := range row.Rows {
				right = max(right, smallStyle.Width(e.Text))
			}
		}
	}
	for _, p := range c.Panels {
		canvas.Min.Y = canvas.Max.Y - c.panelHeight(p)
		c.drawPanel(draw.Crop(canvas, 0, 0, 0, -gap), p, left+gap, right+gap)
		canvas.Max.Y = canvas.Min.Y
	}
}

func (c Clusters) drawPanel(canvas draw.Canvas, p Panel, left, right vg.Length) {
	var scale extent
	scale.add(0)
	for _, row := range p.Rows {
		for _, e := range row.Rows {
			scale.add(e.Value, e.Low, e.High)
		}
	}
	axes := rowPlot(p.Axis, scale.padded(0.01), canvas.Size().X-left-right)
	drawAxes(draw.Crop(canvas, left, -right, 0, 0), axes, func(a area) {
		for i, row := range p.Rows {
			a.Max.Y = canvas.Max.Y - vg.Length(i)*c.rowHeight()
			if a.Min.Y = a.Max.Y - c.rowHeight(); i%2 == 0 {
				fill(canvas, paper, box(canvas.Min.X, a.Min.Y, canvas.Max.X, a.Max.Y))
			}
			a.verticalGrid()
			wrap(labelStyle, row.Title, labelShare*canvas.Size().X).
				drawBeside(canvas, canvas.Min.X+left-gap+2, a.Center().Y, draw.XRight)
			for series, e := range row.Rows {
				if math.IsNaN(e.Value) {
					continue
				}
				y, half := a.Max.Y-clusterPadding/2-(vg.Length(series)+0.5)*clusterBar, clusterBar/2-0.7
				fill(canvas, tint(palette[series], 0.7), box(a.x(0), y-half, a.x(e.Value), y+half))
				e.whisker(a, ink, y)
				oneLine(smallStyle, e.Text).drawBeside(canvas, a.x(max(0, e.High))+4, y, draw.XLeft)
			}
		}
	})
}
