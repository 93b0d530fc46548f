package figure

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Curves shows up to MaxSeries series of estimates against a swept number.
type Curves struct {
	XLabel, YLabel string
	// LogTick, if set, makes the x axis logarithmic and labels its ticks.
	LogTick func(float64) string
	// ShowZero keeps zero on the y axis.
	ShowZero bool
	Series   []Series
}

// A Series is a named curve, with its points in order of X.
type Series struct {
	Name   string
	Colour Colour
	Points []Point
	// Line, if set, is drawn in place of the one through the points.
	Line []Point
}

// A Point is a known value Y at X, and its interval if it has one.
type Point struct{ X, Y, Low, High float64 }

func (cv Curves) legend() (l legend) {
	for i, s := range cv.Series {
		l = append(l, legendEntry{s.Name, func(c draw.Canvas, at vg.Point) {
			c.StrokeLine2(pen(palette[s.Colour], 1.1), at.X-swatchWidth/2, at.Y, at.X+swatchWidth/2, at.Y)
			markers[i].draw(c, palette[s.Colour], at)
		}})
	}
	return l
}

func (cv Curves) height(width vg.Length) vg.Length {
	return cv.legend().height(width) + min(210, 0.7*width)
}

func (cv Curves) draw(c draw.Canvas) { cv.drawPlot(cv.legend().draw(c)) }

func (cv Curves) drawPlot(c draw.Canvas) {
	var xs, ys extent
	if cv.ShowZero {
		ys.add(0)
	}
	for _, s := range cv.Series {
		for _, pt := range slices.Concat(s.Points, s.Line) {
			xs.add(pt.X)
			ys.add(pt.Y, pt.Low, pt.High)
		}
	}
	p := newPlot()
	linear(&p.Y, cv.YLabel, ys.padded(0.05), min(8, int(c.Size().Y/18)))
	if cv.LogTick != nil {
		logarithmic(&p.X, cv.XLabel, xs, c.Size().X, cv.LogTick)
	} else {
		horizontal(&p.X, cv.XLabel, xs.padded(0.04), 12, c.Size().X-yAxisRoom)
	}
	drawAxes(c, p, func(a area) {
		a.horizontalGrid()
		for i, s := range cv.Series {
			s.draw(a, i)
		}
	})
}

func (s Series) draw(a area, marker int) {
	if s.Line == nil {
		s.Line = s.Points
	}
	var line []vg.Point
	for _, pt := range s.Line {
		line = append(line, a.at(pt.X, pt.Y))
	}
	a.StrokeLines(pen(palette[s.Colour], 1.1), line)
	for _, pt := range s.Points {
		pt.draw(a, palette[s.Colour], markers[marker])
	}
}

func (pt Point) draw(a area, clr color.Color, m marker) {
	if !math.IsNaN(pt.Low + pt.High) {
		x, low, high, whisker := a.x(pt.X), a.y(pt.Low), a.y(pt.High), pen(clr, 0.7)
		a.StrokeLine2(whisker, x, low, x, high)
		a.StrokeLine2(whisker, x-2, low, x+2, low)
		a.StrokeLine2(whisker, x-2, high, x+2, high)
	}
	m.draw(a.Canvas, clr, a.at(pt.X, pt.Y))
}
