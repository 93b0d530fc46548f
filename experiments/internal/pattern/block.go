package pattern

import (
	"fmt"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

const maxBlockWords = 1 << 40

func init() {
	register(Family{"block:N", "N 4-byte words of ones, then N of zeros, and so on", "block:8"}, parseBlock)
}

func parseBlock(params string, _ *recipe) (source, error) {
	n, err := parseWhole("N", params, maxBlockWords)
	return repeated(fmt.Sprintf("block:%d", n), plainWords, 0xFFFFFFFF, 0, n), err
}

// repeated alternates between runs of the word first and runs of the word second.
func repeated(name string, element *tensor.Type, first, second uint32, runWords uint64) generator {
	return generator{
		name: name, element: element, entry: "fill_runs", args: []any{first, second, runWords},
		periodBytes: 8 * runWords,
		word: func(i, _ uint64) uint32 {
			if first == second || i/runWords%2 == 0 {
				return first
			}
			return second
		},
	}
}
