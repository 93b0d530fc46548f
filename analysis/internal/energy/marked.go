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
			e, edgeErrorJ := card.phase(p.EdgesS, workload != results.CommandWorkload)
			if e.Doubt != nil {
				in.Warnings = append(in.Warnings, fmt.Sprintf("round %d, %q, %q: %v", run.Round, run.Pattern, workload, e.Doubt))
			}
			var flags []string
			seconds := totalS(clip(p.EdgesS, math.Inf(-1), math.Inf(1)))
			if _, leastS := t.Method(); seconds < leastS {
				flags = append(flags, results.FlagTooShort)
			} else if e.Doubt != nil {
				flags = append(flags, results.FlagSensorFault)
			}
			if !run.whole || endS < run.endS {
				flags = append(flags, results.FlagStopped)
			}
			if p.Late() {
				flags = append(flags, results.FlagLateMarks)
			}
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

// phase estimates as measure does. Like that, it turns to a power sensor if the counter has failed.
func (c *cardLog) phase(edgesS []float64, mayBeLevel bool) (Estimate, float64) {
	t, idleW := c.trace, min(c.lowestW, mostW)
	e, edgeErrorJ := t.Spans(edgesS, math.Inf(-1), math.Inf(1), idleW)
	if e.PowerW.Known && mayBeLevel && len(edgesS) == 2 {
		return t.PreferLevel(edgesS[0], edgesS[1], e, edgeErrorJ)
	} else if !e.PowerW.Known && t.best() == counter {
		t.setAside(counter, e.Doubt)
		if other, errorJ := t.Spans(edgesS, math.Inf(-1), math.Inf(1), idleW); other.PowerW.Known && other.Doubt == nil {
			other.Doubt = fmt.Errorf("%w, so the power readings are used", e.Doubt)
			return other, errorJ
		}
	}
	return e, edgeErrorJ
}
