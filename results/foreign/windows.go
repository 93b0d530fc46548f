package foreign

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/results"
	"github.com/flipwatt/flipwatt/results/internal/sheet"
)

// A Window is one row of a windows file: a span on the clock of samples.csv, or of another log.
type Window struct {
	StartS, EndS float64
	// Cells holds the whole row as text, one cell per column, with decimal points in its numbers.
	Cells []string
}

// windowColumns has the names of a window's start and those of its end, in order of preference.
var windowColumns = [][]string{{"start_s", "start", "start_time"}, {"end_s", "end", "end_time"}}

// ReadWindows reads a CSV file that has the columns start_s and end_s, and any others, and puts their times on the
// log's clock. People type these files, so the last line needs no line break. Errors are BadInput.
func (log *Log) ReadWindows(path string) (header []string, windows []Window, err error) {
	err = results.WithInput(path, func(f results.Source) error {
		if header, windows, err = log.readWindows(f, path); err != nil {
			return results.BadInput.Errorf("%w", err)
		}
		return nil
	})
	return header, windows, err
}

func (log *Log) readWindows(r io.Reader, name string) (header []string, windows []Window, err error) {
	schema := sheet.Schema{Required: windowColumns, IsNumeric: map[string]bool{}}
	for _, column := range slices.Concat(windowColumns...) {
		schema.IsNumeric[column] = true
	}
	table, err := sheet.Open(r, name, schema.FindHead)
	if err != nil {
		return nil, nil, err
	}
	header = slices.Clone(table.Names)
	var columns [2]int
	for i, names := range windowColumns {
		found := names[slices.IndexFunc(names, func(name string) bool { return table.Column(name) >= 0 })]
		columns[i] = table.Column(found)
		header[columns[i]] = found
	}
	times := windowTimes{Log: log, numbers: &table.Numbers}
	for cells, err := range table.Rows {
		if err != nil {
			return nil, nil, err
		}
		var timesS [2]float64
		for i, column := range columns {
			if timesS[i], err = times.read(cells[column], strings.HasSuffix(header[column], "_s")); err != nil {
				return nil, nil, table.Errorf("%s: %.40q %w", header[column], cells[column], err)
			}
		}
		if start, end := columns[0], columns[1]; timesS[1] < timesS[0] {
			return nil, nil, table.Errorf("%s %s is before %s %s", header[end], cells[end], header[start], cells[start])
		}
		w := Window{timesS[0], timesS[1], make([]string, len(cells))}
		for i, cell := range cells {
			w.Cells[i] = results.Unescape(table.Pointed(cell))
		}
		windows = append(windows, w)
	}
	if err := log.moveToOrigin(windows); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	return trimColumns(header, windows), windows, nil
}

// windowTimes puts seconds, Unix time or time stamps on a log's clock.
type windowTimes struct {
	*Log
	numbers *sheet.Numbers
	layouts []stampLayout // of the stamp before
}

func (t *windowTimes) read(cell string, inSeconds bool) (atS float64, err error) {
	if !aStamp.MatchString(cell) {
		if number, unit := sheet.CutUnit(cell); strings.EqualFold(unit, "s") {
			cell = number
		} else if !inSeconds && t.timeUnit != "" {
			return 0, fmt.Errorf("may be in seconds or, like the log's times, in %s; give seconds, and name the "+
				"columns start_s and end_s", t.timeUnit)
		}
		if atS, err = t.numbers.Float(cell); atS < earliestUnixS || t.clock.ways[0].originS < earliestUnixS {
			return atS, err
		}
		t.noteZone(true)
		var all []float64
		for _, w := range t.clock.ways {
			all = append(all, w.since(atS))
		}
		return t.clock.inside(all, make([]stampLayout, len(all)))
	}
	if len(t.layouts) != 1 || !t.layouts[0].reads(cell) || !strings.HasPrefix(t.layouts[0].strftime, "%Y") {
		if t.layouts, err = layoutsOf(cell, t.opts.TimeFormat); err != nil {
			t.layouts, err = layoutsOf(cell, "")
		}
		if err != nil {
			return 0, err
		}
	}
	if atS, err = t.clock.place(cell, t.layouts); err == nil {
		t.noteZone(t.layouts[0].zoned)
	}
	return atS, err
}

func (t *windowTimes) noteZone(zoned bool) {
	if w := t.clock.ways[0]; zoned == (w.zoned || w.layout == "") {
		return
	}
	warning := fmt.Sprintf("only some times say which zone they are in, so the others are taken as this "+
		"machine's (%s); if they were written elsewhere, set TZ to that zone", t.clock.zoneName())
	if !slices.Contains(t.Warnings, warning) {
		t.Warnings = append(t.Warnings, warning)
	}
}

// The values of LogOptions.Origin.
const firstRow, zero = "first-row", "zero"

// moveToOrigin settles what the seconds of windows count from, for a log whose own clock does not start at 0.
func (log *Log) moveToOrigin(windows []Window) error {
	c, origin := log.clock, strings.ToLower(log.opts.Origin)
	originS, pollS := c.ways[0].originS, 1.5*c.secondS
	if c.ways[0].layout != "" || originS >= earliestUnixS {
		return nil
	}
	fit := func(fromS float64) bool {
		return slices.ContainsFunc(windows, func(w Window) bool {
			return w.StartS >= fromS-pollS && w.EndS <= fromS+c.lastS+pollS
		})
	}
	// A log that starts about one poll after its zero has, in effect, one clock.
	if origin == "" && (originS < 0 || originS > pollS) && fit(originS) {
		if origin = zero; fit(0) {
			return fmt.Errorf("the log's time starts at %.9g s; give --origin %s if the windows are on the log's own "+
				"clock, or --origin %s if they count from its first row", originS, zero, firstRow)
		}
	}
	if origin == zero {
		log.ReadAs += ", and windows on its own clock"
		for i, w := range windows {
			windows[i].StartS, windows[i].EndS = c.ways[0].since(w.StartS), c.ways[0].since(w.EndS)
		}
	}
	return nil
}

// trimColumns takes off the last columns if they have neither name nor content, as spreadsheets leave them.
func trimColumns(header []string, windows []Window) []string {
	width := len(header)
	for header[width-1] == "" && !slices.ContainsFunc(windows, func(w Window) bool { return w.Cells[width-1] != "" }) {
		width--
	}
	for i := range windows {
		windows[i].Cells = windows[i].Cells[:width]
	}
	return header[:width]
}
