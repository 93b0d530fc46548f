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

// No card, nor a whole machine, draws more than mostW, or counts more than mostJ in its life. A mean below leastW
// comes from a wrong unit. One that never draws less than aliveW otherwise does not draw 0 W.
const leastW, aliveW, mostW, mostJ = 1, 5, 15e3, 1e12

// sessionGapS is just under the time that a resumed run leaves between its sessions' samples.
const sessionGapS = 9.9

// A cardLog makes a Trace of one card's rows of a log, without the readings that are impossible.
type cardLog struct {
	Trace
	// packed has the readings of another program's log, until unpack.
	packed [anyPower + 1]series
	// read is from the first reading to the last, after unpack.
	read span
	// breaks are the gaps in a samples.csv that lie between two sessions, if its run was resumed.
	breaks  []span
	resumed bool
	// impossible counts the readings that are taken as failed ones, and example is one of them.
	impossible int
	example    reading
	// lowestW is the lowest reading of power above 0, if there is one.
	lowestW float64
}

func newCardLog() *cardLog { return &cardLog{read: span{math.Inf(1), math.Inf(-1)}} }

// usable reports that the card has two readings, and not only of 0 W.
func (c *cardLog) usable() bool {
	return len(c.having(polled)) > 0 || c.packed[counter].n > 1 ||
		c.lowestW > 0 && slices.ContainsFunc(c.packed[:], func(s series) bool { return s.n > 1 })
}

// addSample takes a row of a samples.csv, where a reading of 0 is a failed one.
func (c *cardLog) addSample(row results.Sample) {
	for s, milli := range [...]*results.Int{counter: &row.EnergyMJ, instant: &row.PowerInstantMW, average: &row.PowerAvgMW} {
		milli.Known = milli.Value > 0 && c.possible(sensor(s), reading{row.CallStartS, milli.Float64() / 1000}, mostW)
	}
	if row.CallStartS > c.nowS+sessionGapS && !row.SampledS.Known {
		c.breaks = append(c.breaks, span{c.nowS, row.CallStartS})
	}
	c.Add(row)
}

func (c *cardLog) addReading(r *foreign.Reading) {
	highestW := float64(mostW)
	if r.LimitW.Value > 0 {
		highestW = overLimitCapped * r.LimitW.Value
	}
	for s, v := range [...]results.Float{counter: r.EnergyJ, instant: r.InstantW, average: r.AverageW, anyPower: r.PowerW} {
		if v.Known && c.possible(sensor(s), reading{r.AtS, v.Value}, highestW) {
			c.packed[s].add(r.AtS, v.Value)
		}
	}
}

// possible notes a reading, and reports whether a card can have given it.
func (c *cardLog) possible(s sensor, r reading, highestW float64) bool {
	switch {
	case r.value < 0, s != counter && r.value > highestW,
		s == counter && (r.value > mostJ || r.value == 0 && c.packed[s].last[1] > 0):
		c.refuse(r)
		return false
	case s != counter && r.value > 0:
		c.lowestW = min(cmp.Or(c.lowestW, r.value), r.value)
	}
	return true
}

func (c *cardLog) refuse(r reading) {
	if c.impossible++; c.impossible == 1 {
		c.example = r
	}
}

// unpack completes the trace, and says how many readings were impossible.
func (c *cardLog) unpack() (warning string) {
	for _, s := range forLongWindows {
		c.readings[s] = slices.Grow(c.readings[s], c.packed[s].n)
		for r := range c.packed[s].all {
			if s != counter && r.value == 0 && cmp.Or(c.lowestW, aliveW) >= aliveW {
				c.refuse(r)
			} else {
				c.readings[s] = append(c.readings[s], r)
			}
		}
		if read := c.readings[s].span(); read.endS > read.startS {
			c.read = span{min(c.read.startS, read.startS), max(c.read.endS, read.endS)}
		}
	}
	if clear(c.packed[:]); c.impossible == 0 {
		return ""
	}
	return fmt.Sprintf("impossible readings are taken as failed ones: %d, such as %.6g at %.9g s", c.impossible,
		c.example.value, c.example.atS)
}

// heed applies what a run has noted in its manifest: above all, that its self-test has set sensors aside.
func (c *cardLog) heed(m results.Manifest) {
	if c.resumed = len(m.Sessions) > 1; len(m.Sessions) == 1 {
		c.limitW = m.Sessions[0].Card.PowerLimitW.Value
	}
	for _, s := range []sensor{counter, instant} {
		trusts := func(session results.Session) bool {
			return session.SelfTest == nil || !slices.ContainsFunc(polled[s+1:],
				func(worse sensor) bool { return traits[worse].method == session.SelfTest.Method })
		}
		if len(m.Sessions) > 0 && !slices.ContainsFunc(m.Sessions, trusts) {
			c.setAside(s, errors.New("failed the run's self-test"))
		}
	}
}
