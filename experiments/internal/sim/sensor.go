package sim

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

const (
	readTime       = 3 * time.Millisecond
	slowReadTime   = 17 * time.Millisecond
	tickNoise      = 0.001 // of one tick's energy
	probedTicks    = 10
	counterOriginJ = 1e6
	powerCapBit    = 0x4
)

// sensor has a counter that steps once a tick. Like the real sampler it polls between the steps, and
// just before and after the first few and every tenth.
type sensor struct {
	card     *Card
	tick     time.Duration   // when the counter next steps
	polls    []time.Duration // the polls until then
	ticks    int
	latchedJ float64 // the card's true energy at the last step
	counterJ float64
	tickW    float64 // the mean power of the last tick
	averageW float64 // of about the last second
	samples  []results.Sample
	failed   int
	sampled  powerSamples
}

// OpenSensor starts polling the card.
func (c *Card) OpenSensor() gpu.Sensor {
	c.sensor = &sensor{
		card: c, latchedJ: c.body.energyJ, tickW: c.body.powerW, averageW: c.body.powerW,
		tick: c.Now() + c.opts.Tick, polls: []time.Duration{c.now + readTime},
		sampled: powerSamples{random: rand.New(rand.NewPCG(c.opts.Seed, ^uint64(c.opts.Start))), at: c.now, followedW: c.body.powerW},
	}
	return c.sensor
}

func (s *sensor) nextEvent() time.Duration {
	if len(s.polls) > 0 {
		return s.polls[0]
	}
	return s.tick
}

func (s *sensor) observe() {
	s.sampled.follow(s.card.now, s.card.body.powerW, s.card.opts.SampleLag)
	switch {
	case s.card.now < s.nextEvent():
	case len(s.polls) > 0:
		s.samples, s.polls = append(s.samples, s.read()), s.polls[1:]
	default:
		s.step()
	}
}

func (s *sensor) step() {
	c, period := s.card, s.card.opts.Tick
	stepJ := (c.body.energyJ - s.latchedJ) * (1 + tickNoise*c.random.NormFloat64())
	s.latchedJ, s.tickW = c.body.energyJ, stepJ/period.Seconds()
	if !c.past(c.opts.FreezeAt) {
		s.counterJ += stepJ
	}
	s.averageW += (s.tickW - s.averageW) * min(1, 5*period.Seconds())
	s.tick += period
	s.ticks++
	probed := func(tick int) bool { return tick < probedTicks || tick%probedTicks == 0 }
	jitter := func() time.Duration { return time.Duration(1 + c.random.Int64N(int64(min(readTime, period/10)))) }
	if probed(s.ticks) {
		s.polls = append(s.polls, c.now+jitter())
	}
	s.polls = append(s.polls, c.now+period*3/10+jitter())
	if c.opts.NoCounter {
		s.polls = append(s.polls, c.now+period*7/10)
	}
	if probed(s.ticks + 1) {
		s.polls = append(s.polls, s.tick-jitter())
	}
}

func (s *sensor) read() results.Sample {
	c := s.card
	blocked := min(readTime, c.opts.Tick/10)
	if c.random.IntN(10) == 0 {
		blocked = min(slowReadTime, c.opts.Tick/5)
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
	case c.past(c.opts.FallAt):
		sample.EnergyMJ = milli(s.counterJ)
	default:
		sample.EnergyMJ = milli(s.counterJ + counterOriginJ)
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

func (s *sensor) Quiet(bool) {}

func (s *sensor) FailedPolls() int { return s.failed }

func (s *sensor) Close() error {
	s.card.sensor = nil
	return nil
}
