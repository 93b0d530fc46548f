package nvml

import (
	"time"

	"github.com/flipwatt/flipwatt/results"
)

// A powerSample is one of the readings that the driver takes by itself, every 20 ms on an H100.
type powerSample struct {
	at      time.Time
	powerMW results.Int
}

// oldestSample is well beyond what a driver keeps.
const oldestSample = 5 * time.Second

// FetchPowerSamples has the next Drain also return the driver's own power readings since the last
// fetch, if it takes any. It keeps about two seconds of them.
func (s *Sensor) FetchPowerSamples() {
	s.reading.Lock()
	defer s.reading.Unlock()
	start := s.now()
	fetched := s.source.powerSamples(s.lastSampled)
	end, wall := s.now(), time.Now()
	for _, p := range fetched {
		// NVML names no epoch for the stamps. Mostly it is the time of day, and others cannot be placed.
		if age := wall.Sub(p.at); p.powerMW.Known && age >= 0 && age < oldestSample && p.at.After(s.lastSampled) {
			s.lastSampled = p.at
			s.record(results.Sample{
				CallStartS: start.Seconds(), CallEndS: end.Seconds(),
				SampledS: results.Some((end - age).Seconds()), SampledMW: p.powerMW,
			}, false, nil)
		}
	}
}
