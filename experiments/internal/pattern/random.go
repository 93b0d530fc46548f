package pattern

var random = generator{
	name: "random", element: plainWords, entry: "fill_random",
	word: func(i, key uint64) uint32 { return uint32(draw(i, key)) },
}

func init() { registerPlain(random, "independent random bits") }

// draw returns number i of the SplitMix64 sequence that starts at key. Its twin is in random.h.
func draw(i, key uint64) uint64 {
	x := key + (i+1)*0x9E3779B97F4A7C15
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return x ^ x>>31
}

// keyOf scrambles a seed, so that related seeds give unrelated sequences.
func keyOf(seed uint64) uint64 { return draw(0, seed) }
