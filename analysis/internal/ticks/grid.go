// Package ticks finds the regular instants at which an energy counter steps, from polls of it.
//
// The host sees a step only somewhere between two polls, so its time is off by milliseconds, which
// over a one-second window is an error of 1%. The steps themselves are regular. Fitting a period to
// many of them and counting whole periods removes that error.
package ticks

import (
	"math"
	"slices"
	"sort"
)

const (
	// seedGaps is how many gaps between consecutive steps give the first estimate of the period.
	seedGaps = 3
	// offGrid is how far, in periods, a step may lie from the grid before the grid starts afresh.
	offGrid = 0.3
)

// A Poll is one successful read of the counter.
type Poll struct {
	StartS, EndS float64
	EnergyMJ     int64
}

// A step is a change of the counter between two polls.
type step struct {
	atS    float64
	gapS   float64 // between the starts of the two polls
	sigmaS float64 // of atS
}

// A Grid is fitted to polls as they arrive, in order of time. The zero value is ready.
type Grid struct {
	last    Poll
	pending []step // until there is a period
	polls   int
	changes int

	periodS float64
	located []step
	index   float64 // of the last located step in its stretch
	// The stretch is the steps since the grid last started afresh. All stretches share the slope.
	stretch  line
	sxx, sxy float64 // of the stretches before
}

// Add takes the next poll.
func (g *Grid) Add(p Poll) {
	before := g.last
	g.last = p
	if g.polls++; g.polls == 1 || p.EnergyMJ == before.EnergyMJ {
		return
	}
	g.changes++
	read := min(before.EndS-before.StartS, p.EndS-p.StartS)
	s := step{
		atS: (before.StartS + p.StartS + read) / 2, gapS: p.StartS - before.StartS,
		sigmaS: max(1e-4, p.EndS-before.StartS-read) / math.Sqrt(12),
	}
	if g.periodS == 0 {
		g.seed(s)
	} else {
		g.locate(s)
	}
}

// seed waits for consecutive steps that were each caught between two close polls.
func (g *Grid) seed(s step) {
	const kept = 64
	g.pending = append(g.pending[max(0, len(g.pending)-kept):], s)
	var gaps []float64
	for i := 1; i < len(g.pending); i++ {
		a, b := g.pending[i-1], g.pending[i]
		if gap := b.atS - a.atS; max(a.gapS, b.gapS) < 0.4*gap {
			gaps = append(gaps, gap)
		}
	}
	if len(gaps) < seedGaps {
		return
	}
	slices.Sort(gaps)
	g.periodS = gaps[len(gaps)/2]
	for _, s := range g.pending {
		g.locate(s)
	}
	g.pending = nil
}

func (g *Grid) locate(s step) {
	if s.gapS > 0.4*g.periodS {
		return
	}
	if n := len(g.located); n > 0 {
		ticks := (s.atS - g.located[n-1].atS) / g.periodS
		whole := math.Round(ticks)
		if whole < 1 || math.Abs(ticks-whole) > offGrid || (whole > 1 && 3*whole*g.periodErrorS() > g.periodS/2) {
			g.sxx, g.sxy, g.stretch = g.sxx+g.stretch.sxx, g.sxy+g.stretch.sxy, line{}
		}
		g.index += whole
	}
	g.located = append(g.located, s)
	g.stretch.add(g.index, s.atS, 1/(s.sigmaS*s.sigmaS))
	if sxx := g.sxx + g.stretch.sxx; sxx > 0 && len(g.located) > seedGaps {
		g.periodS = (g.sxy + g.stretch.sxy) / sxx
	}
}

func (g *Grid) periodErrorS() float64 { return 1 / math.Sqrt(g.sxx+g.stretch.sxx) }

// PeriodS is the time between steps, or 0 if the polls do not show one.
func (g *Grid) PeriodS() float64 { return g.periodS }

// Continuous reports a counter that has no steps to find, because it moves between any two polls.
func (g *Grid) Continuous() bool {
	return g.periodS == 0 && g.polls >= 20 && g.changes >= g.polls*9/10
}

// TickS returns the time of the step whose value p read. It fails if p came too close to a step,
// or too far from any located one, to tell.
func (g *Grid) TickS(p Poll) (float64, bool) {
	if len(g.located) == 0 {
		return 0, false
	}
	near := g.sharpestNear(p.StartS)
	ticks := math.Floor((p.StartS - near.atS) / g.periodS)
	tickS := near.atS + ticks*g.periodS
	guardS := 0.05*g.periodS + 2*math.Hypot(near.sigmaS, ticks*g.periodErrorS())
	return tickS, p.StartS-tickS > guardS && tickS+g.periodS-p.EndS > guardS
}

// NextS returns the time of the first step at or after timeS. Without a grid it returns timeS.
func (g *Grid) NextS(timeS float64) float64 {
	if len(g.located) == 0 {
		return timeS
	}
	near := g.sharpestNear(timeS)
	return near.atS + math.Ceil((timeS-near.atS)/g.periodS)*g.periodS
}

// sharpestNear picks, of the located steps around a time, the one that predicts the grid there best.
func (g *Grid) sharpestNear(timeS float64) step {
	i := sort.Search(len(g.located), func(i int) bool { return g.located[i].atS >= timeS })
	errorS := func(s step) float64 { return math.Hypot(s.sigmaS, (s.atS-timeS)/g.periodS*g.periodErrorS()) }
	return slices.MinFunc(g.located[max(0, i-3):min(len(g.located), i+3)], func(a, b step) int {
		return int(math.Copysign(1, errorS(a)-errorS(b)))
	})
}

// Forget frees what is not needed for polls from timeS on. The fit keeps it all.
func (g *Grid) Forget(timeS float64) {
	i := sort.Search(len(g.located), func(i int) bool { return g.located[i].atS >= timeS })
	g.located = slices.Delete(g.located, 0, max(0, i-seedGaps-1))
}

// line holds the running sums of a weighted least-squares line.
type line struct{ weight, x, y, sxx, sxy float64 }

func (l *line) add(x, y, weight float64) {
	l.weight += weight
	dx := x - l.x
	l.x += dx * weight / l.weight
	l.y += (y - l.y) * weight / l.weight
	l.sxx += weight * dx * (x - l.x)
	l.sxy += weight * dx * (y - l.y)
}
