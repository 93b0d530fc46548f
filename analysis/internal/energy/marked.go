package energy

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/results"
)

// A markedRun is one run of a command, as marks.csv has it.
type markedRun struct {
	results.Mark // its begin
	endS         float64
	whole        bool
	workloads    []string
	phases       map[string]*Phase
}

func readMarks(path string) (runs []*markedRun, err error) {
	err = results.ScanMarks(path, func(m results.Mark) error {
		if m.Workload == results.CommandWorkload && m.Event == results.MarkBegin {
			runs = append(runs, &markedRun{Mark: m, endS: math.Inf(1), phases: map[string]*Phase{}})
		} else if len(runs) == 0 {
			return results.BadInput.Errorf("%s does not start with the begin of a command; restore its first rows "+
				"and their order", path)
		}
		run := runs[len(runs)-1]
		if m.Workload == results.CommandWorkload && m.Event != results.MarkBegin {
			run.endS, run.whole = m.AtS, m.Event == results.MarkEnd
		}
		if run.phases[m.Workload] == nil {
			run.phases[m.Workload], run.workloads = &Phase{}, append(run.workloads, m.Workload)
		}
		run.phases[m.Workload].Mark(m)
		return nil
	})
	return runs, err
}

// addMarked gives each command and phase of a marks.csv, as far as the samples reach.
func (in *Integration) addMarked(card *cardLog, path string) error {
	runs, err := readMarks(path)
	t := &card.trace
	in.Rows = [][]string{strings.Fields("start_s end_s power_w energy_j energy_method edge_error_j " +
		"round pattern workload duration_s repeats units j_per_unit flags")}
	for _, run := range runs {
		endS := min(run.endS, t.nowS-t.MarginS()/2)
		for _, workload := range run.workloads {
			p := run.phases[workload]
			if p.Close(endS); p.Spoilt || len(p.EdgesS) == 0 {
				continue
			}
			e, edgeErrorJ := t.Spans(p.EdgesS, math.Inf(-1), math.Inf(1), min(card.lowestW, mostW))
			if p.Repeats == 1 && workload != results.CommandWorkload {
				e, edgeErrorJ = t.PreferLevel(p.EdgesS[0], p.EdgesS[1], e, edgeErrorJ)
			}
			if e.Doubt != nil {
				in.Warnings = append(in.Warnings, fmt.Sprintf("round %d, %q, %q: %v", run.Round, run.Pattern, workload, e.Doubt))
			}
			var flags []string
			if !run.whole || endS < run.endS {
				flags = append(flags, results.FlagStopped)
			}
			if p.Late() {
				flags = append(flags, results.FlagLateMarks)
			}
			seconds := totalS(clip(p.EdgesS, math.Inf(-1), math.Inf(1)))
			energyJ := e.PowerW.Float64() * seconds
			cell := func(v float64) string { return results.Some(v).String() }
			in.Rows = append(in.Rows, []string{
				cell(p.EdgesS[0]), cell(p.EdgesS[len(p.EdgesS)-1]), e.PowerW.String(), cell(energyJ), e.Method,
				results.Float{Value: edgeErrorJ, Known: e.PowerW.Known}.String(), strconv.Itoa(run.Round), run.Pattern,
				workload, cell(seconds), fmt.Sprint(p.Repeats), p.Units.String(), cell(energyJ / p.Units.Float64()),
				strings.Join(flags, "|"),
			})
		}
	}
	return err
}
