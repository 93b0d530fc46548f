package child

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// readMarks lets a second pass with each line.
func readMarks(text string) *marks {
	var now time.Duration
	m := &marks{now: func() time.Duration {
		now += time.Second
		return now
	}}
	m.read(strings.NewReader(text))
	return m
}

func TestMarks(t *testing.T) {
	for _, c := range []struct{ text, want, fault string }{
		{"begin a\nend a\nbegin a\nend a", "a 0/2 []: 1s 2s 3s 4s. ", ""},
		{"BEGIN a\r\n\r\n  begin\tb \r\nEnd a\r\n", "a 0/1 []: 1s 4s. b 0/1 []: 3s. ", ""},
		{"begin a\nend a 3\nbegin a\nend a 1.5e3\nbegin a\nend a", "a 2/3 [1503]: 1s 2s 3s 4s 5s 6s. ", ""},
		{"begin a\nbegin a\nend a 2\nbegin a\nend a 2\nend a\n", "a 1/1 [4]: 1s 6s. ", ""},
		{"begin b\nstop b\nbegin a\nend a\n", "a 0/1 []: 3s 4s. ",
			`line 2 written to $FLIPWATT_PHASES: "stop b" is not`},
		{"begin a\nend a\nstart a\n", "", "not a mark"},
		{"begin\n", "", "not a mark"},
		{"end a\n", "", "has not begun"},
		{"begin =1+1\n", "", "not a name"},
		{"begin two words\n", "", "one word"},
		{"begin a\nend a 1,024\n", "", "not a count"},
		{"begin a\nend a -1\n", "", "not a count"},
		{"begin a\nend a inf\n", "", "not a count"},
		{"begin a\nend a\n" + strings.Repeat("begin a", 20_000), "", "line break"},
	} {
		m, got := readMarks(c.text), ""
		for _, p := range m.sound() {
			got += fmt.Sprintf("%s %d/%d [%v]:", p.Name, p.Counted, p.Repeats, p.Units)
			for _, mark := range m.fresh {
				if mark.Phase == p.Name {
					got += fmt.Sprint(" ", mark.At)
				}
			}
			got += ". "
		}
		if got != c.want || (m.fault == nil) != (c.fault == "") || !strings.Contains(fmt.Sprint(m.fault), c.fault) {
			t.Errorf("%.40q: got %q, %v", c.text, got, m.fault)
		}
	}
}

func TestNamesAreLimitedAndRepeatsAreNot(t *testing.T) {
	var text strings.Builder
	for i := range mostPhases + 1 {
		fmt.Fprintf(&text, "begin p%d\nend p%[1]d\nbegin p0\nend p0\n", i)
	}
	m := readMarks(text.String())
	if phases := m.sound(); len(phases) != mostPhases || phases[0].Repeats != mostPhases+2 || m.fault == nil {
		t.Errorf("%d phases, the first %+v: %v", len(phases), phases[0], m.fault)
	}
}

func FuzzMarks(f *testing.F) {
	f.Add("begin a\nbegin b\nend a 2\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, p := range readMarks(text).sound() {
			if CheckName(p.Name) != nil || p.Counted > p.Repeats || p.Units.Value < 0 {
				t.Errorf("%+v", p)
			}
		}
	})
}
