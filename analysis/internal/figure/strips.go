package figure

import (
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Strips stacks panels that each have a point for every one of any number of items, which are numbered from 1.
type Strips struct {
	XLabel string
	Panels []Strip
	// Marked are the items to point at above the panels, and MarkName says why.
	Marked   []float64
	MarkName string
}

// A Strip has an estimate for each item. One with a label stands out.
type Strip struct {
	Axis  string
	Items []Estimate
}

const (
	stripHeight = vg.Length(78)
	// mostWhiskers fit side by side.
	mostWhiskers = 100
)

func (s Strips) legend() legend { return Trace{Marks: s.Marked, MarkName: s.MarkName}.legend() }

func (s Strips) height(width vg.Length) vg.Length {
	return s.legend().height(width) + vg.Length(len(s.Panels))*stripHeight + axisHeight
}

func (s Strips) draw(c draw.Canvas) {
	c = s.legend().draw(c)
	for i, strip := range s.Panels {
		var values extent
		for _, e := range strip.Items {
			values.add(e.Value, e.Low, e.High)
		}
		p, items := newPlot(), len(strip.Items)
		horizontal(&p.X, s.XLabel, extent{0.5, float64(items) + 0.5, true}.padded(0.01), min(12, items), c.Size().X-yAxisRoom)
		linear(&p.Y, strip.Axis, values.padded(0.12), 4)
		drawAxes(stacked(&c, p, stripHeight, i == len(s.Panels)-1), p, func(a area) {
			a.horizontalGrid()
			strip.draw(a)
			if i == 0 {
				a.mark(s.Marked)
			}
		})
	}
}

// stacked takes a panel off the top of c. The panels' tick labels differ, but their x axes must line up at both ends,
// and only the last has labels on that.
func stacked(c *draw.Canvas, p *plot.Plot, height vg.Length, last bool) draw.Canvas {
	panel := draw.Crop(*c, 0, 0, 0, -gap)
	p.Y.Label.Padding += yAxisRoom - (p.DataCanvas(panel).Min.X - panel.Min.X)
	if c.Max.Y -= height; !last {
		panel.Max.X = p.DataCanvas(panel).Max.X
		p.X.Label.Text, p.X.Tick.Marker = "", plot.ConstantTicks{}
		panel.Min.Y = c.Max.Y
	}
	return panel
}

// draw leaves out the labels that would collide.
func (s Strip) draw(a area) {
	dot := marker{6, 0, min(2.6, max(1, 16/vg.Length(math.Sqrt(float64(len(s.Items))))))}
	var labelled []vg.Rectangle
	for i, e := range s.Items {
		pt := Point{float64(i + 1), e.Value, e.Low, e.High}
		if len(s.Items) > mostWhiskers {
			pt.Low = math.NaN()
		}
		if math.IsNaN(e.Value) {
			continue
		} else if e.Label == "" {
			pt.draw(a, palette[0], dot)
			continue
		}
		pt.draw(a, alert, square)
		label, at := oneLine(smallStyle, e.Label), a.at(pt.X, pt.Y)
		if at.X += 5; at.X+label.width() > a.Max.X {
			at.X -= label.width() + 10
		}
		room := box(at.X, at.Y-5, at.X+label.width(), at.Y+5)
		if at.X > a.Min.X && !slices.ContainsFunc(labelled, func(r vg.Rectangle) bool {
			return r.Min.X < room.Max.X && room.Min.X < r.Max.X && r.Min.Y < room.Max.Y && room.Min.Y < r.Max.Y
		}) {
			labelled = append(labelled, room)
			label.drawBeside(a.Canvas, at.X, at.Y, draw.XLeft)
		}
	}
}
