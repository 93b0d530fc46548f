package child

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
)

// PhasesVariable names the file to which a program writes "begin NAME" and "end NAME".
const PhasesVariable = "FLIPWATT_PHASES"

// mostPhases bounds the rows that one run of a program makes.
const mostPhases = 1000

// A Phase is a named stretch of a program's run. Its times count from the program's start.
type Phase struct {
	Name       string
	Begin, End time.Duration
	open       bool
}

var namePattern = regexp.MustCompile(`^[\pL\pN][\pL\pN_.:+-]{0,63}$`)

// CheckName accepts the names of commands and phases that stay text in a notebook or a spreadsheet.
func CheckName(name string) error {
	if slices.Contains([]string{"NA", "NaN", "nan", "NULL", "null", "None"}, name) {
		return fmt.Errorf("pandas would read the name %q as a missing value; choose another", name)
	}
	if !namePattern.MatchString(name) {
		return fmt.Errorf("%.70q is not a name; use up to 64 letters, digits and _ . : + -, starting with a letter or digit", name)
	}
	return nil
}

// marks collects phases from lines, each timed as it arrives.
type marks struct {
	phases []Phase
	fault  error
}

// read goes on to the end after a fault too, so that the program never blocks on a full pipe.
func (m *marks) read(r io.Reader, now func() time.Duration) {
	lines := bufio.NewScanner(r)
	for n := 1; m.fault == nil && lines.Scan(); n++ {
		if err := m.add(lines.Text(), now()); err != nil {
			m.fault = fmt.Errorf("line %d written to $%s: %w", n, PhasesVariable, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		m.fault = fmt.Errorf("a line written to $%s has no end; finish each mark with a line break", PhasesVariable)
	}
	_, _ = io.Copy(io.Discard, r) // a failed read ends the marks as well
}

func (m *marks) add(line string, at time.Duration) error {
	words := strings.Fields(line)
	if len(words) == 0 {
		return nil
	}
	verb, name := strings.ToLower(words[0]), strings.Join(words[1:], " ")
	if name == "" || (verb != "begin" && verb != "end") {
		return fmt.Errorf(`%.70q is not a mark; write "begin NAME" or "end NAME"`, line)
	}
	open := slices.IndexFunc(m.phases, func(p Phase) bool { return p.open && p.Name == name })
	switch err := CheckName(name); {
	case err != nil:
		return err
	case verb == "end" && open < 0:
		return fmt.Errorf(`phase %s ends but has not begun; write "begin %s" first`, name, name)
	case verb == "end":
		m.phases[open].End, m.phases[open].open = at, false
	case open >= 0:
		return fmt.Errorf("phase %s begins again before it has ended; end it first, and mark phases from one process only", name)
	case len(m.phases) == mostPhases:
		return fmt.Errorf("more than %d phases in one run; mark the whole loop, not each pass", mostPhases)
	default:
		m.phases = append(m.phases, Phase{Name: name, Begin: at, open: true})
	}
	return nil
}

// until returns the phases of a program that ended at the given time. One that is still open ends
// with the program, unless a fault may have hidden its end.
func (m *marks) until(end time.Duration) []Phase {
	var phases []Phase
	for _, p := range m.phases {
		if !p.open || m.fault == nil {
			phases = append(phases, Phase{Name: p.Name, Begin: min(p.Begin, end), End: min(cmp.Or(p.End, end), end)})
		}
	}
	return phases
}
