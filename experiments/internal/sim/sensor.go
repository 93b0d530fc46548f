package sim

import (
	"math"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

const (
	readTime      = 3 * time.Millisecond
	slowReadTime  = 17 * time.Millisecond
	tickJitter    = 500 * time.Microsecond
	counterOrigin = 1_000_000 // mJ
	powerCapBit   = 0x4
)

// sensor has a counter that steps once a tick, and polls it shortly before and after each step.
type sensor struct {
	card     *Card
	tick     time.Duration // when the counter next steps
	poll     time.Duration // when the next poll reads it
	latchedJ float64
	tickW    float64 // the mean power of the last tick
	averageW float64 // of about the last second
	samples  []results.Sample
	failed   int
}

// OpenSensor starts polling the card.
func (c *Card) OpenSensor() gpu.Sensor {
	c.sensor = &sensor{
		card: c, latchedJ: c.body.energyJ, tickW: c.body.powerW, averageW: c.body.powerW,
		tick: c.Now() + c.opts.Tick, poll: c.now + readTime,
	}
	return c.sensor
}

func (s *sensor) nextEvent() time.Duration { return min(s.tick, s.poll) }

func (s *sensor) observe() {
	c := s.card
	if c.now == s.tick {
		// The firmware latches the counter a little off its schedule.
		latchedJ := c.body.energyJ + c.body.powerW*tickJitter.Seconds()*c.random.NormFloat64()
		s.tickW = (latchedJ - s.latchedJ) / c.opts.Tick.Seconds()
		s.averageW += (s.tickW - s.averageW) * min(1, 3*c.opts.Tick.Seconds())
		s.latchedJ = latchedJ
		s.tick += c.opts.Tick
		s.poll = c.now + time.Duration(1+c.random.Int64N(int64(readTime)))
	} else if c.now == s.poll {
		s.samples = append(s.samples, s.read())
		if s.poll = s.tick - readTime; s.poll <= c.now {
			s.poll = math.MaxInt64
		}
	}
}

func (s *sensor) read() results.Sample {
	c := s.card
	blocked := readTime
	if c.random.IntN(10) == 0 {
		blocked = min(slowReadTime, c.opts.Tick/4)
	}
	sample := results.Sample{
		CallStartS: (c.now - readTime/2).Seconds(), CallEndS: (c.now - readTime/2 + blocked).Seconds(),
		TempC: s.TempC(), MemTempC: results.Some(int64(c.body.tempC() + c.body.powerW/40)),
		SMMHz: results.Some[int64](smClockMHz), MemMHz: results.Some[int64](memClockMHz), Reasons: results.Some[int64](0),
	}
	if c.body.throttled {
		sample.Reasons.Value = powerCapBit
	}
	if c.opts.NoPower {
		return sample
	}
	sample.PowerInstantMW = milli(s.tickW * (1 + 0.002*c.random.NormFloat64()))
	sample.PowerAvgMW, sample.MemPowerMW = milli(s.averageW), milli(0.39*s.averageW)
	switch {
	case c.opts.NoCounter:
	case c.opts.Flaky && c.random.IntN(20) == 0:
		s.failed++
	case c.past(c.opts.FreezeAt):
		sample.EnergyMJ = results.Some[int64](math.MaxInt32)
	case c.past(c.opts.FallAt):
		sample.EnergyMJ = milli(s.latchedJ)
	default:
		sample.EnergyMJ = milli(s.latchedJ + counterOrigin/1000)
	}
	return sample
}

func milli(v float64) results.Int { return results.Some(int64(v * 1000)) }

func (s *sensor) Card() results.Card {
	p := s.card.Properties()
	return results.Card{
		Name: p.Name, UUID: p.UUID, Driver: "simulated", MIG: s.card.opts.MIG,
		PowerLimitW: results.Some(s.card.opts.PowerLimitW), MaxSMMHz: results.Some(p.SMClockMHz), MaxMemMHz: results.Some(p.MemClockMHz),
	}
}

func (s *sensor) Drain() ([]results.Sample, error) {
	s.card.Now()
	samples := s.samples
	s.samples = nil
	return samples, s.card.lost()
}

func (s *sensor) TempC() results.Int {
	if s.card.opts.NoTemp {
		return results.Int{}
	}
	return results.Some(int64(math.Round(s.card.body.tempC())))
}

func (s *sensor) Processes() results.Int {
	if s.card.past(s.card.opts.BusyAt) {
		return results.Some[int64](2)
	}
	return results.Some[int64](1)
}

func (s *sensor) FailedPolls() int { return s.failed }

func (s *sensor) Close() error {
	s.card.sensor = nil
	return nil
}
