package sim

import (
	"cmp"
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
	mostPollGap    = 125 * time.Millisecond
	updateTime     = 100 * time.Millisecond // of instant power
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
	tickW    float64        // the mean power of the last tick
	past     []meterReading // of the last second
	samples  []results.Sample
	failed   int
	sampled  powerSamples
}

// A meterReading is the card's true energy at one time.
type meterReading struct {
	at      time.Duration
	energyJ float64
}

// OpenSensor starts polling the card.
func (c *Card) OpenSensor() gpu.Sensor {
	c.sensor = &sensor{
		card: c, latchedJ: c.body.energyJ, tickW: c.body.powerW,
		tick: c.Now() + c.opts.Tick, polls: []time.Duration{c.now + readTime},
		sampled: powerSamples{random: rand.New(rand.NewPCG(c.opts.Seed, ^uint64(c.opts.Start))), at: c.now, followedW: c.body.powerW},
		past:    []meterReading{{c.now - time.Second, c.body.energyJ - c.body.powerW}, {c.now, c.body.energyJ}},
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
	if c.now >= c.opts.SkewAt {
		stepJ = cmp.Or(c.opts.StuckW*period.Seconds(), c.opts.Gain*stepJ)
	}
	if !c.past(c.opts.FreezeAt) {
		s.counterJ += stepJ
	}
	s.notePast()
	s.tick += period
	s.ticks++
	probed := func(tick int) bool { return tick < probedTicks || tick%probedTicks == 0 }
	jitter := func() time.Duration { return time.Duration(1 + c.random.Int64N(int64(min(readTime, period/10)))) }
	if probed(s.ticks) {
		s.polls = append(s.polls, c.now+jitter())
	}
	parts := (period + mostPollGap - 1) / mostPollGap
	for part := range parts {
		s.polls = append(s.polls, c.now+period*(10*part+3)/(10*parts)+jitter())
	}
	if c.opts.NoCounter && parts == 1 {
		s.polls = append(s.polls, c.now+period*7/10)
	}
	if probed(s.ticks + 1) {
		s.polls = append(s.polls, s.tick-jitter())
	}
}

func (s *sensor) notePast() {
	s.past = append(s.past, meterReading{s.card.now, s.card.body.energyJ})
	for s.past[1].at <= s.card.now-time.Second {
		s.past = s.past[1:]
	}
}

// meanW is the true power over at least the given time, up to the latest update.
func (s *sensor) meanW(span time.Duration) float64 {
	first, last := s.past[0], s.past[len(s.past)-1]
	for _, r := range s.past {
		if r.at <= last.at-span {
			first = r
		}
	}
	return (last.energyJ - first.energyJ) / (last.at - first.at).Seconds()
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
	if c.past(c.opts.DieAt) {
		s.failed++
		return results.Sample{CallStartS: sample.CallStartS, CallEndS: sample.CallEndS}
	}
	instantW := s.tickW
	if c.opts.Tick > mostPollGap { // the power sensor does not wait for a slow counter
		s.notePast()
		instantW = s.meanW(updateTime / 2)
	}
	averageW := s.meanW(time.Second)
	sample.PowerInstantMW = milli(instantW * (1 + 0.002*c.random.NormFloat64()))
	sample.PowerAvgMW, sample.MemPowerMW = milli(averageW), milli(0.39*averageW)
	if c.opts.StuckW > 0 && c.now >= c.opts.SkewAt {
		sample.PowerInstantMW, sample.PowerAvgMW = milli(c.opts.StuckW), milli(c.opts.StuckW)
	}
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

func (s *sensor) PowerLimitW() results.Float { return results.Some(s.card.opts.PowerLimitW) }

func (s *sensor) Drain() ([]results.Sample, error) {
	samples := s.samples
	s.samples = nil
	return samples, s.card.lost()
}

func (s *sensor) TempC() results.Int {
	if s.card.opts.NoTemp {
		return results.Int{}
	}
	return results.Some(int64(math.Round(s.card.body.tempC() - s.card.body.dieC + s.card.body.readDieC)))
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
