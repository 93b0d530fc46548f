package foreign

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/flipwatt/flipwatt/results"
	"github.com/flipwatt/flipwatt/results/internal/sheet"
)

// LogOptions say how to read a log, as the flags of 'flipwatt integrate' do. Those left empty follow from the file.
type LogOptions struct {
	// These are each a name in the header or a number from 1, with ":UNIT" after it if the log does not say.
	Time, Power, Energy string
	// Card lists the columns that tell cards apart. "turns:N" deals the rows to N cards, and "none" says that nothing
	// else tells rows apart.
	Card string
	// TimeFormat is the layout of the time stamps, as strftime or Go writes it.
	TimeFormat string
	// Interval is the time between the polls of a log that has no times.
	Interval time.Duration
	// Origin is where the seconds of windows count from: "first-row" or "zero", that of the log's own clock.
	Origin string
}

// A Log is what ScanLog has found out about a trace of power or energy.
type Log struct {
	// Samples is set for a samples.csv, which keeps its own clock. Any other log's time counts from its first row.
	Samples bool
	// Cards are the names of Reading.Card. One that is empty stands for a log that names none.
	Cards []string
	// ReadAs says in one line how the file was read, and Warnings what was left out or assumed.
	ReadAs   string
	Warnings []string

	opts  LogOptions
	clock clock
	// timeUnit is that of a log whose times are numbers, unless they are seconds.
	timeUnit string
}

// A Reading is one row of a log. What the row lacks is unknown.
type Reading struct {
	Card int
	AtS  float64
	// EnergyJ is a counter. PowerW is from a sensor that may or may not average.
	EnergyJ, InstantW, AverageW, PowerW results.Float
	// LimitW is the card's power limit.
	LimitW results.Float
}

// ScanLog calls sample for each row of a samples.csv, and reading for each row of any other log: that of nvidia-smi or
// dcgmi, or a table of time with power or energy. Each card's rows must be in order of time. Errors are BadInput.
func ScanLog(path string, opts LogOptions, sample func(results.Sample), reading func(*Reading)) (*Log, error) {
	if !slices.Contains([]string{"", firstRow, zero}, strings.ToLower(opts.Origin)) {
		return nil, results.BadInput.Errorf("--origin: %.40q is neither %s nor %s", opts.Origin, firstRow, zero)
	}
	log := &Log{opts: opts}
	err := results.WithInput(path, func(f results.Source) error {
		if log.Samples = opts.Time == "" && results.HoldsSamples(f, path); log.Samples {
			return log.scanSamples(f, path, sample)
		}
		return log.scan(f, path, reading)
	})
	if err != nil && !errors.Is(err, results.BadInput) {
		err = results.BadInput.Errorf("%w", err)
	}
	return log, err
}

func (log *Log) scanSamples(f results.Source, path string, fn func(results.Sample)) error {
	if log.opts != (LogOptions{}) {
		return fmt.Errorf("%s has flipwatt's own columns; give no flag for them, or add --time call_end_s:s", path)
	}
	log.Cards, log.ReadAs, log.clock.ways = []string{""}, "flipwatt's own samples, on their own clock", []way{{}}
	rows, lastS := 0, 0.0
	return results.ScanSamplesIn(f, path, func(s results.Sample) error {
		if rows++; s.CallEndS < s.CallStartS || (rows > 1 && s.CallStartS < lastS) {
			return fmt.Errorf("%s: time runs backwards at sample %d (%g s); "+
				"sort the rows by call_start_s, and keep each run in its own file", path, rows, s.CallStartS)
		}
		lastS = s.CallStartS
		fn(s)
		return nil
	})
}

// A logScan reads another program's log.
type logScan struct {
	*Log
	layout
	table   *sheet.Reader
	cards   *cards
	stamped bool
}

func (log *Log) scan(r io.Reader, name string, fn func(*Reading)) error {
	if format := log.opts.TimeFormat; strings.Contains(format, ",%f") || strings.Contains(format, ",000") {
		r = &pointedStamps{lines: bufio.NewReader(sheet.Text(r))}
	}
	table, h, err := openTable(r, name)
	if err != nil {
		return err
	}
	s := logScan{Log: log, table: table}
	if err := s.prepare(h); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	var reading Reading
	lastIsRead, lastWidth := s.reads(len(h.Names)) || len(s.cards.by) > 0 && s.cards.by[0].number == len(h.Names), 0
	for cells, err := range table.Rows {
		// A logger that is killed leaves a part of a row, and "25" must not pass for "250.00 W".
		last := s.cards.names != nil && table.Unterminated()
		torn := last && (err != nil || lastIsRead && len(cells[len(cells)-1]) < lastWidth)
		if err == nil && !torn {
			if err = s.read(cells, &reading); err != nil {
				torn, err = last, table.Errorf("%w", err)
			}
		}
		if torn {
			log.Warnings = append(log.Warnings, name+" ends in what may be a half-written row, which is left out")
			break
		} else if err != nil {
			return err
		}
		if lastWidth = len(cells[len(cells)-1]); reading.Card >= 0 {
			fn(&reading)
		}
	}
	if log.Cards = s.cards.names; log.Cards == nil {
		return fmt.Errorf("%s: no row names its card; name another column with --card", name)
	} else if err := s.cards.check(s.layout); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	log.ReadAs = s.describe()
	return nil
}

var (
	// commaStamp is how Python's logging writes milliseconds.
	commaStamp = regexp.MustCompile(`(\d:\d\d:\d\d),\d`)
	// commaStampAndMore leaves a reading even if those digits belong to the stamp.
	commaStampAndMore = regexp.MustCompile(`\d:\d\d:\d\d,(\d{3}){1,3}[^.\d].*\d`)
)

func (s *logScan) prepare(h head) (err error) {
	if !h.named && h.Separator == ',' && s.opts.TimeFormat == "" &&
		!slices.ContainsFunc(h.lines, func(line string) bool { return !commaStampAndMore.MatchString(line) }) {
		return errors.New("the digits after each time stamp may be its milliseconds or a column; give " +
			"--time-format '%Y-%m-%d %H:%M:%S,%f' or --time-format '%Y-%m-%d %H:%M:%S'")
	}
	if s.layout, err = findLayout(h, s.opts); err != nil {
		return err
	}
	s.stamped = s.time.number > 0 && (s.opts.TimeFormat != "" || aStamp.MatchString(s.time.firstCell(h)))
	if !s.stamped && s.time.units[s.time.unit] != 1 {
		s.timeUnit = s.time.unit
	}
	s.cards, err = findCards(h, s.layout, s.opts.Card)
	return err
}

// pointedStamps gives stamps a point before their milliseconds, so that the comma does not end the cell.
type pointedStamps struct {
	lines *bufio.Reader
	left  []byte
}

func (p *pointedStamps) Read(into []byte) (int, error) {
	if len(p.left) == 0 {
		line, err := p.lines.ReadSlice('\n')
		if len(line) == 0 {
			return 0, err
		}
		if p.left = line; commaStamp.Match(line) {
			line[commaStamp.FindSubmatchIndex(line)[3]] = '.'
		}
	}
	n := copy(into, p.left)
	p.left = p.left[n:]
	return n, nil
}

// read fills in a reading, whose Card is -1 for a row that has neither a card nor a value.
func (s *logScan) read(cells []string, r *Reading) error {
	var errs [4]error
	numbers := &s.table.Numbers
	r.EnergyJ, errs[0] = s.energy.value(cells, numbers)
	r.InstantW, errs[1] = s.instant.value(cells, numbers)
	r.AverageW, errs[2] = s.average.value(cells, numbers)
	r.PowerW, errs[3] = s.power.value(cells, numbers)
	r.Card, r.LimitW = -1, results.Float{}
	for i := range s.limits {
		if limitW, _ := s.limits[i].value(cells, numbers); limitW.Value > r.LimitW.Value { // a bad one bounds nothing
			r.LimitW = limitW
		}
	}
	card, err := s.cards.of(cells)
	if err = cmp.Or(cmp.Or(errs[:]...), err); err != nil {
		return err
	} else if card == nil && cmp.Or(r.EnergyJ, r.InstantW, r.AverageW, r.PowerW).Known {
		return errors.New("the row has a reading and names no card; name another column with --card, or delete the row")
	} else if card == nil {
		return nil
	}
	if r.AtS, err = s.timeS(cells, card); err != nil {
		return err
	} else if card.rows > 0 && r.AtS < card.lastS {
		return fmt.Errorf("time runs backwards by %.6g s; sort the rows, or give --card if a column tells cards or "+
			"machines apart. If summer time ends here, set TZ to the zone of the log", card.lastS-r.AtS)
	}
	r.Card = card.index
	card.note(r)
	return nil
}

func (s *logScan) timeS(cells []string, card *card) (float64, error) {
	if s.time.number == 0 {
		return s.clock.number(float64(card.rows) * s.opts.Interval.Seconds()), nil
	}
	if !s.stamped {
		seconds, err := s.time.value(cells, &s.table.Numbers)
		if err == nil && (!seconds.Known || max(seconds.Value, -seconds.Value) > 1e11) {
			err = fmt.Errorf("%v: the row has no time, or one of over 3,000 years; check the unit, or delete the row", s.time)
		}
		return s.clock.number(seconds.Value), err
	}
	cell := cells[s.time.number-1]
	if s.date.number > 0 {
		cell = cells[s.date.number-1] + " " + cell
	}
	atS, err := s.clock.stamp(cell, s.opts.TimeFormat, card.lastS)
	if err != nil {
		return 0, fmt.Errorf("%v: %.40q %w", s.time, cell, err)
	}
	return atS, nil
}

// unitNames spells the units that differ from their keys.
var unitNames = strings.NewReplacer("watt", "watt", "joule", "joule", "w", "W", "j", "J")

func (s *logScan) describe() string {
	w := s.clock.ways[0]
	parts := []string{fmt.Sprintf("time from %v in %s", s.time, s.time.unit)}
	switch {
	case s.time.number == 0:
		parts[0] = fmt.Sprint("a poll every ", s.opts.Interval)
	case s.stamped && w.dated && !w.zoned:
		parts[0] = fmt.Sprintf("time from %v as local time (%s)", s.time, s.clock.zoneName())
	case s.stamped:
		parts[0] = fmt.Sprintf("time from %v", s.time)
	}
	for _, c := range s.readings() {
		what := map[string]string{powerQuantity.flag: "power", energyQuantity.flag: "a running total of energy"}[c.flag]
		parts = append(parts, fmt.Sprintf("%s from %v in %s", what, c, unitNames.Replace(c.unit)))
	}
	cards := map[bool]string{true: "1 card", false: fmt.Sprint(len(s.Cards), " cards")}[len(s.Cards) == 1]
	if s.cards.by != nil {
		cards += " by " + strings.Trim(fmt.Sprint(s.cards.by), "[]")
	} else if s.cards.turns > 1 {
		cards += " in turn"
	}
	return s.format + ", with " + strings.Join(append(parts, cards), ", ")
}
