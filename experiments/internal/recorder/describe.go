package recorder

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

// The slow sensors show the load before a window for this long into it. Memory power is an average
// over a second, so a shorter window has none.
const (
	sensorLeadInS   = 0.15
	memPowerLeadInS = 1.1
)

// throttleReasons are NVML's reasons for lowered clocks, without those that are a setting or idleness.
var throttleReasons = []struct {
	bits int64
	word string
}{
	{0x04, "power_cap"}, {0x08, "hw_slowdown"}, {0x10, "sync_boost"}, {0x20 | 0x40, "thermal"}, {0x80, "power_brake"},
	{0x200, "board_limit"}, {0x400, "reliability"},
}

// Record runs steady work, which returns the time that it took on the card, and describes it in row.
func (r *Recorder) Record(row *results.Trial, work func() (time.Duration, error)) error {
	return r.Quietly(func() error {
		startS := r.NowS()
		r.fetchedAt, r.fetching = r.Now(), r.short
		took, err := work()
		r.fetching = false
		if r.short && took < r.leastUnaligned() {
			r.sensor.FetchPowerSamples()
		}
		if err = cmp.Or(err, r.Collect()); err != nil {
			return err
		}
		endS := startS + took.Seconds()
		if row.TempEndC = r.TempC(); r.silent && r.Trace.Steady(startS, endS).Doubt != nil {
			err = r.AwaitSensor()
		}
		r.Describe(row, startS, endS, r.Trace.Steady)
		row.TempMeanC = cmp.Or(row.TempMeanC, row.TempEndC)
		if r.short && took < r.LeastWindow() {
			err = cmp.Or(err, r.countShort(row.PowerW.Known && row.EnergyMethod == results.MethodSamples))
		}
		return err
	})
}

// An Estimator gives the mean power of a window.
type Estimator func(startS, endS float64) analysis.Estimate

// Describe fills in the times, the energy and the sensor readings of a window.
func (r *Recorder) Describe(row *results.Trial, startS, endS float64, estimate Estimator) {
	endS = microseconds(endS)
	seconds, e := endS-startS, estimate(startS, endS)
	row.StartUTC = r.epoch.Add(Duration(startS - r.offsetS)).UTC().Format("2006-01-02T15:04:05.000Z")
	row.StartS, row.EndS, row.DurationS = results.Some(startS), results.Some(endS), results.Some(seconds)

	row.PowerW, row.EnergyJ, row.EnergyMethod = e.PowerW, results.Some(e.PowerW.Float64()*seconds), e.Method
	row.IdlePowerW, row.EnergyAboveIdleJ = r.idleW, results.Some((e.PowerW.Float64()-r.idleW.Float64())*seconds)
	row.EnergyCounterJ, row.PeakPowerW = r.Trace.TwoReadsJ(startS, endS), r.Trace.PeakW(startS, endS)
	row.Ticks = results.Int{Value: int64(e.Ticks), Known: e.Ticks > 0}
	if _, leastS := r.Trace.Method(); seconds < leastS && !r.short &&
		(e.Doubt != nil || e.Method == results.MethodEnclosing) {
		row.Flags = append(row.Flags, results.FlagTooShort)
	} else if e.Doubt != nil || (r.changedMethod() && e.Method != results.MethodSamples) {
		row.Flags = append(row.Flags, results.FlagSensorFault)
	}

	inside := r.samplesIn(startS+sensorLeadInS, endS)
	row.TempMeanC = mean(inside, dieTempC)
	row.MemTempC = mean(inside, func(x results.Sample) results.Int { return x.MemTempC })
	row.SMMHz = mean(inside, func(x results.Sample) results.Int { return x.SMMHz })
	row.MemMHz = mean(inside, func(x results.Sample) results.Int { return x.MemMHz })
	late := r.samplesIn(startS+memPowerLeadInS, endS)
	row.MemPowerW = results.Some(mean(late, func(x results.Sample) results.Int { return x.MemPowerMW }).Float64() / 1000)
	for _, reason := range throttleReasons {
		if slices.ContainsFunc(inside, func(x results.Sample) bool { return x.Reasons.Value&reason.bits != 0 }) {
			row.Throttle = append(row.Throttle, reason.word)
		}
	}
	if len(row.Throttle) > 0 {
		row.Flags = append(row.Flags, results.FlagThrottled)
	}
}

// OthersPresent reports a process on the card besides this one.
func (r *Recorder) OthersPresent() bool { return r.sensor.Processes().Value > r.opts.OwnProcesses }

func (r *Recorder) samplesIn(fromS, toS float64) []results.Sample {
	first := sort.Search(len(r.recent), func(i int) bool { return r.recent[i].CallStartS >= fromS })
	end := sort.Search(len(r.recent), func(i int) bool { return r.recent[i].CallEndS > toS })
	return r.recent[min(first, end):end]
}

// mean averages the known values of one sensor.
func mean(samples []results.Sample, sensor func(results.Sample) results.Int) results.Float {
	var sum, n float64
	for _, sample := range samples {
		if v := sensor(sample); v.Known {
			sum, n = sum+v.Float64(), n+1
		}
	}
	return results.Some(sum / n)
}
