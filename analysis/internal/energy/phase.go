package energy

import (
	"cmp"
	"slices"
	"sort"

	"github.com/flipwatt/flipwatt/results"
)

// A Phase follows the marks of one name. It lasts while more begins than ends have come, so that the marks of several
// processes or requests may overlap. The zero value is ready.
type Phase struct {
	// EdgesS has the start and the end of each repeat in turn.
	EdgesS []float64
	// Repeats is how often it began, and Units the sum of its counts.
	Repeats int64
	Units   results.Float
	// LastEndS is the time of the last end, whether or not that closed a repeat.
	LastEndS float64
	// Spoilt says that a bad line may have been one of its marks.
	Spoilt bool
	// Unmatched says that its last repeat had an end, but fewer than it had begins.
	Unmatched bool
	// PartlyCounted says that Close has taken its units, because some repeats had no count.
	PartlyCounted bool

	pending               []results.Mark
	advancedS             float64
	open                  int
	counted               bool // an end of this repeat had a count
	countedRepeats        int64
	marks, marksFromBurst int64
}

// Mark takes a mark, which counts from the next Advance on. Marks that carry their own times may come in any order.
// It reports false for one that lies before a time that the phase has already advanced to.
func (p *Phase) Mark(m results.Mark) (inTime bool) {
	p.pending = append(p.pending, m)
	return m.AtS >= p.advancedS
}

// Advance counts the marks up to a time.
func (p *Phase) Advance(toS float64) {
	slices.SortStableFunc(p.pending, func(a, b results.Mark) int { return cmp.Compare(a.AtS, b.AtS) })
	due := sort.Search(len(p.pending), func(i int) bool { return p.pending[i].AtS > toS })
	for _, m := range p.pending[:due] {
		p.add(m)
	}
	p.pending, p.advancedS = slices.Clone(p.pending[due:]), toS
}

func (p *Phase) add(m results.Mark) {
	if p.marks++; m.Timing == results.TimingBurst {
		p.marksFromBurst++
	}
	switch {
	case m.Event == results.MarkBad:
		p.Spoilt = true
	case m.Event == results.MarkBegin:
		if p.open++; p.open == 1 {
			p.EdgesS, p.Repeats, p.counted = append(p.EdgesS, m.AtS), p.Repeats+1, false
		}
	case p.open == 0: // its own time puts this end before its begin
		p.Spoilt = true
	default:
		p.end(m)
	}
}

func (p *Phase) end(m results.Mark) {
	p.open, p.LastEndS = p.open-1, m.AtS
	if p.Unmatched = p.open > 0; p.open == 0 {
		p.EdgesS = append(p.EdgesS, m.AtS)
	}
	if m.Count.Known {
		if p.Units = results.Some(p.Units.Value + m.Count.Value); !p.counted {
			p.countedRepeats, p.counted = p.countedRepeats+1, true
		}
	}
}

// Close ends the phase at a time, without the marks after it, and returns the time up to which it counts. A phase
// with units that is still open counts up to its last end, since the work after that has no count to be divided by.
// A copy of a phase can be closed without harm to the original.
func (p *Phase) Close(endS float64) (untilS float64) {
	p.EdgesS = slices.Clone(p.EdgesS)
	p.Advance(endS)
	switch {
	case p.open == 0:
	case p.Units.Value == 0:
		p.EdgesS = append(p.EdgesS, endS)
	case p.Unmatched:
		p.EdgesS, endS = append(p.EdgesS, p.LastEndS), p.LastEndS
	default:
		p.EdgesS, p.Repeats, endS = p.EdgesS[:len(p.EdgesS)-1], p.Repeats-1, p.LastEndS
	}
	if p.countedRepeats < p.Repeats {
		p.Units, p.PartlyCounted = results.Float{}, p.Units.Value > 0
	}
	return endS
}

// late reports that so many marks came in bursts that the phase's time is not to be trusted. A few do so whenever
// the host is busy.
func (p *Phase) late() bool { return p.marksFromBurst > p.marks/4 }
