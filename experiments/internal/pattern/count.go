package pattern

import (
	"encoding/binary"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

const (
	sectorBytes = 32
	// The kernel spreads each total over countSlots counters, to keep its atomic additions apart.
	countSlots      = 64
	maxCountThreads = 1 << 18
)

// A tally is one field of results.BitStats.
type tally struct {
	share *results.Float
	kind  tallyKind
	// back is the distance in bytes to what each byte is compared with.
	back uint64
}

type tallyKind int

const (
	ones tallyKind = iota
	toggles
	farToggles
	dbiToggles
)

// tallies lists the fields of s in the order of the totals in count.cu.
func tallies(s *results.BitStats) []tally {
	return []tally{
		{&s.OnesFraction, ones, 0},
		{&s.Toggle4B, toggles, 4}, {&s.Toggle8B, toggles, 8}, {&s.Toggle16B, toggles, 16},
		{&s.Toggle32B, toggles, 32}, {&s.Toggle64B, toggles, 64},
		{&s.ToggleFar, farToggles, 0},
		{&s.DBI1B, dbiToggles, 1}, {&s.DBI2B, dbiToggles, 2}, {&s.DBI4B, dbiToggles, 4},
		{&s.DBI8B, dbiToggles, 8}, {&s.DBI16B, dbiToggles, 16}, {&s.DBI32B, dbiToggles, 32},
	}
}

// bits is how many bits of a buffer of that size have something to be compared with.
func (t tally) bits(bytes uint64) float64 {
	if t.kind != farToggles {
		return 8 * float64(bytes-min(t.back, bytes))
	}
	if bytes < 2*sectorBytes {
		return 0
	}
	return 8 * float64(bytes-bytes%sectorBytes)
}

// Count measures device buffers of multiples of 16 bytes together, on the device. A figure is unknown if they are too
// short for its distance.
func Count(dev gpu.Device, buffers ...gpu.Buffer) (stats results.BitStats, err error) {
	fields := tallies(&stats)
	totals, bits := make([]uint64, len(fields)), make([]float64, len(fields))
	for _, buf := range buffers {
		counters, err := countOne(dev, buf, len(fields))
		if err != nil {
			return stats, err
		}
		for i, field := range fields {
			for slot := range countSlots {
				totals[i] += binary.LittleEndian.Uint64(counters[(i*countSlots+slot)*8:])
			}
			bits[i] += field.bits(buf.Bytes)
			*field.share = results.Some(float64(totals[i]) / bits[i])
		}
	}
	return stats, nil
}

func countOne(dev gpu.Device, buf gpu.Buffer, fields int) ([]byte, error) {
	if err := checkSize(buf); err != nil {
		return nil, err
	}
	counters, vectors := make([]byte, fields*countSlots*8), vectorsIn(buf)
	return counters, withCopy(dev, counters, func(totals gpu.Buffer) error {
		step := gpu.Launch("count", "count_bits", min(vectors, maxCountThreads), countModel(totals, buf), totals, buf, vectors)
		if err := gpu.Do(dev, step); err != nil {
			return err
		}
		return dev.Read(counters, totals)
	})
}
