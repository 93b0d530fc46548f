package child

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/flipwatt/flipwatt/results"
)

// PhasesVariable names the file to which a program writes "begin NAME" and "end NAME [COUNT]".
const PhasesVariable = "FLIPWATT_PHASES"

// mostPhases bounds the rows that one run of a program makes.
const mostPhases = 1000

// A Mark is a time, from the program's start, at which a phase begins or ends. A phase's marks alternate. Where
// several processes mark one phase at once, only the first begin and the last end are Marks.
type Mark struct {
	Phase string
	At    time.Duration
}

// A Phase is what a program has said of one name.
type Phase struct {
	Name string
	// Repeats is how often it began, and Counted how many of those ended with a count. Units is the sum of the counts.
	Repeats, Counted int64
	Units            results.Float
	// Unmatched says that its last repeat had an end, but fewer than it had begins, and so ran to the program's end.
	Unmatched bool
}

var (
	namePattern  = regexp.MustCompile(`^[\pL\pN][\pL\pN_.:+-]{0,63}$`)
	countPattern = regexp.MustCompile(`^\d+\.?\d*(?:[eE][-+]?\d\d?)?$`)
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

// marks collects phases from lines, each timed as it arrives.
type marks struct {
	now func() time.Duration

	mu     sync.Mutex
	byName map[string]*phase
	phases []*phase // in the order of their first marks
	fresh  []Mark
	fault  error
}

type phase struct {
	Phase
	open    int  // begins that have not ended
	counted bool // an end of this repeat had a count
	spoilt  bool // a bad line may have been one of its marks
}

// read goes on after a fault too, so that the program never blocks on a full pipe and other phases are not lost.
func (m *marks) read(r io.Reader) {
	m.byName = map[string]*phase{}
	lines := bufio.NewScanner(r)
	for n := 1; lines.Scan(); n++ {
		m.mu.Lock()
		if err := m.add(strings.Fields(lines.Text()), m.now()); err != nil && m.fault == nil {
			m.fault = fmt.Errorf("line %d written to $%s: %w", n, PhasesVariable, err)
		}
		m.mu.Unlock()
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		m.phases = nil
		m.fault = fmt.Errorf("a line written to $%s has no end; finish each mark with a line break", PhasesVariable)
	}
	_, _ = io.Copy(io.Discard, r) // a failed read ends the marks as well
}

func (m *marks) add(words []string, at time.Duration) (err error) {
	switch {
	case len(words) == 0:
		return nil
	case len(words) == 2 && strings.EqualFold(words[0], "begin"):
		err = m.begin(words[1], at)
	case (len(words) == 2 || len(words) == 3) && strings.EqualFold(words[0], "end"):
		err = m.end(words[1], words[2:], at)
	default:
		err = fmt.Errorf(`%.70q is not a mark; write "begin NAME", and "end NAME" or "end NAME COUNT", `+
			"with one word for a name", strings.Join(words, " "))
	}
	for _, word := range words {
		if err != nil && m.byName[word] != nil {
			m.byName[word].spoilt = true
		}
	}
	return err
}

func (m *marks) begin(name string, at time.Duration) error {
	p := m.byName[name]
	if p == nil {
		if err := CheckName(name); err != nil {
			return err
		}
		if len(m.phases) == mostPhases {
			return fmt.Errorf("more than %d names of phases in one run; give every pass of a loop the same name, "+
				"and they are summed", mostPhases)
		}
		p = &phase{Phase: Phase{Name: name}}
		m.byName[name], m.phases = p, append(m.phases, p)
	}
	if p.open++; p.open == 1 {
		p.Repeats, p.counted, m.fresh = p.Repeats+1, false, append(m.fresh, Mark{p.Name, at})
	}
	return nil
}

func (m *marks) end(name string, count []string, at time.Duration) error {
	p := m.byName[name]
	if p == nil || p.open == 0 {
		return cmp.Or(CheckName(name), fmt.Errorf(`phase %s ends but has not begun; write "begin %[1]s" first`, name))
	}
	p.open--
	if p.Unmatched = p.open > 0; p.open == 0 {
		m.fresh = append(m.fresh, Mark{p.Name, at})
	}
	if len(count) == 0 {
		return nil
	}
	units, err := strconv.ParseFloat(count[0], 64)
	if err != nil || !countPattern.MatchString(count[0]) {
		return fmt.Errorf("%.70q is not a count; write a number such as 4096 or 0.5, without separators or a unit",
			count[0])
	}
	if p.Units = results.Some(p.Units.Value + units); !p.counted {
		p.Counted, p.counted = p.Counted+1, true
	}
	return nil
}

// take returns the time, and all the marks up to it that it has not returned before.
func (m *marks) take() (time.Duration, []Mark) {
	m.mu.Lock()
	defer m.mu.Unlock()
	fresh := m.fresh
	m.fresh = nil
	return m.now(), fresh
}

// sound returns the phases once read has ended, without those of which a bad line may have hidden a mark.
func (m *marks) sound() (phases []Phase) {
	for _, p := range m.phases {
		if !p.spoilt && (p.open == 0 || m.fault == nil) {
			phases = append(phases, p.Phase)
		}
	}
	return phases
}
