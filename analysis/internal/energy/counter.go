package energy

import (
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/flipwatt/flipwatt/results"
)

func (t *Trace) steadyCounter(startS, endS float64) Estimate {
	points, err := t.points(startS+counterLeadInS, endS)
	if err != nil {
		return Estimate{Doubt: err}
	}
	if points = t.withoutLateEnds(points); len(points) > 0 {
		e := t.across(points)
		if e.Ticks >= leastTicks || (e.PowerW.Known && !t.PeriodS().Known) {
			return e
		}
	}
	return Estimate{Doubt: errTooFewTicks}
}

// It takes lateStepPoints to find a late step, which moves up to mostLateStep of a tick's energy.
const lateStepPoints, mostLateStep = 5, 0.06

// withoutLateEnds drops a first or last step that came off the grid. After a change of load a card
// may step some milliseconds late, which moves about 2% of a tick's energy into its neighbour. Inside
// a window that cancels; at an end it shows as one odd tick next to an ordinary one.
func (t *Trace) withoutLateEnds(points readings) readings {
	const looked, leastOff, mostOff = lateStepPoints, 0.01, mostLateStep
	if len(points) < looked || !t.PeriodS().Known {
		return points
	}
	late := func(near readings, end, next int) bool {
		powersW := t.powersW(near)
		sorted := slices.Sorted(slices.Values(powersW))
		usualW := (sorted[1] + sorted[2]) / 2
		off := math.Abs(powersW[end]/usualW - 1)
		return off > leastOff && off < mostOff && math.Abs(powersW[next]/usualW-1) < off/3
	}
	first, end := 0, len(points)
	if late(points[:looked], 0, 1) {
		first++
	}
	if late(points[end-looked:], looked-2, looked-3) {
		end--
	}
	return points[first:end]
}

// powersW is the mean power from each point to the next.
func (t *Trace) powersW(points readings) []float64 {
	var powersW []float64
	for i := 1; i < len(points); i++ {
		powersW = append(powersW, t.across(points[i-1:i+1]).PowerW.Value)
	}
	return powersW
}

var errTooFewTicks = errors.New("too few counter ticks were read inside the window")

// points returns the steps from fromS on that were read by polls that ended by toS.
func (t *Trace) points(fromS, toS float64) (readings, error) {
	var points readings
	first := sort.Search(len(t.counter), func(i int) bool { return t.counter[i].StartS >= fromS })
	for _, p := range t.counter[first:] {
		if p.EndS > toS {
			break
		}
		atS, ok := (p.StartS+p.EndS)/2, true
		if t.grid.PeriodS() > 0 {
			atS, ok = t.grid.TickS(p)
		}
		if !ok || atS < fromS {
			continue
		}
		next := reading{atS, float64(p.EnergyMJ) / 1000}
		if len(points) > 0 {
			switch last := points[len(points)-1]; {
			case next.value < last.value:
				return nil, errors.New("the energy counter fell")
			case next.atS-last.atS < t.grid.PeriodS()/2:
				continue // the same step again
			case next.value == last.value && next.atS-last.atS > min(0.05, t.grid.PeriodS()/2):
				return nil, errors.New("the energy counter froze")
			}
		}
		points = append(points, next)
	}
	return points, nil
}

// between is the mean power from one step to another. Regular steps are timed by their number, which is more exact than
// the host's clock; periodS is 0 for any others.
func between(a, b reading, periodS float64) (powerW float64, ticks int) {
	spanS := b.atS - a.atS
	if periodS > 0 {
		ticks = int(math.Round(spanS / periodS))
		spanS = float64(ticks) * periodS
	}
	return (b.value - a.value) / spanS, ticks
}

// across estimates the time from the first of some steps to the last.
func (t *Trace) across(points readings) Estimate {
	powerW, ticks := between(points[0], points[len(points)-1], t.grid.PeriodS())
	return Estimate{PowerW: results.Some(powerW), Ticks: ticks}
}

// TwoReadsJ is what reading the counter before and after a window gives, as older tools do. It is
// off by up to a tick at each end.
func (t *Trace) TwoReadsJ(startS, endS float64) results.Float {
	before := func(timeS float64) int {
		return sort.Search(len(t.counter), func(i int) bool { return t.counter[i].EndS > timeS }) - 1
	}
	first, last := before(startS), before(endS)
	if first < 0 || t.counter[last].EnergyMJ <= t.counter[first].EnergyMJ {
		return results.Float{}
	}
	return results.Some(float64(t.counter[last].EnergyMJ-t.counter[first].EnergyMJ) / 1000)
}
