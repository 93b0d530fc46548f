package child

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// readMarks lets a second pass with each line, and ends the program at 9 s.
func readMarks(text string) (phases []Phase, fault error) {
	var m marks
	var now time.Duration
	m.read(strings.NewReader(text), func() time.Duration {
		now += time.Second
		return now
	})
	return m.until(9 * time.Second), m.fault
}

func TestMarks(t *testing.T) {
	for _, c := range []struct{ text, want, fault string }{
		{"begin a\nend a\nbegin a\nend a", "a 1s-2s a 3s-4s ", ""},
		{"BEGIN a\r\n\r\n  begin\tb \r\nEnd a\r\n", "a 1s-4s b 3s-9s ", ""},
		{"begin a\nend a\nbegin b\nstop b\n", "a 1s-2s ", `line 4 written to $FLIPWATT_PHASES: "stop b" is not a mark`},
		{"begin\n", "", "not a mark"},
		{"end a\n", "", "has not begun"},
		{"begin a\nbegin a\n", "", "begins again"},
		{"begin =1+1\n", "", "not a name"},
		{"begin two words\n", "", "not a name"},
		{strings.Repeat("begin a", 20_000), "", "line break"},
	} {
		phases, fault := readMarks(c.text)
		got := ""
		for _, p := range phases {
			got += fmt.Sprintf("%s %v-%v ", p.Name, p.Begin, p.End)
		}
		if got != c.want || (fault == nil) != (c.fault == "") || !strings.Contains(fmt.Sprint(fault), c.fault) {
			t.Errorf("%.40q: got %q, %v", c.text, got, fault)
		}
	}
	if phases, fault := readMarks(strings.Repeat("begin a\nend a\n", mostPhases+1)); len(phases) != mostPhases || fault == nil {
		t.Errorf("%d phases, %v", len(phases), fault)
	}
}

func FuzzMarks(f *testing.F) {
	f.Add("begin a\nbegin b\nend a\n")
	f.Fuzz(func(t *testing.T, text string) {
		phases, _ := readMarks(text)
		for _, p := range phases {
			if CheckName(p.Name) != nil || p.Begin > p.End {
				t.Errorf("%+v", p)
			}
		}
	})
}
