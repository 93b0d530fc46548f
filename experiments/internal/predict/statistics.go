package predict

import (
	"context"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

const (
	sectorBytes = 32
	// windowBytes is a few times what the threads of an H100 have in flight during a copy. Data further apart than
	// that is taken never to meet on a wire, however much it differs.
	windowBytes = 16 << 20
	// Less data than leastBytes is tiled, as it would be in a buffer.
	leastBytes = 64 << 10
)

// Each sector is compared with the bytes that lie these distances before it, and with another sector, picked at
// random, of the aligned block of each of these sizes that it lies in.
var (
	distances = [...]int{4, 8, 16, 32, 64, 128, 256}
	blocks    = [...]int{128, 512, 4 << 10, 128 << 10, 4 << 20, windowBytes}
)

const (
	pairings = len(distances) + len(blocks)
	// The statistics start with the share of ones, and that of bits which differ from their neighbour. For each
	// pairing there follow the shares of lines that toggle on a plain bus, on one that may invert any byte, and on one
	// that may invert any 4-byte word.
	unpaired       = 2
	statisticCount = unpaired + 3*pairings
)

// sampledSectors is about how many are counted, spread evenly over the data. A share of so many has a standard error
// of at most 0.001, which is worth 0.04 points.
const sampledSectors = 1 << 18

// ofRandomBits are the statistics of independent bits that are 0 or 1 with equal chance.
var ofRandomBits = append([]float64{0.5, 0.5}, slices.Repeat([]float64{0.5, 93.0 / 256, 0.43003}, pairings)...)

// A counter takes statistics. It keeps its memory from one use to the next.
type counter struct {
	window []byte
	// advance, if set, hears of each stretch of bytes that is done.
	advance func(bytes uint64)
}

// statistics are the same for the same data, since the sample has a fixed seed.
func (c *counter) statistics(ctx context.Context, list tensor.List, sectors uint64) ([]float64, error) {
	read, bytes, rng := list.Open(ctx), list.Bytes(), rand.New(rand.NewPCG(1, 1))
	mean := make([]float64, statisticCount)
	for offset := uint64(0); offset < bytes; offset += windowBytes {
		if err := c.load(read, offset, bytes); err != nil {
			return nil, err
		}
		stretch := min(windowBytes, bytes-offset)
		floats.AddScaled(mean, float64(stretch)/float64(bytes),
			count(c.window, int(max(16, sectors*stretch/bytes)), rng))
		if c.advance != nil {
			c.advance(stretch)
		}
	}
	return mean, nil
}

// load reads the window at an offset of the data. If that is too short, it starts earlier or tiles.
func (c *counter) load(read tensor.Reader, offset, bytes uint64) error {
	if offset > 0 && bytes-offset < leastBytes {
		offset -= leastBytes
	}
	c.window = tensor.Resized(c.window, min(windowBytes, bytes-offset))
	err := read(c.window, offset)
	for len(c.window) < leastBytes {
		c.window = append(c.window, c.window...)
	}
	return err
}

// count gives the statistics of so many of a window's sectors: one from each of as many equal stretches.
func count(window []byte, sample int, rng *rand.Rand) []float64 {
	const skipped = 8 // which have nothing at the longest distance before them
	var totals [statisticCount]int
	sectors := len(window) / sectorBytes
	sample = min(sample, sectors-skipped)
	for i := range sample {
		first, end := i*(sectors-skipped)/sample, (i+1)*(sectors-skipped)/sample
		s := skipped + first + rng.IntN(end-first)
		var partners [pairings]int
		for k, distance := range distances {
			partners[k] = s*sectorBytes - distance
		}
		for k, block := range blocks {
			partners[len(distances)+k] = sectorBytes * otherSector(s, block/sectorBytes, sectors, rng)
		}
		for at := 0; at < sectorBytes; at += 8 {
			own := binary.LittleEndian.Uint64(window[s*sectorBytes+at:])
			totals[0] += bits.OnesCount64(own)
			totals[1] += bits.OnesCount64(own ^ bits.RotateLeft64(own, 1))
			for k, partner := range partners {
				x := own ^ binary.LittleEndian.Uint64(window[partner+at:])
				low, high := bits.OnesCount32(uint32(x)), bits.OnesCount32(uint32(x>>32))
				totals[unpaired+3*k] += low + high
				totals[unpaired+3*k+1] += pattern.DBILines(x)
				totals[unpaired+3*k+2] += min(low, 32-low) + min(high, 32-high)
			}
		}
	}
	shares := make([]float64, statisticCount)
	for i, total := range totals {
		shares[i] = float64(total) / float64(8*sectorBytes*sample)
	}
	return shares
}

// otherSector picks from the block of sector s, of which the window's last may be short.
func otherSector(s, block, sectors int, rng *rand.Rand) int {
	first := s &^ (block - 1)
	length := min(block, sectors-first)
	if length == 1 {
		return s - 1
	}
	other := first + rng.IntN(length-1)
	if other >= s {
		other++
	}
	return other
}
