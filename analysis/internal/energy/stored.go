package energy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/results"
)

// A counter misses nothing between its readings and an average little, but only instant power resolves a few seconds.
var (
	forLongWindows  = []sensor{counter, average, anyPower, instant}
	forShortWindows = []sensor{counter, instant, average, anyPower}
)

// estimate is for a window of the user's. It takes loadS, when the load began, for a trial of flipwatt run.
func (c *cardLog) estimate(loadS results.Float, startS, endS float64) Estimate {
	e := c.window(loadS, startS, endS)
	unlikely := fmt.Errorf("no card draws %.3g W; check the units of time and readings, and that energy is a running "+
		"total", e.PowerW.Value)
	switch share := e.EdgeErrorJ.Value / (e.PowerW.Value * (endS - startS)); {
	case c.resumed && slices.ContainsFunc(c.breaks, span{startS, endS}.overlaps):
		return Estimate{Doubt: errors.New("the run was resumed inside it, and the trace does not say how much time passed")}
	case !e.PowerW.Known:
		return Estimate{Doubt: e.Doubt}
	case e.PowerW.Value > mostW || e.PowerW.Value < 0:
		return Estimate{Doubt: unlikely}
	case e.PowerW.Value < leastW:
		e.Doubt = unlikely
	case e.Doubt == nil && share > mostEdgeShare:
		e.Doubt = fmt.Errorf("its ends fall between readings, which can move its energy by %.0f%%; "+
			"use a longer window", 100*share)
	}
	e.EdgeErrorJ.Value = math.Round(e.EdgeErrorJ.Value*1e6) / 1e6 // so that none is 0, and not 1e-13
	return e
}

// window treats a trial as run does, and so any other window in which the counter's ticks show a level load.
func (c *cardLog) window(loadS results.Float, startS, endS float64) Estimate {
	const shortS = 5
	stepS := max(updateS, c.grid.PeriodS())
	inside := startS >= c.read.startS-1.5*stepS && endS <= c.read.endS+1.5*stepS
	if inside && loadS.Known {
		if e := c.Settled(loadS.Value, startS, endS); e.PowerW.Known {
			return e
		}
	}
	if inside && c.best() == counter {
		if e, level := c.level(startS, endS); level && c.wholeCurve(counter).gaps(startS+stepS, endS-stepS) == nil {
			return e
		} else if _, leastS := c.Method(); endS-startS < leastS {
			return Estimate{Doubt: fmt.Errorf("this sensor needs a window of at least %.2f s", leastS)}
		}
	}
	order := forLongWindows
	if endS-startS < shortS && c.wholeCurve(instant).intervalS < 2*updateS {
		order = forShortWindows
	}
	return c.firstSound(order, unmarked(startS, endS))
}

// firstSound takes the first of some sensors that can serve a window. It stands in for Review, which during a run turns
// from a sensor that has failed to the next.
func (t *Trace) firstSound(order []sensor, w window) Estimate {
	var failure error
	for _, s := range t.having(order) {
		e := t.spans(s, w)
		if e.PowerW.Known && e.Method == results.MethodCounter {
			if err := t.disagreement(e, t.having(order[1:]), w); err != nil {
				return Estimate{Doubt: err}
			}
		}
		if e.PowerW.Known && failure != nil && (w.marked || !errors.Is(failure, errUncovered)) {
			e.Doubt = fmt.Errorf("%w, so the power readings are used", failure)
		}
		// Where sensors disagree, nothing says which of them has failed.
		if e.PowerW.Known || errors.Is(e.Doubt, errDisagree) {
			return e
		}
		failure = cmp.Or(failure, e.Doubt)
	}
	return Estimate{Doubt: cmp.Or(failure, errors.New("the card has no readings"))}
}

// disagreement holds the estimate of a counter without ticks against that of the first power sensor, if there is one.
// In a log they may be of different things.
func (t *Trace) disagreement(e Estimate, others []sensor, w window) error {
	const allowed = 0.1
	if len(others) == 0 {
		return nil
	}
	power := t.spans(others[0], w)
	apartW := math.Abs(e.PowerW.Value-power.PowerW.Value) - (e.EdgeErrorJ.Value+power.EdgeErrorJ.Value)/totalS(w.parts)
	if power.Doubt != nil || apartW <= allowed*power.PowerW.Value {
		return nil
	}
	return fmt.Errorf("the energy counter gives %.4g W and the power readings %.4g W; check their units, "+
		"and choose one with --energy or --power", e.PowerW.Value, power.PowerW.Value)
}
