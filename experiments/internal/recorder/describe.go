package recorder

import (
	"cmp"
	"sort"
	"time"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

// The slow sensors show the load before for this long into the next. Memory power is an average
// over a second, so a shorter load has none.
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

// Record runs a constant load, which returns how long it ran on the card before its window, and in it.
// The row that it returns has the window's times, energy and sensor readings.
func (r *Recorder) Record(work func() (settle, window time.Duration, err error)) (row results.Trial, err error) {
	err = r.Quietly(func() error {
		loadS := r.NowS()
		// A window that needs the driver's samples may be longer than it keeps them.
		r.fetchedAt, r.fetching = r.Now(), r.short && r.LeastWindow() > time.Second
		settle, took, err := work()
		sampled := r.short && (took.Seconds() < analysis.LongestSampledS || took < r.leastUnaligned())
		if r.fetching = false; sampled {
			r.fetch()
		}
		if err = cmp.Or(err, r.Collect()); err != nil {
			return err
		}
		startS := microseconds(loadS + settle.Seconds())
		endS, endC := startS+took.Seconds(), r.TempC()
		if r.silent && r.Trace.Settled(loadS, startS, endS).Doubt != nil {
			err = r.AwaitSensor()
		}
		row = r.Describe(loadS, startS, endS)
		r.lastW, r.lastEndS = row.PowerW.Value, endS
		if row.TempEndC, row.TempMeanC = endC, cmp.Or(row.TempMeanC, endC); sampled {
			err = cmp.Or(err, r.countShort(row.PowerW.Known && row.EnergyMethod == results.MethodSamples))
		}
		return err
	})
	return row, err
}

// Describe returns the times, the energy and the sensor readings of a window of a constant load that began at loadS.
func (r *Recorder) Describe(loadS, startS, endS float64) (row results.Trial) {
	endS = microseconds(endS)
	_, leastS := r.Trace.Method()
	r.Trace.Settled(loadS, startS, endS).Describe(&row, endS-startS, endS-startS < leastS && !r.short)
	r.describeWindow(&row, startS, endS)
	row.EnergyCounterJ, row.PeakPowerW = r.Trace.TwoReadsJ(startS, endS), r.Trace.PeakW(startS, endS)
	var inside readings
	for _, sample := range r.samplesIn(max(startS, loadS+sensorLeadInS), endS) {
		inside.add(sample, sample.CallStartS >= loadS+memPowerLeadInS)
	}
	inside.describe(&row)
	return row
}

// describeWindow adds what the session knows to a row that has its energy.
func (r *Recorder) describeWindow(row *results.Trial, startS, endS float64) {
	row.StartUTC = r.epoch.Add(Duration(startS - r.offsetS)).UTC().Format("2006-01-02T15:04:05.000Z")
	row.StartS, row.EndS, row.IdlePowerW = results.Some(startS), results.Some(endS), r.idleW
	row.EnergyAboveIdleJ = results.Some((row.PowerW.Float64() - r.idleW.Float64()) * row.DurationS.Value)
	flagged := row.Flags.Has(results.FlagTooShort) || row.Flags.Has(results.FlagSensorFault)
	if r.changedMethod() && row.EnergyMethod != results.MethodSamples && !flagged {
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
