package perf

import (
	"cmp"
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
	cycles []float64
	wrong  int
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
	if _, err = p.rig.time(p.launch, 1); err != nil {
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

// clockOnce is timeOnce, and also gives the SMs' true clock meanwhile.
func (r *rig) clockOnce(mode gpu.Mode, steps ...gpu.Step) (elapsed time.Duration, mhz float64, err error) {
	batch, err := r.dev.Prepare(mode, steps...)
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = cmp.Or(err, batch.Close()) }()
	for len(r.marks) < 2 {
		mark, err := r.dev.NewMark()
		if err != nil {
			return 0, 0, err
		}
		r.marks, r.releases = append(r.marks, mark), append(r.releases, mark.Close)
	}
	start, end := r.marks[0], r.marks[1]
	if err := cmp.Or(r.makeStopwatch(), start.Record()); err != nil {
		return 0, 0, err
	}
	if elapsed, err = r.time(batch, 1); err != nil {
		return 0, 0, err
	}
	if err := cmp.Or(end.Record(), end.Wait()); err != nil {
		return 0, 0, err
	}
	_, mhz, err = end.Since(start)
	return elapsed, mhz, err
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
