package figure

import (
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	// axisHeight and yAxisRoom hold an axis's ticks, their labels and its own label.
	axisHeight = vg.Length(27)
	yAxisRoom  = vg.Length(40)
	gap        = vg.Length(6)
)

// An extent is the range of some numbers. The zero value holds none.
type extent struct {
	low, high float64
	known     bool
}

func (e *extent) add(values ...float64) {
	for _, v := range values {
		switch {
		case math.IsNaN(v) || math.IsInf(v, 0):
		case e.known:
			e.low, e.high = min(e.low, v), max(e.high, v)
		default:
			*e = extent{v, v, true}
		}
	}
}

// padded widens the extent by a share of its length on both sides, and gives a single value some room.
func (e extent) padded(share float64) extent {
	pad := share * (e.high - e.low)
	if e.high-e.low <= 1e-9*math.Abs(e.high) {
		pad = max(1, 0.01*math.Abs(e.high))
	}
	return extent{e.low - pad, e.high + pad, true}
}

// linear makes a an axis over e with at most n+1 ticks at round numbers.
func linear(a *plot.Axis, label string, e extent, n int) {
	least := (e.high - e.low) / float64(n)
	step := math.Pow10(int(math.Floor(math.Log10(least))))
	for _, factor := range []float64{2, 2.5, 2} { // 1, 2, 5, 10
		if step < least {
			step *= factor
		}
	}
	decimals := max(0, -int(math.Floor(math.Log10(step)+1e-9)))
	var ticks plot.ConstantTicks
	for i := math.Ceil(e.low / step); i*step <= e.high; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: Number(i*step, decimals)})
	}
	a.Label.Text, a.Min, a.Max, a.Tick.Marker = label, e.low, e.high, ticks
}

// horizontal is linear with as many of n ticks as leave space between their labels in room.
func horizontal(a *plot.Axis, label string, e extent, n int, room vg.Length) {
	for ; n > 0; n-- {
		linear(a, label, e, n)
		ticks := a.Tick.Marker.Ticks(0, 0)
		if len(ticks) < 2 {
			return
		}
		widest := max(smallStyle.Width(ticks[0].Label), smallStyle.Width(ticks[len(ticks)-1].Label))
		if room*vg.Length((ticks[1].Value-ticks[0].Value)/(e.high-e.low)) > widest+gap {
			return
		}
	}
}

// logarithmic makes a an axis over e, which must be positive, with ticks at powers of two.
func logarithmic(a *plot.Axis, label string, e extent, room vg.Length, format func(float64) string) {
	powers := extent{math.Log2(e.low), math.Log2(e.high), true}.padded(0.04)
	stride := math.Ceil((powers.high - powers.low) / float64(room/41))
	var ticks plot.ConstantTicks
	for p := stride * math.Ceil(powers.low/stride); p <= powers.high; p += stride {
		ticks = append(ticks, plot.Tick{Value: math.Exp2(p), Label: format(math.Exp2(p))})
	}
	if len(ticks) < 2 {
		ticks = plot.ConstantTicks{{Value: e.low, Label: format(e.low)}, {Value: e.high, Label: format(e.high)}}
	}
	a.Label.Text, a.Min, a.Max, a.Tick.Marker = label, math.Exp2(powers.low), math.Exp2(powers.high), ticks
	a.Scale = plot.LogScale{}
}

// Number formats v with a typographic minus sign, and no sign on a value that rounds to zero.
func Number(v float64, decimals int) string {
	s := strconv.FormatFloat(math.Abs(v), 'f', decimals, 64)
	if v < 0 && strings.Trim(s, "0.") != "" {
		return "−" + s
	}
	return s
}

// newPlot returns empty axes in the house style. Its y axis stays hidden until it is given ticks.
func newPlot() *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	for _, a := range []*plot.Axis{&p.X, &p.Y} {
		a.Label.TextStyle.Font, a.Label.TextStyle.Color, a.Label.Padding = labelStyle.Font, ink, 4
		a.Tick.Label.Font, a.Tick.Label.Color = smallStyle.Font, slate
		a.LineStyle, a.Tick.LineStyle = pen(slate, 0.5), pen(slate, 0.5)
		a.Tick.Length, a.Padding = 3, 0
	}
	p.X.Tick.Label.YAlign = draw.YTop - 0.2 // clear of the tick marks
	p.Y.Min, p.Y.Max, p.Y.Tick.Marker = 0, 1, plot.ConstantTicks{}
	return p
}

// An area is the inside of a pair of axes.
type area struct {
	draw.Canvas
	plot *plot.Plot
}

func (a area) x(v float64) vg.Length    { return a.X(a.plot.X.Norm(v)) }
func (a area) y(v float64) vg.Length    { return a.Y(a.plot.Y.Norm(v)) }
func (a area) at(x, y float64) vg.Point { return vg.Point{X: a.x(x), Y: a.y(y)} }

func (a area) verticalGrid() {
	for _, t := range a.plot.X.Tick.Marker.Ticks(0, 0) {
		a.StrokeLine2(gridPen(t.Value), a.x(t.Value), a.Min.Y, a.x(t.Value), a.Max.Y)
	}
}

func (a area) horizontalGrid() {
	for _, t := range a.plot.Y.Tick.Marker.Ticks(0, 0) {
		a.StrokeLine2(gridPen(t.Value), a.Min.X, a.y(t.Value), a.Max.X, a.y(t.Value))
	}
}

func gridPen(value float64) draw.LineStyle {
	if value == 0 {
		return pen(slate, 0.5)
	}
	return pen(mist, 0.5)
}
