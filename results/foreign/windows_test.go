package foreign

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func ownClock() *Log { return &Log{clock: clock{ways: []way{{}}}} }

func TestWindowsKeepTheirCells(t *testing.T) {
	header, got, err := ownClock().ReadWindows(tempFile(t, "w.csv", "Name;Start S;end_s;gain;\na, b;1,250;2,5;0,5;\n'=c;3;4;007;"))
	check(t, err)
	want := []Window{{1.25, 2.5, []string{"a, b", "1.250", "2.5", "0.5"}}, {3, 4, []string{"=c", "3", "4", "007"}}}
	if !slices.Equal(header, []string{"Name", "start_s", "end_s", "gain"}) || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q and %v", header, got)
	}
	_, _, err = ownClock().ReadWindows(tempFile(t, "w.csv", "start_s,end_s\n2,1\n"))
	wantBadInput(t, err, "w.csv:2: end_s 1 is before start_s 2")
}

func FuzzWindows(f *testing.F) {
	f.Add("name,start_s,end_s,\na,0.5,1,\n")
	f.Add("start_s;end_s\r0,5;1.000,5")
	f.Fuzz(func(t *testing.T, text string) {
		header, windows, err := ownClock().readWindows(strings.NewReader(text), "fuzz")
		if err != nil && !strings.HasPrefix(err.Error(), "fuzz") {
			t.Fatal(err)
		}
		for _, w := range windows {
			if len(w.Cells) != len(header) || !(w.StartS <= w.EndS) {
				t.Fatalf("header %q, window %v", header, w)
			}
		}
	})
}
