// Package schedule decides when to read an energy counter that steps at regular ticks.
//
// A read costs milliseconds of CPU time, and one that overlaps a tick delays that tick's step,
// which shows as noise in the energy. So once the ticks are located, the counter is read once per
// tick and well clear of it. Now and then a probe reads through a tick to keep the grid exact.
package schedule

import (
	"slices"
	"time"
)

const (
	// acquireSteps is how many steps are located one after another before relying on a period.
	acquireSteps = 10
	// acquireTime bounds the search on a counter that steps rarely or never.
	acquireTime = 6 * time.Second
	// pause separates the reads of a search, for drivers whose reads do not block.
	pause = time.Millisecond
	// untimed is the time between reads when there are no ticks to follow, and retryTime the time
	// until the next search.
	untimed   = 20 * time.Millisecond
	retryTime = 30 * time.Second
	// leastGap keeps a card with fast ticks from being read at every one.
	leastGap = 60 * time.Millisecond
	// mostGap has the power sensor read several times in a slow tick.
	mostGap = 125 * time.Millisecond
	// phase is where in the period, or in each part of a slow one, a regular read starts.
	phase = 0.3
	// A probe is due this long after the last: soon between trials, and only when it must in one.
	probeAfter      = 1500 * time.Millisecond
	quietProbeAfter = 20 * time.Second
)

// A Schedule follows one counter. The zero value is ready.
type Schedule struct {
	lastStart time.Duration
	lastValue int64

	searching   bool
	searchStart time.Duration
	repeated    bool // the search has seen the value stand still
	retryAt     time.Duration

	steps       []time.Duration // located while acquiring
	first, last time.Duration   // located steps, a whole number of periods apart
	period      time.Duration
	read        time.Duration // how long a read blocks
}

// Next takes the read that ran from start to end and returned value (0 if it failed), and returns
// when to start the next one. While quiet is set, probes are put off.
func (s *Schedule) Next(start, end time.Duration, value int64, quiet bool) time.Duration {
	if s.read == 0 || end-start < s.read {
		s.read = end - start
	}
	if value != 0 {
		if s.searching && s.lastValue != 0 {
			s.observe(start, value != s.lastValue)
		}
		s.lastStart, s.lastValue = start, value
	}
	switch {
	case s.searching && end-s.searchStart > s.searchLimit():
		*s = Schedule{retryAt: end + retryTime}
	case s.period == 0 && !s.searching && end >= s.retryAt && value != 0:
		s.searching, s.searchStart = true, end
	}
	switch {
	case s.searching:
		return end + pause
	case s.period == 0:
		return end + untimed
	}
	return s.nextOnGrid(end, quiet)
}

func (s *Schedule) searchLimit() time.Duration {
	if s.period == 0 {
		return acquireTime
	}
	return 3 * s.period
}

// observe handles a read during a search.
func (s *Schedule) observe(start time.Duration, stepped bool) {
	if !stepped {
		s.repeated = true
		return
	}
	// A step is located only by two reads in a row, the first of which found nothing new.
	located, at := s.repeated, (s.lastStart+start+s.read)/2
	s.repeated = false
	switch {
	case located && s.period == 0:
		s.acquire(at)
	case located && start-s.lastStart < s.period/4+s.read:
		s.refit(at)
	}
}

func (s *Schedule) acquire(at time.Duration) {
	s.steps = append(s.steps, at)
	if len(s.steps) < acquireSteps && (len(s.steps) < 4 || at-s.searchStart < acquireTime/2) {
		return
	}
	gaps := make([]time.Duration, len(s.steps)-1)
	for i := range gaps {
		gaps[i] = s.steps[i+1] - s.steps[i]
	}
	slices.Sort(gaps)
	s.first, s.period = s.steps[0], gaps[len(gaps)/2]
	for _, step := range s.steps[len(s.steps)/2:] {
		s.refit(step)
	}
}

func (s *Schedule) refit(at time.Duration) {
	ticks := max(1, (at-s.first+s.period/2)/s.period)
	s.last, s.period, s.searching = at, (at-s.first)/ticks, false
}

func (s *Schedule) nextOnGrid(now time.Duration, quiet bool) time.Duration {
	after := func(offset, earliest, every time.Duration) time.Duration {
		return s.last + offset + max(0, (earliest-s.last-offset+every-1)/every)*every
	}
	part := s.period / ((s.period + mostGap - 1) / mostGap)
	earliest := now
	if s.lastStart > s.last+part/8+s.read { // the last read was a regular one
		earliest = max(now, s.lastStart+leastGap)
	}
	regular := after(time.Duration(phase*float64(part)), earliest, part)

	// The grid can be trusted for about half as long as it has been followed.
	due := min(probeAfter, (s.last-s.first)/2)
	if quiet {
		due = min(quietProbeAfter, (s.last-s.first)/2)
	}
	probe := after(-s.read-s.period/25, now, s.period)
	if probe < regular && probe-s.last > due {
		s.searching, s.searchStart, s.repeated = true, probe, false
		return probe
	}
	return regular
}
