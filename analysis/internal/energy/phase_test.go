package energy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

func TestAPhaseFollowsItsMarks(t *testing.T) {
	// A mark is b or e, its time, and perhaps :COUNT. The program ends at 9 s.
	for marks, want := range map[string]string{
		"b1 e2 b3 e4":           "[1 2 3 4] 2  until 9",
		"b1 e2 b3":              "[1 2 3 9] 2  until 9",
		"b3 e4:5 b1 e2:6":       "[1 2 3 4] 2 11 until 9",
		"b1 b2 e3:2 b4 e5:2 e6": "[1 6] 1 4 until 9",
		"b1 e2:5 b3":            "[1 2] 1 5 until 2",
		"b1 e2:5 b3 e10:5":      "[1 2] 1 5 until 2",
		"b1 b2 e3:5 b4 e5:5 b6": "[1 5] 1 10 until 5 unmatched",
		"b1 b2 e3":              "[1 9] 1  until 9 unmatched",
		"b1 e2:5 b3 e4":         "[1 2 3 4] 2  until 9 partly counted",
		"b1 e2 b3 e4:0":         "[1 2 3 4] 2  until 9",
		"b1 e2 b5 e3":           "[1 2 5 9] 2  until 9 spoilt",
	} {
		var p Phase
		for word := range strings.FieldsSeq(marks) {
			m := results.Mark{Event: map[byte]string{'b': results.MarkBegin, 'e': results.MarkEnd}[word[0]]}
			n, _ := fmt.Sscanf(word[1:], "%g:%g", &m.AtS, &m.Count.Value)
			m.Count.Known = n == 2
			p.Mark(m)
		}
		p.Advance(1.5)
		preview := p
		preview.Close(2.5)
		untilS := p.Close(9)
		got := fmt.Sprintf("%v %d %v until %g", p.EdgesS, p.Repeats, p.Units, untilS)
		for word, holds := range map[string]bool{" unmatched": p.Unmatched, " partly counted": p.PartlyCounted, " spoilt": p.Spoilt} {
			if holds {
				got += word
			}
		}
		if got != want {
			t.Errorf("%s: %s, want %s", marks, got, want)
		}
	}
}

func TestOnlyManyMarksFromBurstsMakeAPhaseLate(t *testing.T) {
	for bursts, want := range map[int]bool{0: false, 10: false, 50: true, 100: true} {
		var p Phase
		for i := range 100 {
			m := results.Mark{Event: []string{results.MarkBegin, results.MarkEnd}[i%2], AtS: float64(i)}
			if i < bursts {
				m.Timing = results.TimingBurst
			}
			p.Mark(m)
		}
		if p.Close(100); p.late() != want {
			t.Errorf("%d of 100 marks from bursts: late is not %v", bursts, want)
		}
	}
}
