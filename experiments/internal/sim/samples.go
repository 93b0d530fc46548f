package sim

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/flipwatt/flipwatt/results"
)

const (
	sampleEvery = 20 * time.Millisecond
	sampleNoise = 0.0015
	keptSamples = 120
)

// powerSamples are the readings that the driver takes by itself.
type powerSamples struct {
	random    *rand.Rand
	at        time.Duration
	followedW float64
	kept      []results.Sample
}

// follow takes the samples up to a time, until which the card has drawn a constant power.
func (p *powerSamples) follow(until time.Duration, powerW float64, lag time.Duration) {
	for p.at < until {
		next := min(until, p.at.Truncate(sampleEvery)+sampleEvery)
		p.followedW += (powerW - p.followedW) * -math.Expm1(-float64(next-p.at)/float64(lag))
		if p.at = next; next%sampleEvery == 0 {
			readW := p.followedW * (1 + sampleNoise*p.random.NormFloat64())
			p.kept = append(p.kept[max(0, len(p.kept)-keptSamples+1):],
				results.Sample{SampledS: results.Some(next.Seconds()), SampledMW: milli(readW)})
		}
	}
}

func (s *sensor) FetchPowerSamples() {
	if opts := &s.card.opts; opts.NoPower || opts.NoSamples || s.card.past(opts.DieAt) ||
		s.card.past(opts.SamplesEndAt) {
		return
	}
	// The sampler's own polls are stamped a little early, and one of them may come at once.
	fetchS := (s.card.now - readTime/2).Seconds()
	for _, sample := range s.sampled.kept {
		sample.CallStartS, sample.CallEndS = fetchS, fetchS
		if opts := &s.card.opts; opts.StuckW > 0 && sample.SampledS.Value >= opts.SkewAt.Seconds() {
			sample.SampledMW = milli(opts.StuckW)
		}
		s.samples = append(s.samples, sample)
	}
	s.sampled.kept = s.sampled.kept[:0]
}
