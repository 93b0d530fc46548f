package results

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/results/internal/sheet"
)

// A Log is what ScanLog has found out about a trace of power or energy.
type Log struct {
	// Samples is set for a samples.csv, which keeps its own clock. Any other log's time counts from its first row.
	Samples bool
	// Warnings tell the user what was left out or assumed.
	Warnings []string

	origin instant // where the log's clock reads 0
	// secondRowS is the first time after the origin.
	secondRowS float64
}

// A Reading is one row of a log. What the row lacks is unknown.
type Reading struct {
	// Card is empty if the log names none.
	Card string
	AtS  float64
	// EnergyJ is a counter. PowerW is from a sensor that may or may not average.
	EnergyJ, InstantW, AverageW, PowerW Float
	// Sample is the whole row, in a samples.csv.
	Sample Sample
}

// ScanLog calls fn for each row of a samples.csv, a CSV log of nvidia-smi, or any table of time with power or
// energy. Files are read by the rules of ScanTrials, and each card's rows must be in order of time.
func ScanLog(path string, columns LogColumns, fn func(Reading)) (*Log, error) {
	log, growing := &Log{}, inUnfinishedRun(path)
	err := withFile(OpenInput, path, func(f source) error {
		_, err := sheet.Open(fromStart(f), path, sheet.Schema{Required: each("call_start_s")})
		torn := growing && isTornHeader(textAt(f, 0, sheet.HeadBytes), headerLine[Sample]())
		if log.Samples = (err == nil || torn) && columns.Time == ""; log.Samples {
			return scanOwnLog(f, path, growing, columns, fn)
		}
		s := logScan{Log: log, name: path, columns: columns}
		if err = s.findTurns(fromStart(f)); err == nil {
			s.turnsKnown = true
			err = s.scan(fromStart(f), func(r Reading) bool { fn(r); return true })
		}
		if err != nil {
			return BadInput.Errorf("%w", err)
		}
		return nil
	})
	return log, err
}

func fromStart(f source) io.Reader { return io.NewSectionReader(f, 0, 1<<62) }

// scanOwnLog reads a samples.csv. There a reading of 0 is a failed one.
func scanOwnLog(f source, path string, growing bool, columns LogColumns, fn func(Reading)) error {
	if columns != (LogColumns{}) {
		return BadInput.Errorf("%s has flipwatt's own columns; give no flag for them, or add --time call_end_s", path)
	}
	whole := func(milli Int) Float { return Float{Value: milli.Float64() / 1000, Known: milli.Value > 0} }
	rows, lastS := 0, 0.0
	return scanSource(f, path, growing, sampleColumns, func(s Sample) error {
		if rows++; s.CallEndS < s.CallStartS || (rows > 1 && s.CallStartS < lastS) {
			return BadInput.Errorf("%s: time runs backwards at sample %d (%g s); "+
				"sort the rows by call_start_s, and keep each run in its own file", path, rows, s.CallStartS)
		}
		lastS = s.CallStartS
		fn(Reading{AtS: s.CallStartS, EnergyJ: whole(s.EnergyMJ), InstantW: whole(s.PowerInstantMW),
			AverageW: whole(s.PowerAvgMW), Sample: s})
		return nil
	})
}

// mostLogCards keeps a column of row numbers from passing for cards.
const mostLogCards = 256

// A logScan reads another program's log.
type logScan struct {
	*Log
	name    string
	columns LogColumns
	layout  logLayout
	// turns is the number of cards whose rows take turns in a log that does not name them.
	turns      int
	turnsKnown bool
	// fractions is set if the times are finer than seconds, so that rows with one time are from one poll.
	fractions bool
}

// scan reads rows for as long as fn returns true.
func (s *logScan) scan(r io.Reader, fn func(Reading) bool) error {
	table, err := sheet.OpenLog(r, s.name, s.columns.isHeader)
	if err != nil {
		return err
	}
	s.layout, err = s.columns.layout(table.Header)
	if err = cmp.Or(err, s.layout.checkRepeats(table.Header)); err != nil {
		return fmt.Errorf("%s: %w", s.name, err)
	}
	sources := map[sourceOfCard]string{}
	cards, rows, lastWidth := cardSpans{}, 0, 0
	for cells, err := range table.Rows {
		var reading Reading
		if err == nil {
			if reading, err = s.read(cells, &table.Numbers, rows); err != nil {
				err = table.Errorf("%w", err)
			}
		}
		// A logger that is killed leaves a part of a row, and "25" must not pass for "250.00 W".
		if rows > 0 && table.Unterminated() && (err != nil || len(cells[len(cells)-1]) < lastWidth) {
			s.Warnings = append(s.Warnings, s.name+" ends in what may be a half-written row, which is left out")
			break
		}
		if err != nil {
			return err
		}
		if err := s.checkSources(sources, reading.Card, cells); err != nil {
			return table.Errorf("%w", err)
		}
		if before, seen := cards[reading.Card]; seen && reading.AtS < before.lastS {
			return table.Errorf("time runs backwards by %.6g s; sort the rows, keep each machine in its own file, "+
				"and cut the log where the clock was changed", before.lastS-reading.AtS)
		}
		if cards.add(reading); len(cards) > mostLogCards {
			return table.Errorf("%s names more than %d cards; name the right column with --card, or give --card %s",
				s.layout.card.name, mostLogCards, oneCard)
		}
		if rows++; s.layout.reads(len(cells)) {
			lastWidth = len(cells[len(cells)-1])
		}
		if !fn(reading) {
			break
		}
	}
	if s.columns.Card == "" && !cards.polledTogether() {
		s.Warnings = append(s.Warnings, fmt.Sprintf("%s: the column %.40q is taken to name %d cards, but they were "+
			"not read in turn; if it holds something else, such as utilisation, give --card %s",
			s.name, s.layout.card.name, len(cards), oneCard))
	}
	return nil
}

// cardSpans has the rows that each card of a log has had so far.
type cardSpans map[string]struct {
	rows          int
	firstS, lastS float64
}

func (c cardSpans) add(r Reading) {
	span := c[r.Card]
	if span.rows++; span.rows == 1 {
		span.firstS = r.AtS
	}
	span.lastS = r.AtS
	c[r.Card] = span
}

// polledTogether reports that the cards have about as many rows each, over a common time.
func (c cardSpans) polledTogether() bool {
	for _, a := range c {
		for _, b := range c {
			if a.rows > 2*b.rows || a.rows > 1 && a.lastS < b.firstS {
				return false
			}
		}
	}
	return true
}

type sourceOfCard struct {
	column int
	card   string
}

// checkSources refuses the rows of several cards or machines under one name, which would give their mean.
func (s *logScan) checkSources(seen map[sourceOfCard]string, card string, cells []string) error {
	for _, c := range s.layout.sources {
		key, cell := sourceOfCard{c.number, card}, cells[c.number-1]
		if noReading(cell) || !s.turnsKnown && s.layout.card.number == 0 {
			continue
		}
		if seen[key] = cmp.Or(seen[key], cell); seen[key] != cell {
			return fmt.Errorf("%s is %.50q here and %.50q in an earlier row of what seems the same card; keep each "+
				"machine in its own file, name the column that tells the cards apart with --card, or rename %[1]s "+
				"if it says nothing of the card", c.name, cell, seen[key])
		}
	}
	return nil
}

func (l logLayout) reads(number int) bool {
	return slices.ContainsFunc([]logColumn{l.time, l.card, l.power, l.instant, l.average, l.energy},
		func(c logColumn) bool { return c.number == number })
}

func (s *logScan) read(cells []string, numbers *sheet.Numbers, row int) (r Reading, err error) {
	var errs [5]error
	var at instant
	if at, errs[0] = s.layout.time.instant(cells, numbers); row == 0 {
		s.origin, s.fractions = at, strings.ContainsAny(cells[s.layout.time.number-1], ".,")
	}
	r.AtS = at.since(s.origin)
	s.secondRowS = cmp.Or(s.secondRowS, max(0, r.AtS))
	r.EnergyJ, errs[1] = s.layout.energy.value(cells, numbers)
	r.InstantW, errs[2] = s.layout.instant.value(cells, numbers)
	r.AverageW, errs[3] = s.layout.average.value(cells, numbers)
	r.PowerW, errs[4] = s.layout.power.value(cells, numbers)
	if column := s.layout.card.number; column > 0 {
		r.Card = cells[column-1]
	} else if s.turns > 1 {
		r.Card = strconv.Itoa(row % s.turns)
	}
	return r, cmp.Or(errs[:]...)
}

// findTurns looks at the first rows of a log that names no card. Taken for one card, several would give their mean.
func (s *logScan) findTurns(r io.Reader) error {
	const looked, togetherS, mostTurns = 400, 0.05, 32
	var timesS []float64
	err := s.scan(r, func(r Reading) bool {
		timesS = append(timesS, r.AtS)
		return len(timesS) < looked && s.layout.card.number == 0
	})
	if s.Warnings = nil; err != nil || len(timesS) < 2 || strings.EqualFold(s.columns.Card, oneCard) {
		return err
	}
	// A poll is a run of rows that are far closer to each other than the log's rows are on average.
	closeS := min(togetherS, timesS[len(timesS)-1]/float64(len(timesS))/2)
	polls := []int{1}
	for i := 1; i < len(timesS); i++ {
		if timesS[i]-timesS[i-1] > closeS {
			polls = append(polls, 0)
		}
		polls[len(polls)-1]++
	}
	whole := polls[:max(1, len(polls)-1)]
	switch slices.Sort(whole); {
	case whole[len(whole)/2] == 1 || whole[0] > mostTurns: // the latter is fast polling with a pause
		return nil
	case whole[0] == whole[len(whole)-1] && s.layout.ofNvidiaSMI() && s.fractions:
		s.turns = whole[0]
		s.Warnings = []string{fmt.Sprintf("%s names no card, and has %d rows for each time, so those are taken as "+
			"%[2]d cards; add index to the query to be sure", s.name, s.turns)}
		return nil
	}
	return errors.New(s.name + ": several rows have nearly the same time, as those of several cards would; " +
		"name the column that tells them apart with --card, or give --card " + oneCard + " if they are of one card")
}
