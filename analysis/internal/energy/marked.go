package energy

import (
	"fmt"
	"math"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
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

// addMarked gives each command and phase of a marks.csv as measure does, as far as the samples reach.
func (in *Integration) addMarked(card *cardLog, path string) error {
	runs, err := readMarks(path)
	in.Rows = [][]string{strings.Fields("start_s end_s power_w energy_j energy_method edge_error_j " +
		"round pattern workload duration_s repeats units j_per_unit flags")}
	for _, run := range runs {
		endS := min(run.endS, card.nowS-card.MarginS()/2)
		for _, workload := range run.workloads {
			p, row := run.phases[workload], results.Trial{Workload: workload}
			if p.Close(endS); p.Spoilt || len(p.EdgesS) == 0 {
				continue
			}
			if !run.whole || endS < run.endS {
				flag(&row, results.FlagStopped)
			}
			w := card.marked(p.EdgesS, math.Inf(-1), math.Inf(1), card.lowestW)
			e := card.firstSound(polled, w)
			if workload != results.CommandWorkload && len(p.EdgesS) == 2 {
				e = card.PreferLevel(w.startS, w.endS, e)
			}
			if p.Describe(&row, &card.Trace, e, totalS(w.parts)); e.Doubt != nil {
				in.Warnings = append(in.Warnings, fmt.Sprintf("round %d, %q, %q: %v", run.Round, run.Pattern, workload, e.Doubt))
			}
			in.Rows = append(in.Rows, cells(
				results.Some(p.EdgesS[0]), results.Some(p.EdgesS[len(p.EdgesS)-1]), row.PowerW, row.EnergyJ, row.EnergyMethod,
				results.Float{Value: e.EdgeErrorJ.Value, Known: row.EnergyJ.Known}, run.Round, run.Pattern, workload,
				row.DurationS, p.Repeats, row.Units, row.JPerUnit, strings.Join(row.Flags, "|"),
			))
		}
	}
	return err
}

func cells(values ...any) []string {
	return lists.Map(values, func(v any) string { return fmt.Sprint(v) })
}
