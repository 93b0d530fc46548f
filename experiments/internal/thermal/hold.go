package thermal

import (
	"math"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/results"
)

const (
	// LeadTime of heat or rest comes before each held trial. The die has forgotten the last one by then.
	LeadTime = 800 * time.Millisecond
	// HoldLimit is how long the heat sink is given to follow a new target.
	HoldLimit = 45 * time.Second
	// MostTries are made of one trial after that.
	MostTries = 4
	// levelC is how much warmer a trial runs after full heat than after rest, on an H100 whose heat sink has followed.
	levelC = 10
	// A level can go mostBeyond below 0 or above 1. That lengthens the lead, to three times LeadTime at the end,
	// which takes the heat sink a degree further.
	mostBeyond = 0.25
)

// A Hold keeps the die at a target inside short trials. A die cannot be cooled while it works, but it remembers the
// last few tenths of a second. So the heater runs before each trial, at a level that is learnt for each load.
type Hold struct {
	die      *Die
	loads    map[string]learnt
	level    float64 // the latest, which a new load starts from
	deadline time.Duration
	missed   bool
}

// learnt is what a load's last try has shown: the level for its next, and the range of targets that suit it.
type learnt struct{ level, lowC, highC float64 }

// NewHold brings the card near a setting that is a number, or held.
func NewHold(die *Die, temp campaign.Temperature, load Rehearsal) (h *Hold, err error) {
	h = &Hold{die: die, loads: map[string]learnt{}}
	if err = die.aim(temp, load); err == nil {
		h.level, err = die.reach(false)
	}
	h.deadline = die.Now() + HoldLimit
	return h, err
}

// Try runs a trial of a load, which returns its mean temperature, until it is within the band. The last try counts.
// It is not held if the heater can do no more, or the tries are used up.
func (h *Hold) Try(load string, trial func() (meanC results.Float, err error)) (held bool, err error) {
	if last, known := h.loads[load]; known {
		h.level = last.level
	}
	for try := 1; ; try++ {
		beyond := math.Abs(h.level-within(h.level)) / mostBeyond
		if err := h.die.Heat(within(h.level), LeadTime+time.Duration(2*beyond*float64(LeadTime))); err != nil {
			return false, err
		}
		meanC, err := trial()
		if err != nil {
			return false, err
		}
		if !meanC.Known {
			return false, errNoReading
		}
		was, errorC := h.level, h.die.TargetC.Value-meanC.Value
		h.level = min(1+mostBeyond, max(-mostBeyond, was+errorC/levelC))
		h.loads[load] = learnt{h.level, meanC.Value - within(was)*levelC, meanC.Value + (1-within(was))*levelC}
		if math.Abs(errorC) <= bandC {
			return true, nil
		}
		if h.die.Now() > h.deadline && (h.level == was || try >= MostTries) {
			held = math.Abs(errorC) <= bandC+0.5 // the thermometer rounds
			h.missed = h.missed || !held
			return held, nil
		}
	}
}

// RangeC estimates the targets that could be held under all the loads. It is nil unless some trial was not held.
func (h *Hold) RangeC() []float64 {
	if !h.missed {
		return nil
	}
	lowC, highC := math.Inf(-1), math.Inf(1)
	for _, load := range h.loads {
		lowC, highC = max(lowC, math.Ceil(load.lowC)), min(highC, math.Floor(load.highC))
	}
	return []float64{min(lowC, highC), max(lowC, highC)}
}
