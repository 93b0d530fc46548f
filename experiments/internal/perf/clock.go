package perf

import (
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// A clockProbe counts the cycles that a chain takes on the card, in each of several blocks.
type clockProbe struct {
	rig         *rig
	chain       chain
	out, counts gpu.Buffer
	launch      gpu.Batch
}

type clockReading struct {
	// cycles is sorted, and leaves out blocks whose counter did not move forward.
	cycles  []float64
	elapsed time.Duration
	wrong   int
}

func (r *rig) newClockProbe(c chain, blocks uint64) (*clockProbe, error) {
	both, err := r.alloc(gpu.OnDevice, (8+4)*blocks)
	if err != nil {
		return nil, err
	}
	p := &clockProbe{rig: r, chain: c, counts: both.Slice(0, 8*blocks), out: both.Slice(8*blocks, 4*blocks)}
	if p.launch, err = r.prepare(gpu.Queued, c.clockStep(p.out, p.counts)); err != nil {
		return nil, err
	}
	return p, r.fill(both, poison)
}

func (p *clockProbe) read() (reading clockReading, err error) {
	if reading.elapsed, err = p.rig.time(p.launch, 1); err != nil {
		return reading, err
	}
	got, err := p.rig.words(p.out)
	if err != nil {
		return reading, err
	}
	reading.wrong = countWrong(got, p.chain.word())
	halves, err := p.rig.words(p.counts)
	for half := range slices.Chunk(halves, 2) {
		if cycles := int64(half[1])<<32 | int64(half[0]); cycles > 0 {
			reading.cycles = append(reading.cycles, float64(cycles))
		}
	}
	slices.Sort(reading.cycles)
	return reading, err
}

// clockRateChain takes about 2 ms: long against a launch, and short against a change of clocks.
var clockRateChain = chain{steps: 1_000_000, factor: 1, addend: 1}

// mhz is the SM clock during a reading, or 0 if the card did not count.
func (c clockReading) mhz() float64 {
	if len(c.cycles) == 0 {
		return 0
	}
	return slices.Max(c.cycles) / c.elapsed.Seconds() / 1e6
}

// peakGFLOPS is what the card's FP32 lanes can do at a clock, or 0 for an unknown architecture.
func peakGFLOPS(card gpu.Properties, mhz float64) float64 {
	var lanesPerSM int
	switch capability := 10*card.Major + card.Minor; {
	case card.Major == 3:
		lanesPerSM = 192
	case capability == 60, card.Major == 7, capability == 80:
		lanesPerSM = 64
	case card.Major >= 5 && card.Major <= 12:
		lanesPerSM = 128
	}
	return float64(card.SMs*lanesPerSM) * 2 * mhz / 1000
}
