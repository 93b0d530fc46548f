package workload

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/gputest"
	"github.com/flipwatt/flipwatt/results"
)

func TestShortenedFMALoopFails(t *testing.T) {
	dev := gputest.Open(t)
	b := open(t, dev, lookup(t, "fma"), 64*residentThreads(dev))
	defer b.close()
	short := b.cycle.Steps[0]
	short.Args = slices.Clone(short.Args)
	short.Args[3] = short.Args[3].(uint32) - 1
	for _, tile := range [][]uint32{{0}, {0xffffffff}} {
		b.load(tile)
		must(t, gpu.Do(dev, short))
		b.wantVerify("a round short", results.Some(int64(b.outputs[0].buffer.Words())))
	}
}

func TestFMAOperandsKeepChangingWithinBounds(t *testing.T) {
	words := slices.Concat(oddFloats, noise[:8])
	for i, word := range words[1:] {
		x, y := operand(word), operand(words[i])
		var recent [64][2]float32
		for n := range 200_000 {
			x, y = turn(x, y)
			if radius := math.Hypot(float64(x), float64(y)); !(radius > 0.1 && radius < 1.1) || slices.Contains(recent[:], [2]float32{x, y}) {
				t.Fatalf("from %#x, turn %d reaches (%v, %v), out of bounds or again", word, n, x, y)
			}
			recent[n%len(recent)] = [2]float32{x, y}
		}
	}
	if x, y := turn(operand(0), operand(0)); math.Float32bits(x)|math.Float32bits(y) != 0 {
		t.Errorf("zeros become (%v, %v)", x, y)
	}
}

func TestFMA32RoundsOnce(t *testing.T) {
	// The first product is a hair under half of the addend's last bit, which float64 rounds up to a tie.
	cases := [][3]float32{{0x1.000002p-24, 0x1.fffffcp-1, 0x1.000002p0}}
	for i := range 1000 {
		cases = append(cases, [3]float32{operand(noise[i]) / float32(uint32(1)<<(i%32)), fmaFactor, operand(noise[i+1])})
	}
	exact := func(x float32) *big.Float { return big.NewFloat(float64(x)).SetPrec(200) }
	for _, c := range cases {
		sum := exact(c[0])
		want, _ := sum.Mul(sum, exact(c[1])).Add(sum, exact(c[2])).Float32()
		if got := fma32(c[0], c[1], c[2]); got != want {
			t.Errorf("%x gives %x, want %x", c, got, want)
		}
	}
}
