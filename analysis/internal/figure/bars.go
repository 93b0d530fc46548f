package figure

import (
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
)

// A Bar is a value with its interval.
type Bar struct {
	Value, Low, High float64
	// Text is the value in words, printed at the end of the row.
	Text   string
	Colour Colour
}

// A Row is one or more bars beside a label. Neighbours with the same Title stand under it, and those with the same
// Axis above it, on one scale.
type Row struct {
	Axis, Title, Label string
	Bars               []Bar
}

// Bars shows values as bars from zero, row by row, so that any number of names stays readable.
type Bars struct {
	legend  Legend
	scales  map[string]extent
	padding vg.Length
	rows    []barRow
}

type barRow struct {
	Row
	title, label block
}

// NewBars lays out at least one row, for a figure of some width. Any series name the colours, from the first.
func NewBars(rows []Row, figure Width, series ...string) Bars {
	const labelShare = 0.36 // of the width is the most that the labels take
	width := figure - 2*margin
	b := Bars{scales: map[string]extent{}, padding: min(11, max(1.4, 90/vg.Length(len(rows))))}
	for i, name := range series {
		b.legend = append(b.legend, Key{name, Colour(i), Bar{Colour: Colour(i)}.fill})
	}
	for _, r := range rows {
		scale := b.scales[r.Axis]
		for _, bar := range r.Bars {
			scale.add(0, bar.Value, bar.Low, bar.High)
		}
		b.scales[r.Axis] = scale
		b.rows = append(b.rows, barRow{r, wrap(titleStyle, r.Title, width), wrap(labelStyle, r.Label, labelShare*width)})
	}
	return b
}

// Split gives charts that each fit on a page. They are equal parts, so that none is left with a row or two.
func (b Bars) Split() (charts []Bars) {
	parts := int(math.Ceil(float64(b.height(PageWidth) / maxHeight)))
	for b.rows = range slices.Chunk(b.rows, (len(b.rows)+parts-1)/parts) {
		charts = append(charts, b)
	}
	return charts
}

// Len is the number of rows that the chart shows.
func (b Bars) Len() int { return len(b.rows) }

func (b Bars) panels() [][]barRow {
	return lists.Partition(b.rows, func(r barRow) string { return r.Axis })
}

// titleAbove is the title of row i, if the row is the first under it.
func titleAbove(rows []barRow, i int) (title block, height vg.Length) {
	if rows[i].Title == "" || i > 0 && rows[i].Title == rows[i-1].Title {
		return block{style: titleStyle}, 0
	}
	return rows[i].title, rows[i].title.height() + 5
}

func (b Bars) rowHeight(r barRow) vg.Length {
	return max(r.label.height(), vg.Length(len(r.Bars))*r.label.lineHeight()) + b.padding
}

func (b Bars) panelHeight(rows []barRow) vg.Length {
	h := axisHeight
	for i, r := range rows {
		_, titleHeight := titleAbove(rows, i)
		h += titleHeight + b.rowHeight(r)
	}
	return h
}

func (b Bars) height(width vg.Length) vg.Length {
	h := b.legend.height(width) - gap
	for _, rows := range b.panels() {
		h += b.panelHeight(rows) + gap
	}
	return h
}

func (b Bars) draw(c draw.Canvas) {
	c = b.legend.draw(c)
	var left, right vg.Length
	for _, r := range b.rows {
		left = max(left, r.label.width())
		for _, bar := range r.Bars {
			right = max(right, labelStyle.Width(bar.Text))
		}
	}
	for _, rows := range b.panels() {
		c.Min.Y = c.Max.Y - b.panelHeight(rows)
		b.drawPanel(c, rows, left, right)
		c.Max.Y = c.Min.Y - gap
	}
}

// drawPanel draws the rows of one axis, with so much room for their labels and texts.
func (b Bars) drawPanel(c draw.Canvas, rows []barRow, left, right vg.Length) {
	inner, axes := draw.Crop(c, left+gap, -right-2*gap, 0, 0), newPlot()
	horizontal(&axes.X, " ", b.scales[rows[0].Axis].padded(0.03), 8, inner.Size().X)
	axes.Y.Width = 0
	a, top := area{axes.DataCanvas(inner), axes}, c.Max.Y
	// The label of a narrow axis reaches under the rows' names, where the plot's own would squeeze the axis.
	axis := oneLine(labelStyle, rows[0].Axis)
	axis.draw(c, min(a.Center().X, c.Max.X-axis.width()/2), c.Min.Y+axis.height(), draw.XCenter)
	for i, r := range rows {
		title, titleHeight := titleAbove(rows, i)
		title.draw(c, c.Min.X, top-3, draw.XLeft)
		a.Max.Y = top - titleHeight
		if a.Min.Y = a.Max.Y - b.rowHeight(r); i%2 == 0 {
			fill(c, paper, box(c.Min.X, a.Min.Y, c.Max.X, a.Max.Y))
		}
		a.verticalGrid()
		r.label.drawBeside(c, c.Min.X+left+2, a.Center().Y, draw.XRight)
		half := min(5, 3+b.padding/4/vg.Length(len(r.Bars)))
		for k, bar := range r.Bars {
			y := a.Center().Y + (vg.Length(len(r.Bars)-1)/2-vg.Length(k))*r.label.lineHeight()
			if !math.IsNaN(bar.Value) {
				bar.fill(c, box(a.x(0), y-half, a.x(bar.Value), y+half))
				whisker(a, ink, vg.Point{X: a.x(bar.Low), Y: y}, vg.Point{X: a.x(bar.High), Y: y}, vg.Point{Y: 2})
			}
			oneLine(labelStyle, bar.Text).drawBeside(c, c.Max.X-2, y, draw.XRight)
		}
		top = a.Min.Y
	}
	axes.Draw(inner)
}

func (b Bar) fill(c draw.Canvas, r vg.Rectangle) { fill(c, tint(palette[b.Colour], 0.55), r) }
