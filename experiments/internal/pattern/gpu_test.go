//go:build gpu

package pattern

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/gputest"
)

const (
	largeBytes = 4<<30 + 1<<20 + 48
	tailBytes  = 16 << 10
)

func largeBuffer(t *testing.T, dev gpu.Device) gpu.Buffer {
	if free, err := dev.FreeBytes(); err != nil || free < largeBytes+1<<30 {
		t.Skipf("the card has %d bytes free (%v)", free, err)
	}
	return alloc(t, dev, largeBytes)
}

func TestFillBeyond4GiB(t *testing.T) {
	dev := gputest.Open(t)
	dst, key := largeBuffer(t, dev), keyOf(testSeed)
	const first = (largeBytes - tailBytes) / 4
	for _, spec := range generated(t) {
		p := mustParse(t, spec, "")
		if p.Costly() {
			continue
		}
		must(t, p.Fill(t.Context(), dev, dst, gpu.Buffer{}, testSeed))
		g, got := p.source.(generator), download(t, dev, dst.Slice(4*first, tailBytes))
		want := make([]uint32, len(got))
		if g.backWords > 0 {
			want = download(t, dev, dst.Slice(4*(first-g.backWords), tailBytes))
		}
		for i := range want {
			want[i] ^= g.word(first+uint64(i), key)
		}
		sameWords(t, spec, got, want)
	}
}

// With 1-byte elements, indices pass 2^32 as well as addresses.
func TestTransformsAndCountBeyond4GiB(t *testing.T) {
	dev := gputest.Open(t)
	dst, scratch := largeBuffer(t, dev), largeBuffer(t, dev)
	fill := func(spec string) (tail []byte, ones, toggles float64) {
		must(t, mustParse(t, spec, "").Fill(t.Context(), dev, dst, scratch, testSeed))
		s, err := Count(dev, dst)
		must(t, err)
		return asBytes(download(t, dev, dst.Slice(largeBytes-tailBytes, tailBytes))), s.OnesFraction.Value,
			s.Toggle32B.Value
	}
	_, ones, toggles := fill("block:1073741824")
	near(t, "ones", ones, float64(4<<30)/largeBytes, 1e-15)
	near(t, "toggles", toggles, 32.0/(largeBytes-32), 1e-15)
	_, _, toggles = fill("toggle:0")
	near(t, "toggles in an unbroken chain", toggles, 0, 0)

	plain, plainOnes, _ := fill("uniform:int8")
	inverted, _, _ := fill("uniform:int8+invert")
	xored, _, _ := fill("uniform:int8+xor")
	mixed, mixedOnes, _ := fill("uniform:int8+shuffle")
	places := make([]uint64, tailBytes)
	shuffler(largeBytes, transformKey(0, testSeed))(places, largeBytes-tailBytes)
	for i := 1; i < tailBytes; i++ {
		from := places[i]
		if inverted[i] != ^plain[i] || xored[i] != plain[i]^plain[i-1] ||
			mixed[i] != byte(random.word(from/4, keyOf(testSeed))>>(from%4*8)) {
			t.Fatalf("byte %d of the tail: %#x inverted to %#x, XORed to %#x, shuffled to %#x", i, plain[i],
				inverted[i], xored[i], mixed[i])
		}
	}
	near(t, "ones after shuffling", mixedOnes, plainOnes, 0)
	sorted, sortedOnes, toggles := fill("uniform:int8+sort")
	near(t, "ones after sorting", sortedOnes, plainOnes, 0)
	// Counting from -128 to 127 flips 502 bits, and 32 bytes see each step.
	near(t, "toggles after sorting", toggles*8*(largeBytes-32), 502*32, 1e-3)
	near(t, "the lowest of the last values", float64(slices.Min(sorted)), 127, 0)
}

// BenchmarkPrepare1GiB prints the best of three Fill and Count times. Run it with -benchtime 1x.
func BenchmarkPrepare1GiB(b *testing.B) {
	dev, dir := gputest.Open(b), exampleDir(b)
	dst, scratch := alloc(b, dev, 1<<30), alloc(b, dev, 1<<30)
	specs := []string{"density:0.3", "toggle:0.3:4", "sparse:0.5:fp8", "normal:fp8+shuffle", "normal:fp8+sort",
		"normal:fp16+sort", "file:weights.npy+sort"}
	for _, f := range Families() {
		specs = append(specs, f.Example)
	}
	fastestMs := func(do func() error) float64 {
		best := time.Hour
		for range 3 {
			start := time.Now()
			must(b, do())
			best = min(best, time.Since(start))
		}
		return 1000 * best.Seconds()
	}
	for b.Loop() {
		for _, spec := range specs {
			p := mustParse(b, spec, dir)
			fillMs := fastestMs(func() error { return p.Fill(b.Context(), dev, dst, scratch, testSeed) })
			countMs := fastestMs(func() error { _, err := Count(dev, dst); return err })
			fmt.Printf("%-24s fill %7.2f ms   count %6.2f ms\n", spec, fillMs, countMs)
		}
	}
}
