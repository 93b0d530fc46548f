package thermal

import (
	"math"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/results"
)

// A die cannot be cooled while it works, but it remembers the power of the last few tenths of a second. So a
// target is held inside short trials by a spell of heat or of rest before each. The effort is that spell's share of
// the time: positive for heat, negative for rest. The push is how far it is meant to move the trial's temperature.
// The constants are those of an H100. On another card the pushes are learnt all the same.
const (
	// usualEffort leaves a third of the time to the trials, and is the most for a target that flipwatt has chosen or
	// cannot hold. A user's target may take up to mostEffort, which widens the range by a degree or two.
	usualEffort, mostEffort = 2.0 / 3, 5.0 / 6
	// The pushes of usualEffort, as heat and as rest.
	heatC, restC = 5.5, 2.5
	// memory is the share of a short trial's temperature that is still that of the load before it.
	memory = 0.3

	// The gains are the shares of a trial's error that go into the push of all loads, and of its own.
	commonGain, loadGain = 0.3, 1.0
	// A load gets a push of its own only for the part of its error beyond loadSlackC, so that
	// patterns are treated alike where that is enough.
	loadSlackC = 0.2
	// dieHeatLevel keeps the die's heater near 600 W.
	dieHeatLevel = 0.65
)

// efforts are the state of holding one target.
type efforts struct {
	most         float64
	commonC      float64
	byLoadC      map[load]float64 // added to it
	last         load
	lastW        float64
	sharedErrorC float64
	frozen       bool
	surveyed     bool // the target has been chosen
	// level is the heater's. It rises while more heat is needed, until the card has once met its power limit.
	level   float64
	limited bool
}

type load struct {
	workload, pattern string
	bytes             int64
}

func loadOf(row *results.Trial) load { return load{row.Workload, row.Operands(), row.Bytes.Value} }

// before is the effort for a trial. What the last trial has left in the die counts as far as the spell does not erase it.
func (e *efforts) before(key load) float64 {
	pushC := e.commonC + e.byLoadC[key]
	if e.surveyed { // the run-in erases it
		return e.effortFor(pushC)
	}
	left := max(0, 1-math.Abs(e.effortFor(pushC))/usualEffort)
	return e.effortFor(pushC + left*memory/(1-memory)*e.byLoadC[e.last])
}

func (e *efforts) effortFor(pushC float64) float64 {
	return min(e.most, max(-e.most, usualEffort*(max(0, pushC)/heatC+min(0, pushC)/restC)))
}

// limit returns the nearest push that can be given.
func (e *efforts) limit(pushC float64) float64 {
	return min(heatC*e.most/usualEffort, max(-restC*e.most/usualEffort, pushC))
}

func (e *efforts) learn(key load, errorC, powerW float64) {
	// An error that the last few trials had too is the card's, and not this load's.
	e.sharedErrorC += (errorC - e.sharedErrorC) / 3
	ownC := errorC - e.sharedErrorC
	wantedC := e.commonC + commonGain*errorC
	switch e.commonC = e.limit(wantedC); {
	case e.commonC != wantedC: // only the load's own push is left to change
		ownC = errorC
	case ownC*errorC < 0: // it is only less far off than the others, which is no reason to push it further
		ownC = 0
	}
	stepC := loadGain * beyond(ownC, loadSlackC)
	if pushC := e.commonC + e.byLoadC[key]; pushC > 0 {
		stepC = max(stepC*heatGain(powerW), min(stepC, -pushC))
	}
	ownC = e.byLoadC[key] + stepC
	// A hungry load must be able to rest, however much heat the others need.
	leastC := min(-heatC, -restC-e.commonC)
	e.byLoadC[key] = min(heatC, max(leastC, ownC))
}

// heatGain allows for heat doing less before a load that draws nearly as much as the heater.
func heatGain(powerW float64) float64 {
	const heaterW, usualStepW, most = 650, 450, 3
	return max(1, usualStepW/max(usualStepW/most, heaterW-powerW))
}

// adjustLevel keeps the heater under the power limit, which lowers the clocks of the trial that follows.
func (e *efforts) adjustLevel(effort, errorC float64, throttled bool) {
	const step, least = 0.03, 0.4
	switch {
	case throttled && effort > 0:
		e.level, e.limited = max(least, e.level-step), true
	case (effort >= mostEffort || e.commonC >= heatC) && errorC > BandC/2.0 && !e.limited && !e.surveyed:
		e.level = min(1, e.level+step)
	}
}

// HoldTime is what usually comes before a trial under a setting, and the most that can.
func HoldTime(temp campaign.Temperature, window time.Duration) (usual, most time.Duration) {
	switch longest := spellFor(mostFor(temp), window); temp.Mode {
	case campaign.TempFixed:
		return window, longest
	case campaign.TempHeld: // most of an atlas's loads need all the heat or rest that they can get
		return runInTime + window*7/5, runInTime + longest
	}
	return 0, 0
}

func spellFor(effort float64, window time.Duration) time.Duration {
	return time.Duration(float64(window) * math.Abs(effort) / (1 - math.Abs(effort)))
}

func mostFor(temp campaign.Temperature) float64 {
	if temp.Mode == campaign.TempFixed {
		return mostEffort
	}
	return usualEffort
}
