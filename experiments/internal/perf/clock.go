package perf

import (
	"cmp"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// clockOnce runs the steps, and returns the card's time for them and the SMs' true clock meanwhile.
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
