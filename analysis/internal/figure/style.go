package figure

import (
	"image/color"
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// MaxSeries is how many series one chart can tell apart.
const MaxSeries = 6

// palette is taken from Okabe and Ito's colours, which stay distinct under colour blindness.
// Series differ in marker too, for print in grey.
var palette = [MaxSeries + 1]color.RGBA{
	rgb(0x0072B2), rgb(0xD55E00), rgb(0x009E73), rgb(0xCC79A7), rgb(0xE69F00), rgb(0x56B4E9), Grey: slate,
}

// A Colour is one of the MaxSeries colours, from 0, or Grey.
type Colour int

// Grey is for what stands for no one series.
const Grey Colour = MaxSeries

var (
	ink   = rgb(0x1B1F24)
	slate = rgb(0x57606A)
	mist  = rgb(0xE4E7EB)
	paper = rgb(0xF5F6F8)
	alert = rgb(0xB34700)
)

func rgb(hex uint32) color.RGBA {
	return color.RGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 255}
}

// tint mixes a colour with white. Some publishers refuse transparency, so no figure uses it.
func tint(c color.RGBA, strength float64) color.RGBA {
	mix := func(v uint8) uint8 { return uint8(255 - strength*float64(255-v)) }
	return color.RGBA{R: mix(c.R), G: mix(c.G), B: mix(c.B), A: 255}
}

func pen(clr color.Color, w vg.Length) draw.LineStyle { return draw.LineStyle{Color: clr, Width: w} }

func box(x0, y0, x1, y1 vg.Length) vg.Rectangle {
	return vg.Rectangle{Min: vg.Point{X: x0, Y: y0}, Max: vg.Point{X: x1, Y: y1}}
}

func fill(c draw.Canvas, clr color.Color, r vg.Rectangle) {
	c.SetColor(clr)
	c.Fill(r.Path())
}

func centre(r vg.Rectangle) vg.Point { return r.Min.Add(r.Max).Scale(0.5) }

// whisker joins the ends of an interval, if both are known. A cross-bar reaches from each to both sides.
func whisker(a area, clr color.Color, low, high, reach vg.Point) {
	if !math.IsNaN(float64(low.X + low.Y + high.X + high.Y)) {
		a.StrokeLines(pen(clr, 0.7), []vg.Point{low, high},
			[]vg.Point{low.Sub(reach), low.Add(reach)}, []vg.Point{high.Sub(reach), high.Add(reach)})
	}
}

// A marker is a regular polygon whose first corner is turn radians from the top.
type marker struct {
	corners int
	turn    float64
	radius  vg.Length
}

var (
	circle   = marker{20, 0, 2.2}
	square   = marker{4, math.Pi / 4, 2.8}
	triangle = marker{3, 0, 3.1}
	diamond  = marker{4, 0, 3}
	wedge    = marker{3, math.Pi, 3.1}
	pentagon = marker{5, 0, 2.7}
	markers  = [MaxSeries]marker{circle, square, triangle, diamond, wedge, pentagon}
)

func (m marker) draw(c draw.Canvas, clr color.Color, at vg.Point) {
	points := make([]vg.Point, m.corners)
	for i := range points {
		sin, cos := math.Sincos(m.turn + 2*math.Pi*float64(i)/float64(m.corners))
		points[i] = at.Add(vg.Point{X: m.radius * vg.Length(sin), Y: m.radius * vg.Length(cos)})
	}
	c.FillPolygon(clr, points)
}

// A Legend flows its keys in lines above a chart.
type Legend []Key

// A Key names what has some colour.
type Key struct {
	Name   string
	Colour Colour
	swatch func(c draw.Canvas, r vg.Rectangle)
}

const swatchWidth = vg.Length(16)

// layout calls place with the top left corner of each key, relative to the legend's, and returns the height.
func (l Legend) layout(width vg.Length, place func(e Key, name block, x, down vg.Length)) vg.Length {
	var x, down, lineHeight vg.Length
	for _, e := range l {
		name := wrap(labelStyle, e.Name, width-swatchWidth-4)
		w := swatchWidth + 4 + name.width()
		if x > 0 && x+w > width {
			x, down, lineHeight = 0, down+lineHeight, 0
		}
		place(e, name, x, down)
		x, lineHeight = x+w+12, max(lineHeight, name.height()+4)
	}
	return down + lineHeight
}

func (l Legend) height(width vg.Length) vg.Length {
	return l.layout(width, func(Key, block, vg.Length, vg.Length) {})
}

// draw returns the canvas that is left below the legend.
func (l Legend) draw(c draw.Canvas) draw.Canvas {
	h := l.layout(c.Size().X, func(e Key, name block, x, down vg.Length) {
		left, top := c.Min.X+x, c.Max.Y-down
		e.swatch(c, box(left, top-name.lineHeight()+0.5, left+swatchWidth, top-0.5))
		name.draw(c, left+swatchWidth+4, top, draw.XLeft)
	})
	return draw.Crop(c, 0, 0, 0, -h)
}
