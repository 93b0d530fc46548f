package pattern

import (
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

func init() {
	register(Family{
		"normal:DTYPE", "standard normal values as fp32, fp16, bf16, fp8, e5m2, fp4, int8, int4, fp64 or int32",
		"normal:fp16",
	}, func(params string, _ *recipe) (source, error) {
		t, err := parseType(params, slices.Concat(formats, wideFormats))
		if err != nil {
			return nil, err
		}
		if slices.Contains(wideFormats, t) {
			return wideNormal(t), nil
		}
		return normal(t), nil
	})
}

func normal(t *tensor.Type) generator {
	g := numbers(t, normalQuantiles(), "fill_normal")
	g.name, g.table = "normal:"+t.Name, normalQuantiles()[:]
	return g
}

// quantiles holds the magnitudes, to 24 binary places, that a standard normal value exceeds with
// probabilities from 2^-32 to 1. Each octave of probability has 128 equal segments, so the tails are
// as exact as the middle.
type quantiles [32*128 + 1]uint32

// normalQuantiles rounds away the last digits, in which hosts differ; a test pins the result.
var normalQuantiles = sync.OnceValue(func() *quantiles {
	var table quantiles
	for i := range table {
		probability := math.Ldexp(float64(128+i%128), i/128-32-7)
		table[i] = uint32(math.Round(math.Ldexp(math.Sqrt2*math.Erfcinv(probability), places-32)))
	}
	return &table
})

// magnitude takes r/2^64 as a probability and interpolates its quantile, to within 10^-5.
func (table *quantiles) magnitude(r uint64) uint64 {
	octave := bits.LeadingZeros64(r | 1<<32)
	within := r << octave << 1
	i := (31-octave)*128 + int(within>>57)
	return uint64(table[i])<<32 - uint64(table[i]-table[i+1])*uint64(uint32(within>>25))
}
