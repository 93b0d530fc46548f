package pattern

import (
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

func init() {
	register(Family{
		"sparse:P[:DTYPE]",
		"each element 0 with probability P; the others random 4-byte words, or normal values of DTYPE",
		"sparse:0.9",
	}, parseSparse)
}

func parseSparse(params string, _ *recipe) (source, error) {
	shareText, formatText, hasFormat := strings.Cut(params, ":")
	p, err := parseShare(shareText)
	if err != nil || !hasFormat {
		return sparse("sparse:"+p.String(), p, random), err
	}
	t, err := parseType(formatText, formats)
	if err != nil {
		return nil, err
	}
	return sparse("sparse:"+p.String()+":"+t.Name, p, normal(t)), nil
}

// sparse is dense with a share of its elements zeroed by a second pass.
func sparse(name string, p share, dense generator) generator {
	threshold, width := p.threshold(), dense.element.Bits
	g := dense
	g.name = name
	g.word = func(i, key uint64) uint32 { return dense.word(i, key) & keptBits(i, key, threshold, width) }
	g.finish = func(dst gpu.Buffer, key uint64) []gpu.Step {
		model := gpu.Model{Bytes: 2 * float64(dst.Bytes), Data: dst}
		return []gpu.Step{gpu.Launch("fill", "zero_elements", vectorsIn(dst), model, dst, vectorsIn(dst), key,
			threshold, width)}
	}
	return g
}

// keptBits masks the elements of word i, each width bits wide, that are not zeroed.
func keptBits(i, key, threshold uint64, width uint32) (kept uint32) {
	for shift, n := uint32(0), firstDraw(i, width); shift < 32; shift, n = shift+width, n+1 {
		var element uint32
		if draw(n, ^key)>>32 >= threshold {
			element = ^uint32(0)
		}
		kept |= element >> (32 - width) << shift
	}
	return kept
}
