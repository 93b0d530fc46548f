package pattern

func init() {
	register(Family{"density:P", "independent bits, each 1 with probability P", "density:0.25"}, parseDensity)
}

func parseDensity(params string, _ *recipe) (source, error) {
	p, err := parseShare(params)
	threshold := p.threshold()
	return generator{
		name: "density:" + p.String(), element: plainWords, entry: "fill_density", args: []any{threshold},
		word: func(i, key uint64) uint32 { return biasedBits(i, key, threshold) },
	}, err
}

// biasedBits sets each bit of a word if a random 32-bit number of its own is below threshold.
// It compares all 32 numbers at once, two binary places per draw from the top down, and stops when
// none is tied with the threshold any more: after 4 draws or so.
func biasedBits(i, key, threshold uint64) uint32 {
	if threshold>>32 != 0 {
		return ^uint32(0)
	}
	below, tied := uint32(0), ^uint32(0)
	for n, rest := 16*i, uint32(threshold); rest != 0 && tied != 0; n, rest = n+1, rest<<2 {
		r := draw(n, key)
		first, second := -(rest >> 31), -(rest >> 30 & 1)
		below |= tied & first &^ uint32(r)
		tied &^= first ^ uint32(r)
		below |= tied & second &^ uint32(r>>32)
		tied &^= second ^ uint32(r>>32)
	}
	return below
}
