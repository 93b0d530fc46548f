package figure

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// An Estimate is a value with its interval, on a labelled row.
type Estimate struct {
	Label            string
	Value, Low, High float64
	// Text is the value in words, printed at the end of the row.
	Text   string
	Colour Colour
}

// A Group is some estimates under a title.
type Group struct {
	Title string
	Rows  []Estimate
}

// labelShare of the width is the most that the rows' labels take.
const labelShare = 0.36

// Bars shows estimates as bars from zero, a row each, so that any number of names stays readable.
type Bars struct {
	axis    string
	scale   extent
	padding vg.Length
	rows    []barRow
}

type barRow struct {
	Estimate
	label block
	title block // of its group
}

// NewBars lays the groups' rows (at least one) out in order, on one scale, in as many charts as they need.
func NewBars(axis string, groups []Group, figure Width) []Bars {
	width := figure - 2*margin
	all := Bars{axis: axis}
	all.scale.add(0)
	for _, g := range groups {
		for _, e := range g.Rows {
			all.scale.add(e.Value, e.Low, e.High)
			all.rows = append(all.rows,
				barRow{e, wrap(labelStyle, e.Label, labelShare*width), wrap(titleStyle, g.Title, width)})
		}
	}
	all.padding = min(11, max(1.4, 90/vg.Length(len(all.rows))))
	// Equal parts, so that no chart is left with a row or two.
	parts := int(math.Ceil(float64(all.height(width) / maxHeight)))
	var charts []Bars
	for rows := range slices.Chunk(all.rows, (len(all.rows)+parts-1)/parts) {
		chart := all
		chart.rows = rows
		charts = append(charts, chart)
	}
	return charts
}

// Len is the number of estimates that the chart shows.
func (b Bars) Len() int { return len(b.rows) }

// titleAbove is the title of row i's group if the row is the first of it in this chart.
func (b Bars) titleAbove(i int) (title block, height vg.Length) {
	title = b.rows[i].title
	if len(title.lines) == 0 || i > 0 && slices.Equal(title.lines, b.rows[i-1].title.lines) {
		return block{style: titleStyle}, 0
	}
	return title, title.height() + 5
}

func (b Bars) rowHeight(r barRow) vg.Length {
	return max(r.label.height(), r.label.lineHeight()) + b.padding
}

func (b Bars) height(vg.Length) vg.Length {
	h := axisHeight
	for i, r := range b.rows {
		_, titleHeight := b.titleAbove(i)
		h += titleHeight + b.rowHeight(r)
	}
	return h
}

func (b Bars) draw(c draw.Canvas) {
	var left, right vg.Length
	for _, r := range b.rows {
		left, right = max(left, r.label.width()), max(right, labelStyle.Width(r.Text))
	}
	p := rowPlot(" ", b.scale.padded(0.03), c.Size().X-left-right-3*gap)
	drawAxes(draw.Crop(c, left+gap, -right-2*gap, 0, 0), p, func(a area) {
		// The label of a narrow axis reaches under the rows' names, where the plot's own would squeeze the axis.
		axis := oneLine(labelStyle, b.axis)
		axis.draw(c, min(a.Center().X, c.Max.X-axis.width()/2), c.Min.Y+axis.height(), draw.XCenter)
		top := c.Max.Y
		for i, r := range b.rows {
			title, titleHeight := b.titleAbove(i)
			title.draw(c, c.Min.X, top-3, draw.XLeft)
			top -= titleHeight
			row := a
			row.Max.Y, row.Min.Y = top, top-b.rowHeight(r)
			if i%2 == 0 {
				fill(c, paper, box(c.Min.X, row.Min.Y, c.Max.X, row.Max.Y))
			}
			row.verticalGrid()
			r.draw(row, min(5, 3+b.padding/4))
			r.label.drawBeside(c, c.Min.X+left+2, row.Center().Y, draw.XRight)
			oneLine(labelStyle, r.Text).drawBeside(c, c.Max.X-2, row.Center().Y, draw.XRight)
			top = row.Min.Y
		}
	})
}

func (r barRow) draw(a area, halfHeight vg.Length) {
	if math.IsNaN(r.Value) {
		return
	}
	clr, y := palette[r.Colour], a.Center().Y
	fill(a.Canvas, tint(clr, 0.55), box(a.x(0), y-halfHeight, a.x(r.Value), y+halfHeight))
	r.whisker(a, ink, y)
}

func (e Estimate) whisker(a area, clr color.Color, y vg.Length) {
	if math.IsNaN(e.Low + e.High) {
		return
	}
	low, high, line := a.x(e.Low), a.x(e.High), pen(clr, 0.7)
	a.StrokeLine2(line, low, y, high, y)
	a.StrokeLine2(line, low, y-2, low, y+2)
	a.StrokeLine2(line, high, y-2, high, y+2)
}

// rowPlot returns axes for rows of estimates: a scale along the bottom and nothing at the side.
func rowPlot(axis string, scale extent, room vg.Length) *plot.Plot {
	p := newPlot()
	horizontal(&p.X, axis, scale, 8, room)
	p.Y.Width = 0
	return p
}
