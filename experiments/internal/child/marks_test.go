package child

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

// readMarks starts at 100 s, and lets a second pass with each read. Reads end at each | and, without one, at each line.
func readMarks(text string, shared, finished bool) *markReader {
	r, nowS := &markReader{startS: 100, shared: shared, phases: map[string]*phase{}}, 100.0
	if !strings.Contains(text, "|") {
		text = strings.ReplaceAll(text, "\n", "\n|")
	}
	for chunk := range strings.SplitSeq(text, "|") {
		nowS++
		r.read(chunk, nowS)
	}
	r.finish(nowS, finished)
	return r
}

func TestMarks(t *testing.T) {
	for _, c := range []struct {
		text, want, fault string
		shared, stopped   bool
	}{
		{text: "begin a\nend a\nbegin a\nend a 1.5e3", want: "begin a 1, end a 2, begin a 3, end a 4 1500"},
		{text: "BEGIN a\r\n\r\n  begin\tb \r\nEnd a\r\n", want: "begin a 1, begin b 3, end a 4"},
		{text: "beg|in a\nend| a 1|2\n", want: "begin a 2, end a 4 12"},
		{text: "begin a\nend a 1", stopped: true, want: "begin a 1"},

		{text: "|begin a @100.5\nend a 7 @101.25\n", want: "begin a 0.5 own, end a 1.25 7 own"},
		{text: "\n\nbegin a @102\nbegin a @100\nend a @101\n", want: "begin a 2 own, begin a 0 own, end a 1 own"},
		{text: "begin a @1772614812.5\n", fault: "CLOCK_MONOTONIC"},
		{text: "begin a @0.3\n", fault: "not a time in this run"},
		{text: "begin a @100,5\n", fault: "not a time"},
		{text: "@100.5\n", fault: "not a mark"},
		{text: "begin a\nend a @100.5\n", want: "begin a 1, bad a 2, bad a 3", fault: "ends before it begins"},

		{text: "begin a\n|end a\nbegin a\n", want: "begin a 1, end a 2, begin a 2"},
		{text: "begin a\nbegin b\nend b\n|", want: "begin a 1, begin b 1 burst, end b 1 burst"},
		{text: "begin a\n" + strings.Repeat("\n", bufferBytes) + "|", want: "begin a 1 burst"},

		{text: "end a 5\nbegin a @50\nend a 5\nbegin a\nend a 7\n", shared: true, want: "begin a 4, end a 5 7"},
		{text: "begin a\nend a 1", shared: true, want: "begin a 1"},

		{
			text: "begin b\nend b\nstop b\nbegin a\nend a\n", want: "begin b 1, end b 2, bad b 3, begin a 4, end a 5",
			fault: `line 3 written to $FLIPWATT_PHASES: "stop b" is not`,
		},
		{text: "begin a\nnde\n", want: "begin a 1, bad a 3", fault: "not a mark"},
		{text: "end a\n", fault: "has not begun"},
		{text: "begin =1+1\n", fault: "not a name"},
		{text: "begin two words\n", fault: "one word"},
		{text: "begin a\nend a 1,024\n", want: "begin a 1, bad a 2", fault: "not a count"},
		{text: "begin a\nend a -1\n", want: "begin a 1, bad a 2", fault: "not a count"},
		{text: "begin a\nend a inf\n", want: "begin a 1, bad a 2", fault: "not a count"},
		{text: "begin a\nend a\n" + strings.Repeat("begin a", 20_000), want: "begin a 1, end a 2, bad a 3", fault: "line break"},
	} {
		r := readMarks(c.text, c.shared, !c.stopped)
		var got []string
		for _, m := range r.fresh {
			words := fmt.Sprintln(m.Event, strings.TrimPrefix(m.Workload, results.PhasePrefix), m.AtS, m.Count,
				strings.TrimPrefix(m.Timing, results.TimingArrival))
			got = append(got, strings.Join(strings.Fields(words), " "))
		}
		if strings.Join(got, ", ") != c.want || (r.fault == nil) != (c.fault == "") ||
			!strings.Contains(fmt.Sprint(r.fault), c.fault) {
			t.Errorf("%.40q: got %q, %v", c.text, got, r.fault)
		}
	}
}

func TestNamesAreLimitedAndRepeatsAreNot(t *testing.T) {
	var text strings.Builder
	for i := range mostPhases {
		fmt.Fprintf(&text, "begin p%d\nend p%[1]d\nbegin p0\nend p0\n", i)
	}
	if r := readMarks(text.String(), false, true); len(r.fresh) != 4*mostPhases || r.fault != nil {
		t.Errorf("%d marks: %v", len(r.fresh), r.fault)
	}
	if r := readMarks(text.String()+"begin more\n", false, true); len(r.fresh) != 4*mostPhases || r.fault == nil {
		t.Errorf("%d marks: %v", len(r.fresh), r.fault)
	}
}

func FuzzMarks(f *testing.F) {
	f.Add("begin a\nbegin b @100.5\nend a 2\n", false)
	f.Fuzz(func(t *testing.T, text string, shared bool) {
		for _, m := range readMarks(text, shared, true).fresh {
			if CheckName(strings.TrimPrefix(m.Workload, results.PhasePrefix)) != nil || m.AtS < 0 || m.Count.Value < 0 {
				t.Errorf("%+v", m)
			}
		}
	})
}
