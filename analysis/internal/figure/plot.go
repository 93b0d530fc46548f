package figure

import (
	"cmp"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Plot is a pair of axes, which grow to hold what its methods add. It is a chart by itself, or one of a Stack or
// of Tiles.
type Plot struct {
	XLabel, YLabel string
	// LogTick, if set, makes the x axis logarithmic and labels its ticks.
	LogTick func(float64) string
	// ShowZero keeps zero on the y axis.
	ShowZero bool
	// Tall doubles the plot's height in a Stack.
	Tall bool
	// Legend names what has been added.
	Legend Legend

	xs, ys extent
	// items, if set, is the number of whole numbers on the x axis. counts is set if y is a count, from 0.
	items  int
	counts bool
	// These paint behind and in front of the grid.
	behind, front []func(area)
}

func (p *Plot) height(width vg.Length) vg.Length { return p.Legend.height(width) + min(210, 0.7*width) }

func (p *Plot) draw(c draw.Canvas) { p.drawBare(p.Legend.draw(c)) }

// drawBare leaves out the legend.
func (p *Plot) drawBare(c draw.Canvas) { p.paint(c, p.axes(p.xs, c.Size().X, c.Size().Y)) }

// axes span xs and the plot's own values, and leave a marker at either end clear of them.
func (p *Plot) axes(xs extent, width, height vg.Length) *plot.Plot {
	const clearance, tickRoom = 9, 18
	ys := p.ys
	if p.ShowZero {
		ys.add(0)
	}
	if ys = ys.padded(float64(clearance / height)); p.counts {
		ys.low = 0
	}
	axes, room := newPlot(), width-yAxisRoom
	linear(&axes.Y, p.YLabel, ys, min(8, int(height/tickRoom)))
	if p.LogTick != nil {
		logarithmic(&axes.X, p.XLabel, xs, width, p.LogTick)
	} else {
		horizontal(&axes.X, p.XLabel, xs.padded(float64(clearance/width)), min(12, cmp.Or(p.items, 12)), room)
	}
	return axes
}

func (p *Plot) paint(c draw.Canvas, axes *plot.Plot) {
	a := area{axes.DataCanvas(c), axes}
	for _, layer := range p.behind {
		layer(a)
	}
	a.horizontalGrid()
	for _, layer := range p.front {
		layer(a)
	}
	axes.Draw(c)
}

// A Stack is plots above each other that share their x axis. The first one's legend is that of all.
type Stack []*Plot

func (p *Plot) heightInStack() vg.Length {
	const usual = 76
	if p.Tall {
		return 2 * usual
	}
	return usual
}

func (s Stack) height(width vg.Length) vg.Length {
	h := s[0].Legend.height(width) + axisHeight
	for _, p := range s {
		h += p.heightInStack()
	}
	return h
}

// draw lines the x axes up at both ends, although the plots' tick labels differ. Only the last has labels on it.
func (s Stack) draw(c draw.Canvas) {
	c = s[0].Legend.draw(c)
	var xs extent
	for _, p := range s {
		xs.add(p.xs.low, p.xs.high)
	}
	for i, p := range s {
		panel, axes := draw.Crop(c, 0, 0, 0, -gap), p.axes(xs, c.Size().X, p.heightInStack())
		axes.Y.Label.Padding += yAxisRoom - (axes.DataCanvas(panel).Min.X - panel.Min.X)
		if c.Max.Y -= p.heightInStack(); i < len(s)-1 {
			panel.Max.X, panel.Min.Y = axes.DataCanvas(panel).Max.X, c.Max.Y
			axes.X.Label.Text, axes.X.Tick.Marker = "", plot.ConstantTicks{}
		}
		p.paint(panel, axes)
	}
}
