package energy

import (
	"math"
	"sort"

	"github.com/flipwatt/flipwatt/results"
)

// A sensor is one of a card's ways to tell its power.
type sensor int

const (
	counter sensor = iota
	instant
	average
	// The driver's own samples serve only windows up to LongestSampledS, and are judged window by window.
	driverSamples
	// anyPower is a log's power sensor that may or may not average.
	anyPower
)

// polled are the sensors that a run polls, in order of preference.
var polled = []sensor{counter, instant, average}

// updateS is the usual time between two independent readings of a sensor.
const updateS = 0.1

// A sensor's readings show the load before a window for this long into it. The counter of an H100 lags by about 20 ms,
// instant power is one update old, and average power spans a second. The driver's samples follow a step of load with a
// time constant of 13 ms, and their lead-in also spans the first reaction of the card's voltage regulation.
const (
	counterLeadInS = 0.1
	instantLeadInS = 0.2
	averageLeadInS = 1.1
	sampledLeadInS = 0.1
)

// A response is how a sensor shows a change of load: from earlyS before it until lateS after it, once its readings have
// been moved back by earlyS. They may be up to unsureS later than is known, and resolve no less than stepS.
type response struct{ earlyS, lateS, unsureS, stepS float64 }

// traits holds all that the estimators assume of each sensor.
var traits = [...]struct {
	name, method string
	leadInS      float64
	response
}{
	counter:       {"the energy counter", results.MethodCounter, counterLeadInS, response{0, counterLeadInS / 2, 0, 0}},
	instant:       {"the instant power sensor", results.MethodInstant, instantLeadInS, response{updateS, updateS, updateS, updateS}},
	average:       {"the averaging power sensor", results.MethodAverage, averageLeadInS, response{0.5, averageLeadInS - 0.5, 0, 1}},
	driverSamples: {"the driver's power sampler", results.MethodSamples, sampledLeadInS, response{}},
	anyPower:      {"the power sensor", "power_readings", averageLeadInS, response{0, averageLeadInS, 0.5, updateS}},
}

func (s sensor) String() string { return traits[s].name }

// A reading is a sensor's value at a time: watts, or a counter's joules.
type reading struct{ atS, value float64 }

// readings are in order of time.
type readings []reading

func (rs readings) in(fromS, toS float64) readings {
	from := sort.Search(len(rs), func(i int) bool { return rs[i].atS >= fromS })
	to := sort.Search(len(rs), func(i int) bool { return rs[i].atS > toS })
	return rs[min(from, to):to]
}

// step is the index of the reading that starts the step which holds a time, or the nearest step.
func (rs readings) step(atS float64) int {
	return sort.Search(len(rs)-2, func(i int) bool { return rs[i+1].atS > atS })
}

// at interpolates between at least two readings, and extends the first and last step.
func (rs readings) at(atS float64) float64 {
	i := rs.step(atS)
	a, b := rs[i], rs[i+1]
	return a.value + (b.value-a.value)*(atS-a.atS)/(b.atS-a.atS)
}

// held is at, but holds the first and the last reading.
func (rs readings) held(atS float64) float64 {
	return rs.at(min(max(atS, rs[0].atS), rs[len(rs)-1].atS))
}

// span is from the first reading to the last.
func (rs readings) span() span {
	if len(rs) == 0 {
		return span{}
	}
	return span{rs[0].atS, rs[len(rs)-1].atS}
}

// joined replaces the readings that share a time by their mean, in place. Time stamps may have only whole seconds.
func (rs readings) joined() readings {
	kept, n := rs[:0], 0.0
	for _, r := range rs {
		if last := len(kept) - 1; last >= 0 && kept[last].atS == r.atS {
			n++
			kept[last].value += (r.value - kept[last].value) / n
		} else {
			kept, n = append(kept, r), 1
		}
	}
	return kept
}

// area is the trapezoid between a reading and the next.
func (rs readings) area(i int) float64 {
	return (rs[i+1].atS - rs[i].atS) * (rs[i+1].value + rs[i].value) / 2
}

// mean is that over time, and NaN for fewer than two readings.
func (rs readings) mean() float64 {
	if len(rs) < 2 {
		return math.NaN()
	}
	var sum float64
	for i := range rs[1:] {
		sum += rs.area(i)
	}
	return sum / (rs[len(rs)-1].atS - rs[0].atS)
}

// spread is the highest value less the lowest.
func (rs readings) spread() float64 {
	low, high := math.Inf(1), 0.0
	for _, r := range rs {
		low, high = min(low, r.value), max(high, r.value)
	}
	return max(0, high-low)
}

// medianGapS is the usual time between the readings that are not to be skipped. It is infinite without two such.
func (rs readings) medianGapS(skip func(i int) bool) float64 {
	const enough = 1 << 12
	var gapsS []float64
	for i, last := 1, 0; i < len(rs) && len(gapsS) < enough; i++ {
		if rs[i].atS > rs[last].atS && (skip == nil || !skip(i)) {
			gapsS, last = append(gapsS, rs[i].atS-rs[last].atS), i
		}
	}
	if sort.Float64s(gapsS); len(gapsS) == 0 {
		return math.Inf(1)
	}
	return gapsS[(len(gapsS)-1)/2]
}
