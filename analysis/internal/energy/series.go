package energy

import (
	"encoding/binary"
	"math"
)

// A series holds one sensor's readings in about five bytes each, so that a day of eight cards fits in little memory.
// It keeps times and values to a millionth.
type series struct {
	packed []byte
	n      int
	last   [2]int64
}

func (s *series) add(atS, value float64) {
	s.n++
	for i, v := range [2]float64{atS, value} {
		millionths := int64(math.Round(v * 1e6))
		// The lowest bit tells whole thousandths, which most logs have, from millionths.
		change := (millionths-s.last[i])<<1 | 1
		if (millionths-s.last[i])%1000 == 0 {
			change = (millionths - s.last[i]) / 1000 << 1
		}
		s.packed, s.last[i] = binary.AppendVarint(s.packed, change), millionths
	}
}

// all yields the readings.
func (s *series) all(yield func(reading) bool) {
	var millionths [2]int64
	for rest := s.packed; len(rest) > 0; {
		for i := range millionths {
			change, size := binary.Varint(rest)
			if rest = rest[size:]; change&1 == 0 {
				change *= 1000
			}
			millionths[i] += change >> 1
		}
		if !yield(reading{float64(millionths[0]) / 1e6, float64(millionths[1]) / 1e6}) {
			return
		}
	}
}
