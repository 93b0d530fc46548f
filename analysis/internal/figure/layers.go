package figure

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
)

// A Point is a value Y at X, and the range around it if it has one.
type Point struct{ X, Y, Low, High float64 }

// At is a point without a range.
func At(x, y float64) Point { return Point{x, y, math.NaN(), math.NaN()} }

// add makes room for some points, and for a layer that shows them.
func (p *Plot) add(points []Point, layer func(area)) {
	for _, pt := range points {
		p.xs.add(pt.X)
		p.ys.add(pt.Y, pt.Low, pt.High)
	}
	p.front = append(p.front, layer)
}

func (a area) path(points []Point) []vg.Point {
	return lists.Map(points, func(pt Point) vg.Point { return a.at(pt.X, pt.Y) })
}

func (pt Point) draw(a area, clr color.Color, m marker) {
	whisker(a, clr, a.at(pt.X, pt.Low), a.at(pt.X, pt.High), vg.Point{X: 2})
	m.draw(a.Canvas, clr, a.at(pt.X, pt.Y))
}

// Curve adds one of up to MaxSeries series of points, and a line. That may be the points themselves, in order of X.
func (p *Plot) Curve(name string, colour Colour, points, line []Point) {
	clr, m := palette[colour], markers[len(p.Legend)]
	p.Legend = append(p.Legend, Key{name, colour, func(c draw.Canvas, r vg.Rectangle) {
		c.StrokeLine2(pen(clr, 1.1), r.Min.X, centre(r).Y, r.Max.X, centre(r).Y)
		m.draw(c, clr, centre(r))
	}})
	p.add(slices.Concat(points, line), func(a area) {
		a.StrokeLines(pen(clr, 1.1), a.path(line))
		for _, pt := range points {
			pt.draw(a, clr, m)
		}
	})
}

// Signal adds a stretch of readings without a gap, as a line in the band of their ranges.
func (p *Plot) Signal(line []Point) {
	p.add(line, func(a area) {
		band, grey := make([]vg.Point, 2*len(line)), tint(slate, 0.5)
		for i, pt := range line {
			band[i], band[len(band)-1-i] = a.at(pt.X, pt.High), a.at(pt.X, pt.Low)
		}
		a.FillPolygon(grey, band)
		a.StrokeLines(pen(grey, 0.4), band) // a spike is too narrow to show by its fill alone
		a.StrokeLines(pen(ink, 0.6), a.path(line))
	})
}

// Histogram adds the counts in the bins between consecutive edges.
func (p *Plot) Histogram(edges, counts []float64) {
	low, high := edges[0], edges[len(counts)]
	outline := []Point{{X: high}, {X: low}}
	for i, count := range counts {
		outline = append(outline, Point{X: edges[i], Y: count}, Point{X: edges[i+1], Y: count})
	}
	p.add(outline, func(a area) { a.FillPolygon(palette[0], a.path(outline)) })
	p.xs.add(0.98*high, 1.02*low) // A narrow peak should look narrow, not be magnified to its last digit.
	p.ys.add(4)                   // The ticks are then whole numbers.
	p.counts = true
}

// An Item is a point among those of any number of things, whose X counts them from 1. One with a label stands out.
type Item struct {
	Point
	Label string
}

// Items adds a dot for each item. It leaves out the labels that would collide, and whiskers that would.
func (p *Plot) Items(items []Item) {
	const mostWhiskers = 100
	dot := marker{6, 0, min(2.6, max(1, 16/vg.Length(math.Sqrt(float64(len(items))))))}
	p.items = len(items)
	p.xs.add(0.5, float64(len(items))+0.5)
	p.add(lists.Map(items, func(item Item) Point { return item.Point }), func(a area) {
		var labelled []vg.Rectangle
		for _, item := range items {
			if len(items) > mostWhiskers {
				item.Low = math.NaN()
			}
			switch {
			case math.IsNaN(item.Y):
			case item.Label == "":
				item.draw(a, palette[0], dot)
			default:
				item.draw(a, alert, square)
				labelled = item.drawLabel(a, labelled)
			}
		}
	})
}

// drawLabel puts the label beside the item if that is not taken, and returns what is taken then.
func (item Item) drawLabel(a area, taken []vg.Rectangle) []vg.Rectangle {
	label, at := oneLine(smallStyle, item.Label), a.at(item.X, item.Y)
	if at.X += 5; at.X+label.width() > a.Max.X {
		at.X -= label.width() + 10
	}
	room := box(at.X, at.Y-5, at.X+label.width(), at.Y+5)
	if at.X <= a.Min.X || slices.ContainsFunc(taken, func(r vg.Rectangle) bool {
		return r.Min.X < room.Max.X && room.Min.X < r.Max.X && r.Min.Y < room.Max.Y && room.Min.Y < r.Max.Y
	}) {
		return taken
	}
	label.drawBeside(a.Canvas, at.X, at.Y, draw.XLeft)
	return append(taken, room)
}

// Shade tints some stretches of the x axis, each from one number to another, behind all the plots. It caps them in
// full colour, since pale tints alone are hard to tell apart.
func (s Stack) Shade(name string, colour Colour, stretches [][2]float64) {
	shade := func(c draw.Canvas, r vg.Rectangle) { fill(c, tint(palette[colour], 0.22), r) }
	capped := func(c draw.Canvas, r vg.Rectangle) {
		shade(c, r)
		fill(c, palette[colour], box(r.Min.X, r.Max.Y-5, r.Max.X, r.Max.Y))
	}
	s[0].Legend = append(s[0].Legend, Key{name, colour, capped})
	paint := []func(draw.Canvas, vg.Rectangle){capped, shade}
	for i, p := range s {
		for _, x := range stretches {
			p.xs.add(x[:]...)
			p.behind = append(p.behind, func(a area) { paint[min(i, 1)](a.Canvas, box(a.x(x[0]), a.Min.Y, a.x(x[1]), a.Max.Y)) })
		}
	}
}

// Mark points from above at any places on the x axis, given in order.
func (s Stack) Mark(name string, places []float64) {
	if len(places) == 0 {
		return
	}
	s[0].Legend = append(s[0].Legend, Key{name, Grey, func(c draw.Canvas, r vg.Rectangle) { wedge.draw(c, alert, centre(r)) }})
	s[0].xs.add(places...)
	s[0].add(nil, func(a area) {
		last := vg.Length(math.Inf(-1))
		for _, place := range places {
			if x := a.x(place); x >= last+1 {
				wedge.draw(a.Canvas, alert, vg.Point{X: x, Y: a.Max.Y + 3})
				last = x
			}
		}
	})
}
