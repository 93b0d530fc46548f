package foreign

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// earliestUnixS tells Unix time from seconds since some start: it is the year 2001, or 31 years.
const earliestUnixS = 1e9

// A clock turns the times of a log into seconds from its first row.
type clock struct {
	// ways are the readings of its stamps that no row has ruled out, such as day first and month first. A log that
	// counts seconds has one, without a layout.
	ways []way
	zone zoneCache
	// secondS and lastS are the first time after 0, and the latest.
	secondS, lastS float64
	scratch        [2]float64
}

type way struct {
	stampLayout
	originS float64
	// laterS is how much later the origin may be, while a log that began in the hour that comes twice is still in it.
	laterS float64
}

// since rounds to the microseconds that Unix time keeps in a float64.
func (w *way) since(atS float64) float64 { return math.Round((atS-w.originS)*1e6) / 1e6 }

func (c *clock) note(atS float64) float64 {
	if c.lastS = max(c.lastS, atS); c.secondS <= 0 {
		c.secondS = atS
	}
	return atS
}

// number takes a row's time in seconds.
func (c *clock) number(seconds float64) float64 {
	if c.ways == nil {
		c.ways = []way{{originS: seconds}}
	}
	return c.note(c.ways[0].since(seconds))
}

var errSkippedHour = errors.New("is a time that this machine's zone leaves out; set TZ to the zone of the log")

// stamp takes a row's time stamp. beforeS is the time of its card's row before.
func (c *clock) stamp(cell, format string, beforeS float64) (atS float64, err error) {
	if c.ways == nil {
		if err := c.start(cell, format); err != nil {
			return 0, err
		}
	}
	for i := 0; i < len(c.ways); i++ {
		instants, ok := c.ways[i].instants(cell, &c.zone, c.scratch[:0])
		switch {
		case len(instants) > 0:
		case len(c.ways) > 1:
			c.ways, i = slices.Delete(c.ways, i, i+1), i-1
			continue
		case ok:
			return 0, errSkippedHour
		default:
			return 0, errors.New("is not written like the time stamps before it; correct or delete the row")
		}
		thisS := c.ways[i].next(instants, beforeS)
		if i > 0 && thisS != atS {
			return 0, errTwoWays(c.ways[0].stampLayout, c.ways[i].stampLayout)
		}
		atS = thisS
	}
	return c.note(atS), nil
}

func errTwoWays(a, b stampLayout) error {
	return fmt.Errorf("may have the day or the month first; give --time-format '%s' or --time-format '%s'",
		a.strftime, b.strftime)
}

func (c *clock) start(cell, format string) error {
	layouts, err := layoutsOf(cell, format)
	for _, l := range layouts {
		if instants, _ := l.instants(cell, &c.zone, nil); len(instants) > 0 {
			c.ways = append(c.ways, way{l, instants[0], instants[len(instants)-1] - instants[0]})
		}
	}
	if err == nil && c.ways == nil {
		return errSkippedHour
	}
	return err
}

// next picks the first of a stamp's instants that follows the row before.
func (w *way) next(instants []float64, beforeS float64) float64 {
	atS := w.since(instants[0])
	switch {
	case !w.dated:
		return atS + dayS*math.Ceil((beforeS-atS)/dayS-0.5)
	case len(instants) > 1 && atS < beforeS-60: // a smaller step back is a fault of the log
		w.laterS = 0
		return w.since(instants[1])
	case len(instants) == 1 && w.laterS > 0: // it has left that hour without going back, so it began in the second
		w.originS, w.laterS = w.originS+w.laterS, 0
		return w.since(instants[0])
	}
	return atS
}

// zoneName is the zone that stamps without one are taken to be in.
func (c *clock) zoneName() string { return time.Unix(int64(c.ways[0].originS), 0).Format("UTC-07:00") }

// place returns where in the log a stamp of another file lies. Of its readings, the one inside the log is meant.
func (c *clock) place(cell string, layouts []stampLayout) (float64, error) {
	var all []float64
	var by []stampLayout
	for _, w := range c.ways {
		for _, l := range layouts {
			instants, _ := l.instants(cell, &c.zone, nil)
			if dated := w.dated || w.originS >= earliestUnixS; l.dated != dated || !dated && w.layout == "" {
				return 0, errors.New("is not the kind of time that the log has; give seconds instead")
			}
			for _, instant := range instants {
				all, by = append(all, w.since(instant)), append(by, l)
				for atS := w.since(instant) + dayS; !l.dated && atS < c.lastS+dayS; atS += dayS {
					all, by = append(all, atS), append(by, l)
				}
			}
		}
	}
	return c.inside(all, by)
}

func (c *clock) inside(timesS []float64, by []stampLayout) (float64, error) {
	const slackS = 60
	if len(timesS) == 0 {
		return 0, errors.New("is not written like the time stamps before it, or is a time that this machine's zone " +
			"leaves out; correct it, or set TZ")
	}
	found := -1
	for i, atS := range timesS {
		switch {
		case atS < -slackS || atS > c.lastS+slackS:
		case found < 0:
			found = i
		case atS != timesS[found] && by[i] != by[found]:
			return 0, errTwoWays(by[found], by[i])
		case atS != timesS[found]:
			return 0, errors.New("comes twice in the log; give it with its date and zone, or as seconds")
		}
	}
	return timesS[max(0, found)], nil
}
