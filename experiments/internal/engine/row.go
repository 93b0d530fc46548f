package engine

import (
	"slices"
	"sort"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

// The slow sensors show the load before a window for this long into it. Memory power is an average
// over a second, so a shorter window has none.
const (
	sensorLeadInS   = 0.15
	memPowerLeadInS = 1.05
)

// throttleReasons are NVML's reasons for lowered clocks, without those that are a setting or idleness.
var throttleReasons = []struct {
	bits int64
	word string
}{{0x04, "power_cap"}, {0x08, "hw_slowdown"}, {0x10, "sync_boost"}, {0x20 | 0x40, "thermal"}, {0x80, "power_brake"}}

func (s *session) newRow(workload, pattern, baseline string) results.Trial {
	m := &s.out.Manifest
	return results.Trial{
		RunID: m.RunID, Session: len(m.Sessions) - 1, Simulated: m.Simulated,
		Host: s.record.Host, GPUName: s.record.Card.Name, GPUUUID: s.record.Card.UUID,
		Workload: workload, Pattern: pattern, Baseline: baseline, IdlePowerW: s.idleW,
	}
}

// describe fills in the times, the energy and the sensor readings of a window.
func (s *session) describe(row *results.Trial, startS, endS float64, e analysis.Estimate) {
	seconds := endS - startS
	row.StartUTC = s.epoch.Add(duration(startS - s.offsetS)).UTC().Format("2006-01-02T15:04:05.000Z")
	row.StartS, row.EndS, row.DurationS = results.Some(startS), results.Some(endS), results.Some(seconds)

	row.PowerW, row.EnergyJ, row.EnergyMethod = e.PowerW, results.Some(e.PowerW.Float64()*seconds), e.Method
	row.EnergyAboveIdleJ = results.Some((e.PowerW.Float64() - s.idleW.Float64()) * seconds)
	row.EnergyCounterJ, row.PeakPowerW = s.trace.TwoReadsJ(startS, endS), s.trace.PeakW(startS, endS)
	row.Ticks = results.Int{Value: int64(e.Ticks), Known: e.Ticks > 0}
	if _, leastS := s.trace.Method(); seconds < leastS && (e.Doubt != nil || e.Method == results.MethodEnclosing) {
		row.Flags = append(row.Flags, results.FlagTooShort)
	} else if e.Doubt != nil {
		row.Flags = append(row.Flags, results.FlagSensorFault)
	}

	inside := s.samplesIn(startS+sensorLeadInS, endS)
	row.MemTempC = mean(inside, func(x results.Sample) results.Int { return x.MemTempC })
	row.SMMHz = mean(inside, func(x results.Sample) results.Int { return x.SMMHz })
	row.MemMHz = mean(inside, func(x results.Sample) results.Int { return x.MemMHz })
	memMW := mean(s.samplesIn(startS+memPowerLeadInS, endS), func(x results.Sample) results.Int { return x.MemPowerMW })
	row.MemPowerW = results.Some(memMW.Float64() / 1000)
	for _, reason := range throttleReasons {
		if slices.ContainsFunc(inside, func(x results.Sample) bool { return x.Reasons.Value&reason.bits != 0 }) {
			row.Throttle = append(row.Throttle, reason.word)
		}
	}
	if len(row.Throttle) > 0 {
		row.Flags = append(row.Flags, results.FlagThrottled)
	}
}

// othersPresent reports a process on the card besides this one.
func (s *session) othersPresent() bool {
	var own int64
	if s.dev != nil || s.Card.Properties.Simulated {
		own = 1
	}
	return s.sensor.Processes().Value > own
}

func (s *session) samplesIn(fromS, toS float64) []results.Sample {
	first := sort.Search(len(s.recent), func(i int) bool { return s.recent[i].CallStartS >= fromS })
	end := sort.Search(len(s.recent), func(i int) bool { return s.recent[i].CallEndS > toS })
	return s.recent[min(first, end):end]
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
