package energy

import (
	"cmp"
	"errors"
	"slices"

	"github.com/flipwatt/flipwatt/results"
)

// mostEdgeShare is the edge error, as a share of the energy, that passes without a flag or a warning.
const mostEdgeShare = 0.1

// Describe fills in the energy of a row that took some seconds in all, and flags it if that is in doubt. short says that
// the sensor needs more time than that.
func (e Estimate) Describe(row *results.Trial, seconds float64, short bool) {
	row.DurationS, row.PowerW, row.EnergyJ = results.Some(seconds), e.PowerW, results.Some(e.PowerW.Float64()*seconds)
	row.EnergyMethod, row.Ticks = e.Method, results.Int{Value: int64(e.Ticks), Known: e.Ticks > 0}
	if short && (e.Doubt != nil || e.Method == results.MethodEnclosing) {
		flag(row, results.FlagTooShort)
	} else if e.Doubt != nil {
		flag(row, results.FlagSensorFault)
	}
}

// Describe fills in the row of a command or phase, as its Workload says, from the estimate for all its repeats.
//
// A command has no energy if it was over within a tick, since that would be all error. A phase needs more ticks, because
// the load next to it is not known to be idle.
func (p *Phase) Describe(row *results.Trial, t *Trace, e Estimate, seconds float64) {
	isCommand := row.Workload == results.CommandWorkload
	_, leastS := t.Method()
	if seconds < leastS && (!isCommand || seconds < t.grid.PeriodS()) {
		e = Estimate{Doubt: errors.New("too short")}
	} else if !(e.PowerW.Value > 0) {
		e.PowerW, e.Doubt = results.Float{}, cmp.Or(e.Doubt, errors.New("the sensors show no energy"))
	}
	if e.Describe(row, seconds, seconds < leastS); isCommand {
		return
	}
	row.Repeats, row.Units, row.JPerUnit = results.Some(p.Repeats), p.Units, results.Some(row.EnergyJ.Float64()/p.Units.Float64())
	if row.EnergyJ.Known {
		row.EdgeErrorJ = e.EdgeErrorJ
	}
	if row.EdgeErrorJ.Value > mostEdgeShare*row.EnergyJ.Value {
		flag(row, results.FlagUncertainEdges)
	}
	if p.late() {
		flag(row, results.FlagLateMarks)
	}
}

// flag leaves alone any other row that shares the flags.
func flag(row *results.Trial, word string) { row.Flags = append(slices.Clip(row.Flags), word) }
