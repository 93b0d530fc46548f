package energy

import (
	"fmt"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/results"
)

const (
	// Sound sensors agree within agreement, or leastAgreementW on a card that draws little. Under a steady load an
	// H100's are within 0.3%. Past unusableDisagreement a window gets no energy.
	agreement            = 0.02
	leastAgreementW      = 1.5
	unusableDisagreement = 0.25
	// A card holds its mean power over a second to its limit, and overshoots within it: an H100 at 700 W has drawn
	// 775 W for 0.7 s and 870 W for one step. One that says that it is capping may have a limit below its floor.
	overLimit, overLimitCapped = 1.25, 2.0
	powerCapReason             = 0x4
)

// check holds an estimate against the power limit, and against what the other sensors say of its window.
func (t *Trace) check(used sensor, e Estimate, startS, endS float64, comparisons []comparison) Estimate {
	if !e.PowerW.Known {
		return e
	}
	if err := t.aboveLimit(e.PowerW.Value, startS, endS); err != nil {
		e.PowerW, e.Doubt = results.Float{}, fmt.Errorf("%v %w", used, err)
	} else if peakW := t.impossibleW(used, e.PowerW.Value, startS, endS); peakW > 0 {
		e.PowerW = results.Float{}
		e.Doubt = fmt.Errorf("%v peaks at %.0f W under a limit of %.0f W", used, peakW, t.limitW)
	} else if t.standsStill(used, startS, endS) && (e.Method != results.MethodEnclosing || t.frozen(instant, startS, endS)) {
		// A job may well end on a level that is far from its mean, but then the power sensor goes on moving.
		e.PowerW, e.Doubt = results.Float{}, fmt.Errorf("%v %w", used, errStill)
	} else if c, outvoted := dissent(comparisons); outvoted {
		e.Doubt = errDisagree.Errorf("the energy counter gives %.0f W and the power sensor %.0f W", c.testedW, c.sensorW)
		if math.Abs(c.testedW/c.sensorW-1) > unusableDisagreement {
			e.PowerW = results.Float{}
		}
	}
	return e
}

// aboveLimit fails if the card cannot have drawn a power for that long.
func (t *Trace) aboveLimit(powerW, startS, endS float64) error {
	factor := overLimit
	if t.cappedS > startS {
		factor = overLimitCapped
	}
	if t.limitW > 0 && powerW*min(1, endS-startS) > factor*t.limitW {
		return fmt.Errorf("gives %.0f W on a card that is limited to %.0f W", powerW, t.limitW)
	}
	return nil
}

// impossibleW is the highest of a sensor's readings in a window and their mean, if the card cannot have drawn that even
// for a moment. Otherwise it is 0.
func (t *Trace) impossibleW(s sensor, meanW, startS, endS float64) float64 {
	if t.limitW > 0 && t.cappedS <= startS {
		if peakW := slices.Max(append(t.course(s, startS, endS), meanW)); peakW > overLimitCapped*t.limitW {
			return peakW
		}
	}
	return 0
}

// meanW is a sensor's power in a window, or NaN.
func (t *Trace) meanW(s sensor, startS, endS float64) float64 {
	if s != counter {
		return t.readings[s].in(startS, endS).mean()
	}
	points, _ := t.points(startS, endS) // a faulty counter gives none
	if len(points) < 2 || points[len(points)-1].atS-points[0].atS < (endS-startS)/3 {
		return math.NaN()
	}
	return t.across(points).PowerW.Float64()
}

// A comparison is one stretch of time according to the sensor under test, mostly the counter, and to another.
type comparison struct {
	sensor           sensor
	testedW, sensorW float64
	// noiseW is how far apart they may be only because the sensor takes snapshots of a changing load.
	noiseW float64
}

// excessW is how much further apart the two are than sound sensors under a steady load.
func (c comparison) excessW() float64 {
	return math.Abs(c.testedW-c.sensorW) - max(agreement*c.sensorW, leastAgreementW)
}

func (c comparison) agrees() bool      { return c.excessW() <= 0 }
func (c comparison) certain() bool     { return c.excessW() <= -c.noiseW }
func (c comparison) contradicts() bool { return c.excessW() > c.noiseW }

// dissent finds a sensor that contradicts the counter while none agrees with it. One is not enough, because instant
// power aliases under bursts.
func dissent(comparisons []comparison) (comparison, bool) {
	i := slices.IndexFunc(comparisons, comparison.contradicts)
	if i < 0 || slices.ContainsFunc(comparisons, comparison.agrees) {
		return comparison{}, false
	}
	return comparisons[i], true
}

// compare holds the counter against each power sensor that can be believed, in a window of steady load.
func (t *Trace) compare(startS, endS float64) []comparison {
	return append(t.compareInstant(startS, endS), t.compareAverage(startS, endS)...)
}

// compareUnsteady is compare for any load. Under bursts instant power can be off by a third for seconds on end,
// so it counts only where the counter shows none. The average needs the second before the window as well.
func (t *Trace) compareUnsteady(startS, endS float64) []comparison {
	comparisons := t.compareAverage(startS-averageLeadInS-2*t.grid.PeriodS(), endS)
	steps := t.stepsW(startS+counterLeadInS, endS)
	if len(steps) >= lateStepPoints && slices.Max(steps) < (1+agreement)*slices.Min(steps) {
		if flat := t.compareInstant(startS, endS); flat != nil && flat[0].noiseW < agreement*flat[0].sensorW {
			return flat
		}
	}
	return comparisons
}

func (t *Trace) compareInstant(startS, endS float64) []comparison {
	points, _ := t.points(startS+counterLeadInS, endS) // a faulty counter gives none
	if points = t.withoutLateEnds(points); len(points) < 2 {
		return nil
	}
	first, last := points[0], points[len(points)-1]
	snapshots, whole := t.readings[instant].in(first.atS+updateS, min(endS, last.atS+updateS)), t.across(points)
	noiseW := snapshots.spread() / math.Sqrt(max(1, (last.atS-first.atS)/updateS))
	if len(points) < lateStepPoints && whole.Ticks > 0 { // too few to find a late step in
		noiseW += mostLateStep * whole.PowerW.Value / float64(whole.Ticks) * min(1, updateS/t.grid.PeriodS())
	}
	return t.believed(comparison{instant, whole.PowerW.Value, snapshots.mean(), noiseW}, startS, endS)
}

// compareAverage holds each reading against the counter's rise over the second that it spans.
func (t *Trace) compareAverage(startS, endS float64) []comparison {
	points, _ := t.points(startS+counterLeadInS, endS)
	if len(points) < 2 {
		return nil
	}
	averages := t.readings[average].in(points[0].atS+averageLeadInS, min(endS, points[len(points)-1].atS+updateS))
	if len(averages) < 2 {
		return nil
	}
	expected := make(readings, len(averages))
	for i, r := range averages {
		expected[i] = reading{r.atS, points.at(r.atS-updateS) - points.at(r.atS-averageLeadInS)}
	}
	const unknownLagS = 0.3
	noiseW := averages.spread() * min(1, unknownLagS/(averages[len(averages)-1].atS-averages[0].atS))
	return t.believed(comparison{average, expected.mean(), averages.mean(), noiseW}, startS, endS)
}

// believed returns the comparison, unless its sensor is itself at fault in that window.
func (t *Trace) believed(c comparison, startS, endS float64) []comparison {
	if math.IsNaN(c.sensorW) || t.frozen(c.sensor, startS, endS) || t.aboveLimit(c.sensorW, startS, endS) != nil ||
		t.impossibleW(c.sensor, 0, startS, endS) > 0 {
		return nil
	}
	return []comparison{c}
}
