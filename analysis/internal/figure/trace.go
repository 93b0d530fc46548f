package figure

import (
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Trace stacks signals over one time axis, with stretches of time shaded behind them.
type Trace struct {
	TimeLabel string
	Signals   []Signal
	// Kinds names up to MaxSeries kinds of shading.
	Kinds  []Kind
	Shades []Shade
	// Marks are times to point at, and MarkName says what happened then.
	Marks    []float64
	MarkName string
}

// A Signal is one panel of a trace. Each of its lines is a stretch without a gap.
type Signal struct {
	Label string
	Lines [][]Reading
}

// A Reading is a signal's mean and extremes around a time. The mean is drawn as a line in a band.
type Reading struct{ Time, Mean, Low, High float64 }

// A Kind is what some stretches of time have in common.
type Kind struct {
	Name   string
	Colour Colour
}

// A Shade is a stretch of time of one of Trace.Kinds.
type Shade struct {
	Start, End float64
	Kind       int
}

const (
	mainSignalHeight = vg.Length(140)
	signalHeight     = vg.Length(70)
)

// shade tints r and caps it in full colour, since pale tints alone are hard to tell apart.
func shade(c draw.Canvas, colour Colour, r vg.Rectangle, capHeight vg.Length) {
	fill(c, tint(palette[colour], 0.22), r)
	if capHeight > 0 {
		fill(c, palette[colour], box(r.Min.X, r.Max.Y-capHeight, r.Max.X, r.Max.Y))
	}
}

func (t Trace) legend() (l legend) {
	for _, kind := range t.Kinds {
		l = append(l, legendEntry{kind.Name, func(c draw.Canvas, at vg.Point) {
			shade(c, kind.Colour, box(at.X-swatchWidth/2, at.Y-4, at.X+swatchWidth/2, at.Y+4), 5)
		}})
	}
	if len(t.Marks) > 0 {
		l = append(l, legendEntry{t.MarkName, func(c draw.Canvas, at vg.Point) { wedge.draw(c, alert, at) }})
	}
	return l
}

func (t Trace) height(width vg.Length) vg.Length {
	return t.legend().height(width) + mainSignalHeight + vg.Length(len(t.Signals)-1)*signalHeight + axisHeight
}

func (t Trace) draw(c draw.Canvas) {
	c = t.legend().draw(c)
	times, values := t.extents()
	for i, s := range t.Signals {
		p := newPlot()
		horizontal(&p.X, t.TimeLabel, times.padded(0.005), 12, c.Size().X-yAxisRoom)
		h, ticks := signalHeight, 4
		if i == 0 {
			h, ticks = mainSignalHeight, 7
		}
		linear(&p.Y, s.Label, values[i].padded(0.08), ticks)
		drawAxes(stacked(&c, p, h, i == len(t.Signals)-1), p, func(a area) { t.drawSignal(a, s, i == 0) })
	}
}

func (t Trace) extents() (times extent, values []extent) {
	values = make([]extent, len(t.Signals))
	for i, s := range t.Signals {
		for _, line := range s.Lines {
			for _, r := range line {
				times.add(r.Time)
				values[i].add(r.Low, r.High)
			}
		}
	}
	for _, s := range t.Shades {
		times.add(s.Start, s.End)
	}
	times.add(t.Marks...)
	return times, values
}

func (t Trace) drawSignal(a area, s Signal, marked bool) {
	var capHeight vg.Length
	if marked {
		capHeight = 5
	}
	for _, span := range t.Shades {
		shade(a.Canvas, t.Kinds[span.Kind].Colour, box(a.x(span.Start), a.Min.Y, a.x(span.End), a.Max.Y), capHeight)
	}
	a.horizontalGrid()
	for _, line := range s.Lines {
		drawReadings(a, line)
	}
	if marked {
		a.mark(t.Marks)
	}
}

// mark points at places on the x axis, given in order, from above.
func (a area) mark(places []float64) {
	last := vg.Length(math.Inf(-1))
	for _, place := range places {
		if x := a.x(place); x >= last+1 {
			wedge.draw(a.Canvas, alert, vg.Point{X: x, Y: a.Max.Y + 3})
			last = x
		}
	}
}

func drawReadings(a area, line []Reading) {
	means, band := make([]vg.Point, len(line)), make([]vg.Point, 2*len(line))
	for i, r := range line {
		means[i], band[i], band[len(band)-1-i] = a.at(r.Time, r.Mean), a.at(r.Time, r.High), a.at(r.Time, r.Low)
	}
	grey := tint(slate, 0.5)
	a.FillPolygon(grey, band)
	a.StrokeLines(pen(grey, 0.4), band) // a spike is too narrow to show by its fill alone
	a.StrokeLines(pen(ink, 0.6), means)
}
