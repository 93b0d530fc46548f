package dataset

import (
	"reflect"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// A reading is a trial with the figures that follow from it, under the names that they have in summary.Row.
type reading struct {
	*results.Trial
	EnergyAboveIdleJ, PJPerBitAboveIdle results.Float
}

// A meanColumn is the index of a field in summary.Row, and of the field in reading that it is the mean of.
type meanColumn struct {
	name             string
	inRow, inReading []int
}

var meanColumns = func() (columns []meanColumn) {
	for _, f := range reflect.VisibleFields(reflect.TypeFor[summary.Row]()) {
		if _, isMean := f.Tag.Lookup("mean"); isMean {
			source, _ := reflect.TypeFor[reading]().FieldByName(f.Name)
			columns = append(columns, meanColumn{f.Name, f.Index, source.Index})
		}
	}
	return columns
}()

func field(of any, index []int) *results.Float {
	return reflect.ValueOf(of).Elem().FieldByIndex(index).Addr().Interface().(*results.Float)
}

// Means accumulates the fields of summary.Row that have the tag mean.
type Means []stats.Sum

// NewMeans returns empty means.
func NewMeans() Means { return make(Means, len(meanColumns)) }

func (m Means) add(t *results.Trial) {
	r := &reading{Trial: t, EnergyAboveIdleJ: t.EnergyAboveIdleJ}
	if !r.EnergyAboveIdleJ.Known {
		r.EnergyAboveIdleJ = results.Some(t.EnergyJ.Float64() - t.IdlePowerW.Float64()*t.DurationS.Float64())
	}
	r.PJPerBitAboveIdle = results.Some(t.PJPerBit.Float64() * r.EnergyAboveIdleJ.Float64() / t.EnergyJ.Float64())
	for i, c := range meanColumns {
		m[i].Add(field(r, c.inReading).Float64())
	}
}

// AddRow takes the means of a row as one reading.
func (m Means) AddRow(r *summary.Row) {
	for i, c := range meanColumns {
		m[i].Add(field(r, c.inRow).Float64())
	}
}

// Merge takes all the readings of other.
func (m Means) Merge(other Means) {
	for i := range m {
		m[i].Merge(other[i])
	}
}

// Store writes the means into their columns.
func (m Means) Store(r *summary.Row) {
	for i, c := range meanColumns {
		*field(r, c.inRow) = results.Some(m[i].Mean())
	}
}

func (m Means) of(name string) stats.Sum {
	return m[slices.IndexFunc(meanColumns, func(c meanColumn) bool { return c.name == name })]
}

// Power is the pattern's power in watts.
func (s *Series) Power() stats.Sum { return s.Means.of("PowerW") }

// StartTempC is the temperature at which the pattern's trials started.
func (s *Series) StartTempC() stats.Sum { return s.Means.of("TempStartC") }

// MeanTempC is the temperature inside the pattern's trials.
func (s *Series) MeanTempC() stats.Sum { return s.Means.of("TempMeanC") }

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
