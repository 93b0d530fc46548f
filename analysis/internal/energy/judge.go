package energy

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/ticks"
	"github.com/flipwatt/flipwatt/results"
)

const (
	// A self-test ends after quickTestS if all is plainly well, and after fullTestS otherwise. It waits up to
	// longestTestS for a counter's steps.
	quickTestS, fullTestS, longestTestS = 1.2, 4.0, 7.0
	// judgedS is how long a sensor must be wrong, silent or frozen before it is set aside.
	judgedS = 3.0
	// judgedPolls keeps a pause of the whole process from passing for such a time.
	judgedPolls = 10
)

// judgement is what a Trace knows of its sensors, beyond the samples that it still holds.
type judgement struct {
	limitW    float64 // 0 if unknown
	cappedS   float64 // when the card last said that it was at its power limit
	history   [3]history
	faults    [3]error // why each sensor was set aside
	reviewedS float64
	nowS      float64
}

// history is how one sensor has answered.
type history struct {
	value             int64 // 0 until it has answered
	readS, changedS   float64
	failures, repeats int // polls since readS and since changedS
	// A lively sensor has changed many times in a row, as real ones do, so that it is a fault for it to stand still.
	lively bool
	streak int
}

// admit notes a reading, and reports whether it is one to use.
func (j *judgement) admit(s sensor, atS float64, v results.Int) bool {
	h := &j.history[s]
	switch {
	case !v.Known || v.Value <= 0:
		h.failures++
		return false
	case v.Value == h.value:
		h.repeats++
	default:
		if h.streak++; atS-h.changedS > 2.5*updateS {
			h.streak = 0
		}
		h.value, h.changedS, h.repeats, h.lively = v.Value, atS, 0, h.lively || h.streak >= judgedPolls
	}
	h.readS, h.failures = atS, 0
	return j.faults[s] == nil
}

// Judge tests the sensors on a steady load that has run from startS to endS, and sets aside those that are wrong:
// no later estimate uses them. It reports false, and changes nothing, if the load has to go on for longer.
// limitW is the card's power limit, against which later estimates are held too.
func (t *Trace) Judge(startS, endS float64, limitW results.Float) bool {
	t.limitW = limitW.Value
	elapsedS := endS - startS
	_, leastS := t.Method()
	searching := len(t.counter) > 0 && t.best() != counter
	if elapsedS <= longestTestS && (searching || elapsedS <= max(quickTestS, 1.5*leastS)) {
		return false
	}
	if elapsedS < fullTestS && !t.plainlySound(endS-max(1, leastS), endS) {
		return false
	}
	if searching {
		t.setAside(counter, errors.New("shows no regular steps"))
	}
	if elapsedS >= fullTestS {
		t.setAsideStuck(startS-judgedS, endS)
		// The end of the load is its steadiest part, and by then the counter is no longer read flat out.
		fromS := endS - max(judgedS+0.5, leastS)
		t.setAsideImplausible(fromS, endS)
		t.setAsideOutvoted(t.compare(fromS, endS))
	}
	return true
}

// plainlySound reports that a short stretch leaves no room for a fault.
func (t *Trace) plainlySound(startS, endS float64) bool {
	for _, s := range polled {
		if t.limitW > 0 && t.meanW(s, startS, endS) > overLimit*t.limitW {
			return false
		}
	}
	if len(t.counter) == 0 || len(t.readings[instant])+len(t.readings[average]) == 0 {
		return true
	}
	// The average shows nothing before it has settled, so without instant power the test runs in full.
	return slices.ContainsFunc(t.compare(startS, endS), comparison.certain)
}

func (t *Trace) setAsideImplausible(startS, endS float64) {
	for _, s := range polled {
		if err := t.aboveLimit(t.meanW(s, startS, endS), startS, endS); err != nil {
			t.setAside(s, err)
		}
	}
}

// setAsideOutvoted takes the power sensors' word over the counter's, unless one of them sides with it.
func (t *Trace) setAsideOutvoted(comparisons []comparison) {
	if c, outvoted := dissent(comparisons); outvoted {
		t.setAside(counter, fmt.Errorf("gives %.0f W where the power sensor gives %.0f W", c.testedW, c.sensorW))
		return
	}
	for _, c := range comparisons {
		if c.contradicts() {
			t.setAside(c.sensor, fmt.Errorf("gives %.0f W where the counter and the other sensor give %.0f W",
				c.sensorW, c.testedW))
		}
	}
}

// Review sets aside the sensors that have failed for good since Judge. Call it after adding samples. It reports
// whether the sensor in use has just stopped answering, so that it is too early to tell.
func (t *Trace) Review(limitW results.Float) (silent bool) {
	if t.limitW = limitW.Value; t.nowS-t.reviewedS >= judgedS/6 {
		t.reviewedS = t.nowS
		t.setAsideImplausible(t.nowS-judgedS, t.nowS)
		t.setAsideStuck(t.nowS-judgedS, t.nowS)
		for _, s := range polled {
			switch h := t.history[s]; {
			case h.value > 0 && h.failures >= judgedPolls && t.nowS-h.readS > judgedS:
				t.setAside(s, errors.New("stopped answering"))
			case h.repeats >= judgedPolls && h.readS-h.changedS > t.longestStillS(s) && !t.vouchedFor(s, t.nowS-judgedS, t.nowS):
				t.setAside(s, errFroze)
			}
		}
	}
	inUse := slices.IndexFunc(polled, func(s sensor) bool { return t.history[s].value > 0 && t.faults[s] == nil })
	return inUse >= 0 && t.history[inUse].failures > 0
}

var errFroze = errors.New("froze")

// vouchedFor reports a power sensor that agrees with a better one, as one that stands still on a resting card does.
func (t *Trace) vouchedFor(s sensor, startS, endS float64) bool {
	return s != counter && (t.agree(s, counter, startS, endS) || t.followsInstant(s, startS, endS))
}

// followsInstant reports an average that agrees with instant power while that moves. It smooths small noise away.
func (t *Trace) followsInstant(s sensor, startS, endS float64) bool {
	return s == average && t.readings[instant].in(startS, endS).spread() > 0 && t.agree(s, instant, startS, endS)
}

func (t *Trace) agree(s, better sensor, startS, endS float64) bool {
	return comparison{testedW: t.meanW(better, startS, endS), sensorW: t.meanW(s, startS, endS)}.agrees()
}

// longestStillS is how long a sound sensor may repeat one value.
func (t *Trace) longestStillS(s sensor) float64 {
	switch {
	case s == counter:
		return judgedS + t.grid.PeriodS()
	case !t.history[s].lively:
		return math.Inf(1)
	case errors.Is(t.faults[counter], errFroze):
		return judgedS / 2 // the driver has stopped updating them all
	}
	return 10 * judgedS
}

// Faults says which sensors have been set aside and why, a clause for each.
func (t *Trace) Faults() []string {
	var clauses []string
	for _, s := range polled {
		if t.faults[s] != nil {
			clauses = append(clauses, fmt.Sprint(s, " ", t.faults[s]))
		}
	}
	return clauses
}

func (t *Trace) setAside(s sensor, why error) {
	if t.faults[s] != nil {
		return
	}
	if t.faults[s], t.readings[s], t.curves[s] = why, nil, (curve{}); s == counter {
		t.counter, t.grid = nil, ticks.Grid{}
	}
}
