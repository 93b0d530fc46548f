package dataset

import (
	"reflect"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

const averagedColumns = 18

// averaged lists the columns of r that are plain means, power first and temperatures last, in the order of readings.
func averaged(r *summary.Row) [averagedColumns]*results.Float {
	return [...]*results.Float{
		&r.PowerW, &r.EnergyJ, &r.EnergyAboveIdleJ, &r.DurationS, &r.PeakPowerW, &r.MemPowerW, &r.GBps,
		&r.PJPerBit, &r.PJPerBitAboveIdle, &r.GFLOPS, &r.PJPerFLOP, &r.UJPerLaunch, &r.PJPerElement,
		&r.Units, &r.JPerUnit, &r.EdgeErrorJ, &r.TempMeanC, &r.TempStartC,
	}
}

// readings is what one trial adds to the columns that averaged lists.
func readings(t *results.Trial) [averagedColumns]results.Float {
	idleJ := t.IdlePowerW.Float64() * t.DurationS.Float64()
	aboveIdleJ := t.EnergyAboveIdleJ
	if !aboveIdleJ.Known {
		aboveIdleJ = results.Some(t.EnergyJ.Float64() - idleJ)
	}
	pjAboveIdle := results.Some(t.PJPerBit.Float64() * aboveIdleJ.Float64() / t.EnergyJ.Float64())
	return [...]results.Float{
		t.PowerW, t.EnergyJ, aboveIdleJ, t.DurationS, t.PeakPowerW, t.MemPowerW, t.GBps,
		t.PJPerBit, pjAboveIdle, t.GFLOPS, t.PJPerFLOP, t.UJPerLaunch, t.PJPerElement,
		t.Units, t.JPerUnit, t.EdgeErrorJ, t.TempMeanC, t.TempStartC,
	}
}

// Means accumulates the columns that averaged lists.
type Means [averagedColumns]stats.Sum

// AddRow takes the means of a row as one reading.
func (m *Means) AddRow(r *summary.Row) {
	for i, column := range averaged(r) {
		m[i].Add(column.Float64())
	}
}

// Store writes the means into their columns.
func (m *Means) Store(r *summary.Row) {
	for i, column := range averaged(r) {
		*column = results.Some(m[i].Mean())
	}
}

// Power is the pattern's power in watts.
func (s *Series) Power() stats.Sum { return s.Means[0] }

// StartTempC is the temperature at which the pattern's trials started.
func (s *Series) StartTempC() stats.Sum { return s.Means[averagedColumns-1] }

// MeanTempC is the temperature inside the pattern's trials.
func (s *Series) MeanTempC() stats.Sum { return s.Means[averagedColumns-2] }

// Features are the fit's inputs: every column of results.BitStats, in its order.
var Features = lists.Map(reflect.VisibleFields(reflect.TypeFor[results.BitStats]()),
	func(f reflect.StructField) string { return f.Tag.Get("csv") })

// addBits records a trial's bit statistics.
func (s *Series) addBits(bits *results.BitStats) {
	if s.Bits == nil {
		s.Bits = make([]stats.Sum, len(Features))
	}
	fields := reflect.ValueOf(bits).Elem()
	for i := range s.Bits {
		s.Bits[i].Add(fields.Field(i).Addr().Interface().(*results.Float).Float64())
	}
}
