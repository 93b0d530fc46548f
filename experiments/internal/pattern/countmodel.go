package pattern

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

// countModel counts the part of buf that the simulator holds and scales the totals to the whole.
func countModel(totals, buf gpu.Buffer) gpu.Model {
	return gpu.Model{Bytes: 2 * float64(buf.Bytes), Data: buf, Apply: func(m gpu.Memory) {
		held, counters := asBytes(m.Words(buf)), asBytes(m.Words(totals))
		for i, field := range tallies(new(results.BitStats)) {
			if heldBits := field.bits(uint64(len(held))); heldBits > 0 {
				total := float64(field.count(held)) * (field.bits(buf.Bytes) / heldBits)
				binary.LittleEndian.PutUint64(counters[i*countSlots*8:], uint64(math.Round(total)))
			}
		}
	}}
}

func (t tally) count(data []byte) (total int) {
	switch t.kind {
	case ones:
		for ; len(data) >= 8; data = data[8:] {
			total += bits.OnesCount64(binary.LittleEndian.Uint64(data))
		}
	case toggles:
		total = countToggles(data[t.back:], data)
	case dbiToggles:
		total = countDBI(data[t.back:], data)
	case farToggles:
		sectors := uint64(len(data) / sectorBytes)
		for s := range sectors {
			total += countToggles(data[s*sectorBytes:][:sectorBytes], data[farSector(s, sectors)*sectorBytes:])
		}
	}
	return total
}

// farSector picks the sector that sector s is compared with: any other, with equal chance.
func farSector(s, sectors uint64) uint64 {
	other := (draw(s, 0) >> 32) * (sectors - 1) >> 32
	if other >= s {
		other++
	}
	return other
}

// countToggles counts the bits of a that differ from those at the start of b.
func countToggles(a, b []byte) (total int) {
	i := 0
	for ; i+8 <= len(a); i += 8 {
		total += bits.OnesCount64(binary.LittleEndian.Uint64(a[i:i+8]) ^ binary.LittleEndian.Uint64(b[i:i+8]))
	}
	for ; i < len(a); i++ {
		total += bits.OnesCount8(a[i] ^ b[i])
	}
	return total
}

// countDBI is countToggles on a bus that may invert any byte.
func countDBI(a, b []byte) (total int) {
	i := 0
	for ; i+8 <= len(a); i += 8 {
		total += DBILines(binary.LittleEndian.Uint64(a[i:i+8]) ^ binary.LittleEndian.Uint64(b[i:i+8]))
	}
	for ; i < len(a); i++ {
		total += DBILines(uint64(a[i] ^ b[i]))
	}
	return total
}

// DBILines sums min(k, 8-k) over the bytes of x, where k is the number of ones in the byte.
func DBILines(x uint64) int {
	const each = 0x0101010101010101
	k := x - x>>1&(0x55*each)
	k = k&(0x33*each) + k>>2&(0x33*each)
	k = (k + k>>4) & (0x0F * each)
	overHalf := (k + 3*each) >> 3 & each
	return bits.OnesCount64(x ^ overHalf*0xFF)
}
