package pattern

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

const maxToggleBytes = 1 << 30

func init() {
	register(Family{
		"toggle:P[:DISTANCE_BYTES]",
		"half ones; each bit differs with probability P from the one DISTANCE_BYTES (32) earlier",
		"toggle:0.25",
	}, parseToggle)
}

func parseToggle(params string, _ *recipe) (source, error) {
	shareText, distanceText, hasDistance := strings.Cut(params, ":")
	p, err := parseShare(shareText)
	if err != nil {
		return nil, err
	}
	distance := uint64(sectorBytes)
	if hasDistance {
		if distance, err = parseWhole("DISTANCE_BYTES", distanceText, maxToggleBytes); err != nil || distance%4 != 0 {
			return nil,
				fmt.Errorf("DISTANCE_BYTES must be a multiple of 4 from 4 to %d, not %q", maxToggleBytes, distanceText)
		}
	}
	return toggle(p, distance), nil
}

// toggle writes a random start and, after it, the bits to flip; a running XOR on the device then
// turns those into one unbroken chain from the first word to the last.
func toggle(p share, distanceBytes uint64) generator {
	name := "toggle:" + p.String()
	if distanceBytes != sectorBytes {
		name += fmt.Sprint(":", distanceBytes)
	}
	threshold, back := p.threshold(), distanceBytes/4
	return generator{
		name: name, element: plainWords, backWords: back, entry: "fill_flips", args: []any{threshold, back},
		word: func(i, key uint64) uint32 {
			if i < back {
				return balancedBits(i, key)
			}
			return biasedBits(i, key, threshold)
		},
		finish: func(dst gpu.Buffer, _ uint64) []gpu.Step { return scan("xor", dst, dst.Words(), back) },
	}
}

// balancedBits is a random word with exactly 16 ones. A start made of these has density 1/2 even
// where it is only repeated.
func balancedBits(i, key uint64) uint32 {
	r := draw(i, ^key)
	for bits.OnesCount32(uint32(r)) != 16 {
		r = draw(i, r)
	}
	return uint32(r)
}
