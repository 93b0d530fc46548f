package child

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/results"
)

// PhasesVariable names the file to which a program writes "begin NAME [@T]" and "end NAME [COUNT] [@T]".
const PhasesVariable = "FLIPWATT_PHASES"

const (
	// mostPhases bounds the rows that one run of a program makes.
	mostPhases = 1000
	// bufferBytes is the size of the smallest buffer that a language puts before a pipe, and longestLine more than
	// any mark.
	bufferBytes, longestLine = 1024, 64 << 10
	// clockSlackS allows for a time that a program has rounded.
	clockSlackS = 0.01
)

var (
	namePattern   = regexp.MustCompile(`^[\pL\pN][\pL\pN_.:+-]{0,63}$`)
	numberPattern = regexp.MustCompile(`^\d+\.?\d*(?:[eE][-+]?\d\d?)?$`)
)

// CheckName accepts the names of commands and phases that stay text in a notebook or a spreadsheet.
func CheckName(name string) error {
	if slices.Contains([]string{"NA", "NaN", "nan", "NULL", "null", "None"}, name) {
		return fmt.Errorf("pandas would read the name %q as a missing value; choose another", name)
	}
	if !namePattern.MatchString(name) {
		return fmt.Errorf("%.70q is not a name; use up to 64 letters, digits and _ . : + -, "+
			"starting with a letter or digit", name)
	}
	return nil
}

// A markReader turns what is written during one run of a program into marks, with times from its start.
type markReader struct {
	startS float64 // on CLOCK_MONOTONIC
	// shared says that the writer was at work before the start, so that it may end what it began unseen.
	shared bool

	partial string // of a line
	lines   int
	phases  map[string]*phase
	fresh   []results.Mark
	fault   error
}

type phase struct {
	workload string
	open     int     // begins that have not ended
	firstS   float64 // the earliest of those
}

// read takes the text of one read of the pipe. It goes on after a fault, so that other phases are not lost.
func (r *markReader) read(text string, nowS float64) {
	first, lines := len(r.fresh), strings.Split(r.partial+text, "\n")
	r.partial, lines = lines[len(lines)-1], lines[:len(lines)-1]
	if len(r.partial) > longestLine {
		r.partial = ""
		r.fault = cmp.Or(r.fault, fmt.Errorf("a line written to $%s has no end; finish each mark with a line break",
			PhasesVariable))
		r.spoil(func(string) bool { return true }, nowS)
	}
	for _, line := range lines {
		r.lines++
		words := strings.Fields(line)
		if err := r.add(words, nowS); err != nil {
			r.fault = cmp.Or(r.fault, fmt.Errorf("line %d written to $%s: %w", r.lines, PhasesVariable, err))
			r.spoil(func(name string) bool { return slices.Contains(words, name) }, nowS)
		}
	}
	noteBurst(r.fresh[first:], len(text) >= bufferBytes)
}

// noteBurst finds, among marks that arrived together, those that were not written together: all if they fill a
// buffer, and otherwise those of a phase that both begins and ends there.
func noteBurst(marks []results.Mark, full bool) {
	begun, whole := map[string]bool{}, map[string]bool{}
	for _, m := range marks {
		if m.Event == results.MarkBegin {
			begun[m.Workload] = true
		} else if begun[m.Workload] {
			whole[m.Workload] = true
		}
	}
	for i, m := range marks {
		if m.Timing == results.TimingArrival && (full || whole[m.Workload]) {
			marks[i].Timing = results.TimingBurst
		}
	}
}

func (r *markReader) spoil(named func(name string) bool, nowS float64) {
	for name, p := range r.phases {
		if named(name) {
			r.fresh = append(r.fresh, results.Mark{Workload: p.workload, Event: results.MarkBad, AtS: nowS - r.startS})
		}
	}
}

func (r *markReader) add(words []string, nowS float64) error {
	if len(words) == 0 {
		return nil
	}
	line, last := words, words[len(words)-1]
	m := results.Mark{Event: strings.ToLower(words[0]), AtS: nowS - r.startS, Timing: results.TimingArrival}
	if text, timed := strings.CutPrefix(last, "@"); timed {
		atS := number(text).Float64()
		if !(atS <= nowS+clockSlackS && (r.shared || atS >= r.startS-clockSlackS)) {
			return fmt.Errorf("%.70q is not a time in this run; write the seconds of CLOCK_MONOTONIC, as Python's "+
				"time.monotonic() gives them, such as @%.6f", last, nowS)
		}
		words, m.AtS, m.Timing = words[:len(words)-1], min(atS, nowS)-r.startS, results.TimingOwn
	}
	switch {
	case m.AtS < -clockSlackS:
		return nil
	case m.Event == results.MarkBegin && len(words) == 2:
		return r.begin(words[1], m)
	case m.Event == results.MarkEnd && (len(words) == 2 || len(words) == 3):
		return r.end(words[1], words[2:], m)
	}
	return fmt.Errorf(`%.70q is not a mark; write "begin NAME", and "end NAME" or "end NAME COUNT", `+
		"with one word for a name", strings.Join(line, " "))
}

func number(text string) results.Float {
	value, err := strconv.ParseFloat(text, 64)
	return results.Float{Value: value, Known: err == nil && numberPattern.MatchString(text)}
}

func (r *markReader) begin(name string, m results.Mark) error {
	p := r.phases[name]
	if p == nil {
		if err := CheckName(name); err != nil {
			return err
		}
		if len(r.phases) == mostPhases {
			return fmt.Errorf("more than %d names of phases in one run; give every pass of a loop the same name, "+
				"and they are summed", mostPhases)
		}
		p = &phase{workload: results.PhasePrefix + name}
		r.phases[strings.Clone(name)] = p
	}
	m.Workload, m.Event, m.AtS = p.workload, results.MarkBegin, max(0, m.AtS)
	if p.open++; p.open == 1 || m.AtS < p.firstS {
		p.firstS = m.AtS
	}
	r.fresh = append(r.fresh, m)
	return nil
}

func (r *markReader) end(name string, count []string, m results.Mark) error {
	p := r.phases[name]
	if (p == nil || p.open == 0) && r.shared {
		return CheckName(name)
	} else if p == nil || p.open == 0 {
		return cmp.Or(CheckName(name), fmt.Errorf(`phase %s ends but has not begun; write "begin %[1]s" first`, name))
	}
	m.Workload, m.Event, m.AtS = p.workload, results.MarkEnd, max(0, m.AtS)
	if m.AtS < p.firstS {
		return fmt.Errorf("phase %s ends before it begins; give both marks their own time, from one clock", name)
	}
	if p.open--; len(count) > 0 {
		if m.Count = number(count[0]); !m.Count.Known {
			return fmt.Errorf("%.70q is not a count; write a number such as 4096 or 0.5, without separators or a unit",
				count[0])
		}
	}
	r.fresh = append(r.fresh, m)
	return nil
}

// finish ends the run. A last line without a line break counts only if its writer has finished, or else its count may
// be cut short.
func (r *markReader) finish(nowS float64, finished bool) {
	if finished && !r.shared {
		r.read("\n", nowS)
	}
	if r.fault != nil { // the bad line may have been the end of any phase that is open
		r.spoil(func(name string) bool { return r.phases[name].open > 0 }, nowS)
	}
}
