package recorder

import (
	"cmp"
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
		r.Describe(row, startS, endS)
		row.TempMeanC = cmp.Or(row.TempMeanC, row.TempEndC)
		if r.short && took < r.LeastWindow() {
			err = cmp.Or(err, r.countShort(row.PowerW.Known && row.EnergyMethod == results.MethodSamples))
		}
		return err
	})
}

// Describe fills in the times, the energy and the sensor readings of a window of steady load.
func (r *Recorder) Describe(row *results.Trial, startS, endS float64) {
	endS = microseconds(endS)
	r.describeEnergy(row, startS, endS, endS-startS, r.Trace.Steady(startS, endS))
	row.EnergyCounterJ, row.PeakPowerW = r.Trace.TwoReadsJ(startS, endS), r.Trace.PeakW(startS, endS)
	var inside readings
	for _, sample := range r.samplesIn(startS+sensorLeadInS, endS) {
		inside.add(sample, sample.CallStartS >= startS+memPowerLeadInS)
	}
	inside.describe(row)
}

// describeEnergy is for work that took some seconds in all, from startS to endS.
func (r *Recorder) describeEnergy(row *results.Trial, startS, endS, seconds float64, e analysis.Estimate) {
	row.StartUTC = r.epoch.Add(Duration(startS - r.offsetS)).UTC().Format("2006-01-02T15:04:05.000Z")
	row.StartS, row.EndS, row.DurationS = results.Some(startS), results.Some(endS), results.Some(seconds)

	row.PowerW, row.EnergyJ, row.EnergyMethod = e.PowerW, results.Some(e.PowerW.Float64()*seconds), e.Method
	row.IdlePowerW, row.EnergyAboveIdleJ = r.idleW, results.Some((e.PowerW.Float64()-r.idleW.Float64())*seconds)
	row.Ticks = results.Int{Value: int64(e.Ticks), Known: e.Ticks > 0}
	if _, leastS := r.Trace.Method(); seconds < leastS && !r.short &&
		(e.Doubt != nil || e.Method == results.MethodEnclosing) {
		row.Flags = append(row.Flags, results.FlagTooShort)
	} else if e.Doubt != nil || (r.changedMethod() && e.Method != results.MethodSamples) {
		row.Flags = append(row.Flags, results.FlagSensorFault)
	}
}

// readings sums up the slow sensors.
type readings struct {
	tempC, memTempC, smMHz, memMHz, memPowerMW sum
	reasons                                    int64
}

// add takes a sample, which is late if it came long enough into the work for memory power.
func (s *readings) add(x results.Sample, late bool) {
	s.tempC.add(x.TempC)
	s.memTempC.add(x.MemTempC)
	s.smMHz.add(x.SMMHz)
	s.memMHz.add(x.MemMHz)
	if s.reasons |= x.Reasons.Value; late {
		s.memPowerMW.add(x.MemPowerMW)
	}
}

func (s *readings) describe(row *results.Trial) {
	row.TempMeanC, row.MemTempC = s.tempC.mean(), s.memTempC.mean()
	row.SMMHz, row.MemMHz = s.smMHz.mean(), s.memMHz.mean()
	row.MemPowerW = results.Some(s.memPowerMW.mean().Float64() / 1000)
	for _, reason := range throttleReasons {
		if s.reasons&reason.bits != 0 {
			row.Throttle = append(row.Throttle, reason.word)
		}
	}
	if len(row.Throttle) > 0 {
		row.Flags = append(row.Flags, results.FlagThrottled)
	}
}

// A sum is of the known values of one sensor.
type sum struct{ total, n float64 }

func (s *sum) add(v results.Int) {
	if v.Known {
		s.total, s.n = s.total+v.Float64(), s.n+1
	}
}

func (s *sum) mean() results.Float { return results.Some(s.total / s.n) }

// OthersPresent reports a process on the card besides this one.
func (r *Recorder) OthersPresent() bool { return r.sensor.Processes().Value > r.opts.OwnProcesses }

func (r *Recorder) samplesIn(fromS, toS float64) []results.Sample {
	first := sort.Search(len(r.recent), func(i int) bool { return r.recent[i].CallStartS >= fromS })
	end := sort.Search(len(r.recent), func(i int) bool { return r.recent[i].CallEndS > toS })
	return r.recent[min(first, end):end]
}

// mean averages the known values of one sensor.
func mean(samples []results.Sample, sensor func(results.Sample) results.Int) results.Float {
	var s sum
	for _, sample := range samples {
		s.add(sensor(sample))
	}
	return s.mean()
}
