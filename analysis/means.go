package analysis

import (
	"math"

	"github.com/flipwatt/flipwatt/results"
)

// A mean is a running mean that skips unknown values.
type mean struct {
	sum float64
	n   int
}

func (m *mean) add(x float64) {
	if !math.IsNaN(x) && !math.IsInf(x, 0) {
		m.sum += x
		m.n++
	}
}

func (m *mean) merge(other mean) {
	m.sum += other.sum
	m.n += other.n
}

// value is NaN until a value has been added.
func (m mean) value() float64 { return m.sum / float64(m.n) }

const averagedColumns = 13

// averaged lists the columns of r that are plain means, power first and temperature last, in the order of readings.
func (r *Row) averaged() [averagedColumns]*results.Float {
	return [...]*results.Float{
		&r.PowerW, &r.EnergyJ, &r.EnergyAboveIdleJ, &r.DurationS, &r.PeakPowerW, &r.MemPowerW, &r.GBps,
		&r.PJPerBit, &r.PJPerBitAboveIdle, &r.GFLOPS, &r.PJPerFLOP, &r.UJPerLaunch, &r.TempStartC,
	}
}

// readings is what one trial adds to the columns that Row.averaged lists.
func readings(t *results.Trial) [averagedColumns]results.Float {
	idleJ := t.IdlePowerW.Float64() * t.DurationS.Float64()
	aboveIdleJ := t.EnergyAboveIdleJ
	if !aboveIdleJ.Known {
		aboveIdleJ = results.Some(t.EnergyJ.Float64() - idleJ)
	}
	pjAboveIdle := results.Some(t.PJPerBit.Float64() * aboveIdleJ.Float64() / t.EnergyJ.Float64())
	return [...]results.Float{
		t.PowerW, t.EnergyJ, aboveIdleJ, t.DurationS, t.PeakPowerW, t.MemPowerW, t.GBps,
		t.PJPerBit, pjAboveIdle, t.GFLOPS, t.PJPerFLOP, t.UJPerLaunch, t.TempStartC,
	}
}

// columnMeans accumulates the columns that Row.averaged lists.
type columnMeans [averagedColumns]mean

func (m *columnMeans) store(r *Row) {
	for i, column := range r.averaged() {
		*column = results.Some(m[i].value())
	}
}
