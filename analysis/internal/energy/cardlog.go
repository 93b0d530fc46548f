package energy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/results"
	"github.com/flipwatt/flipwatt/results/foreign"
)

const (
	// sessionGapS is just under the time that a resumed run leaves between its sessions' samples.
	sessionGapS = 9.9
	// mostEdgeShare is the edge error, as a share of the energy, that passes without a warning.
	mostEdgeShare = 0.1
	// No card, nor a whole machine, draws more than mostW, or counts more than mostJ in its life. A mean below leastW
	// comes from a wrong unit. One that never draws less than aliveW otherwise does not draw 0 W.
	leastW, aliveW, mostW, mostJ = 1, 5, 15e3, 1e12
)

// A cardLog is one card's rows of a log. It chooses the sensor for a window.
type cardLog struct {
	// These are only of a samples.csv. resumed says that it is of several sessions.
	trace   Trace
	resumed bool
	sensors [anyPower + 1]sensorLog
	// impossible counts the readings that are taken as failed ones, and example is one of them.
	impossible, zeros int
	example           reading
	lowestW           float64 // above 0
}

// A counter misses nothing between its readings and an average little, but only instant power resolves a few seconds.
var (
	forLongWindows  = []sensor{counter, average, anyPower, instant}
	forShortWindows = []sensor{counter, instant, average, anyPower}
)

func newCardLog() *cardLog {
	c := &cardLog{lowestW: math.Inf(1)}
	for s := range c.sensors {
		c.sensors[s].sensor = sensor(s)
	}
	return c
}

// A result is an estimate for one window of a log.
type result struct {
	Estimate
	edgeErrorJ results.Float
}

func resultOf(e Estimate, edgeErrorJ float64) result {
	return result{e, results.Some(math.Round(edgeErrorJ*1e6) / 1e6)} // so that none is 0, and not 1e-13
}

func failed(err error) result { return result{Estimate: Estimate{Doubt: err}} }

// addSample takes a row of a samples.csv, where a reading of 0 is a failed one.
func (c *cardLog) addSample(s results.Sample) {
	c.trace.Add(s)
	whole := func(milli results.Int) results.Float {
		return results.Float{Value: milli.Float64() / 1000, Known: milli.Value > 0}
	}
	c.add(&foreign.Reading{
		AtS: s.CallStartS, EnergyJ: whole(s.EnergyMJ), InstantW: whole(s.PowerInstantMW), AverageW: whole(s.PowerAvgMW),
	})
}

func (c *cardLog) add(r *foreign.Reading) {
	highestW := float64(mostW)
	if r.LimitW.Value > 0 {
		highestW = overLimitCapped * r.LimitW.Value
	}
	for i, v := range [...]results.Float{counter: r.EnergyJ, instant: r.InstantW, average: r.AverageW, anyPower: r.PowerW} {
		switch s := &c.sensors[i]; {
		case !v.Known:
		case v.Value < 0, s.sensor == counter && (v.Value > mostJ || v.Value == 0 && s.last[1] > 0),
			s.sensor != counter && v.Value > highestW:
			c.refuse(r.AtS, v.Value)
		case s.sensor != counter && v.Value == 0:
			c.zeros++
			s.add(r.AtS, 0)
		case s.sensor != counter:
			c.lowestW = min(c.lowestW, v.Value)
			fallthrough
		default:
			s.add(r.AtS, v.Value)
		}
	}
}

// finish leaves out the readings of 0 W if they are failed ones, and says how many readings were.
func (c *cardLog) finish() (warning string) {
	for i := instant; i <= anyPower && c.zeros > 0 && c.lowestW >= aliveW; i++ {
		var kept series
		for atS, powerW := range c.sensors[i].all() {
			if powerW == 0 {
				c.refuse(atS, 0)
			} else {
				kept.add(atS, powerW)
			}
		}
		c.sensors[i].series = kept
	}
	if c.impossible == 0 {
		return ""
	}
	return fmt.Sprintf("impossible readings are taken as failed ones: %d, such as %.6g at %.9g s", c.impossible,
		c.example.value, c.example.atS)
}

func (c *cardLog) refuse(atS, value float64) {
	if c.impossible++; c.impossible == 1 {
		c.example = reading{atS, value}
	}
}

// heed applies what a run has noted in its manifest: above all, that its self-test has set sensors aside.
func (c *cardLog) heed(m results.Manifest) {
	if c.resumed = len(m.Sessions) > 1; len(m.Sessions) == 1 {
		c.trace.limitW = m.Sessions[0].Card.PowerLimitW.Value
	}
	for _, s := range []sensor{counter, instant} {
		trusts := func(session results.Session) bool {
			return session.SelfTest == nil || !slices.ContainsFunc(polled[s+1:],
				func(worse sensor) bool { return traits[worse].method == session.SelfTest.Method })
		}
		if len(m.Sessions) > 0 && !slices.ContainsFunc(m.Sessions, trusts) {
			c.trace.setAside(s, errors.New("failed the run's self-test"))
			c.sensors[s].series = series{}
		}
	}
}

// whole is the window from the card's first reading to its last. It is empty without two of them.
func (c *cardLog) whole() foreign.Window {
	w := foreign.Window{StartS: math.Inf(1), EndS: math.Inf(-1)}
	for _, s := range c.sensors {
		if s.endS > s.startS {
			w.StartS, w.EndS = min(w.StartS, s.startS), max(w.EndS, s.endS)
		}
	}
	if w.Cells = []string{results.Some(w.StartS).String(), results.Some(w.EndS).String()}; w.StartS > w.EndS {
		w.StartS, w.EndS = 0, 0
	}
	return w
}

// estimate takes loadS, when the load began, for a window that is known to be a trial of flipwatt run.
func (c *cardLog) estimate(loadS results.Float, startS, endS float64) result {
	r, ok := c.byTrace(loadS, startS, endS)
	if !ok {
		r = c.bySensors(startS, endS)
	}
	if c.resumed && c.longestGapS(startS, endS) > sessionGapS {
		r = failed(errors.New("the run was resumed inside it, and the trace does not say how much time passed"))
	}
	unlikely := fmt.Errorf("no card draws %.3g W; check the units of time and readings, and that energy is a running "+
		"total", r.PowerW.Value)
	switch share := r.edgeErrorJ.Value / (r.PowerW.Value * (endS - startS)); {
	case !r.PowerW.Known:
		return failed(r.Doubt)
	case r.PowerW.Value > mostW || r.PowerW.Value < 0:
		return failed(unlikely)
	case r.PowerW.Value < leastW:
		r.Doubt = unlikely
	case r.Doubt == nil && share > mostEdgeShare:
		r.Doubt = fmt.Errorf("its ends fall between readings, which can move its energy by %.0f%%; "+
			"use a longer window", 100*share)
	}
	return r
}

// first returns the first of some sensors that has readings, or nil.
func (c *cardLog) first(order ...sensor) *sensorLog {
	for _, i := range order {
		if c.sensors[i].unpack() {
			return &c.sensors[i]
		}
	}
	return nil
}

// longestGapS is the longest time without readings that reaches into a window.
func (c *cardLog) longestGapS(startS, endS float64) (longestS float64) {
	if s := c.first(forLongWindows...); s != nil {
		for _, gap := range s.gaps(startS, endS) {
			i := s.points.step((gap.startS + gap.endS) / 2)
			longestS = max(longestS, s.points[i+1].atS-s.points[i].atS)
		}
	}
	return longestS
}

// byTrace treats a window as run and measure do, if the samples are as close together as theirs.
func (c *cardLog) byTrace(loadS results.Float, startS, endS float64) (r result, ok bool) {
	t, read := &c.trace, c.whole()
	method, leastS := t.Method()
	stepS := max(updateS, t.grid.PeriodS())
	if method == "" || startS < read.StartS-1.5*stepS || endS > read.EndS+1.5*stepS {
		return r, false
	}
	if loadS.Known {
		if r.Estimate = t.Settled(loadS.Value, startS, endS); r.PowerW.Known {
			return r, true
		}
	}
	if t.best() != counter {
		return r, false
	}
	if e, level := t.level(startS, endS); level && c.longestGapS(startS+stepS, endS-stepS) == 0 {
		return result{Estimate: e}, true
	} else if endS-startS < leastS {
		return failed(fmt.Errorf("this sensor needs a window of at least %.2f s", leastS)), true
	}
	r = resultOf(t.spans([]float64{startS, endS}, startS, endS, asSeen))
	return r, !errors.Is(r.Doubt, errOutside) && !errors.Is(r.Doubt, errGap)
}

// bySensors takes the first sensor that covers a window.
func (c *cardLog) bySensors(startS, endS float64) (r result) {
	const shortS = 5
	order := forLongWindows
	if endS-startS < shortS && c.first(instant) != nil && c.first(instant).intervalS < 2*updateS {
		order = forShortWindows
	}
	var firstErr error
	for _, i := range order {
		s := c.first(i)
		if s == nil {
			continue
		}
		if r = s.window(startS, endS); !r.PowerW.Known {
			firstErr = cmp.Or(firstErr, r.Doubt)
			continue
		}
		if errors.Is(firstErr, errCounterFault) {
			r.Doubt = fmt.Errorf("%w, so the power readings are used", firstErr)
		}
		if s.sensor == counter {
			if err := r.disagreement(c.first(order[1:]...), startS, endS); err != nil {
				return failed(err)
			}
		}
		return r
	}
	return failed(cmp.Or(firstErr, errors.New("the card has no readings")))
}

// disagreement holds the counter's result against a power sensor's, if there is one. They may be of different things.
func (r result) disagreement(other *sensorLog, startS, endS float64) error {
	const allowed = 0.1
	if other == nil {
		return nil
	}
	power, seconds := other.window(startS, endS), endS-startS
	apartW := math.Abs(r.PowerW.Value-power.PowerW.Value) - (r.edgeErrorJ.Value+power.edgeErrorJ.Value)/seconds
	if power.Doubt != nil || apartW <= allowed*power.PowerW.Value {
		return nil
	}
	return fmt.Errorf("the energy counter gives %.4g W and the power readings %.4g W; check their units, "+
		"and choose one with --energy or --power", r.PowerW.Value, power.PowerW.Value)
}
