package main

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/experiments"
)

// encodings are those of the stored runs example-copy and example-gemm. The first two are still bf16.
var encodings = []string{
	"esrgan.safetensors", "esrgan.safetensors+prune:2of4", "esrgan.safetensors+quant:int8",
	"esrgan.safetensors+quant:int4",
}

// realKinds come from the files of docs/examples/weights.py. Neither they nor the structuredKinds may ever be
// among the runs of a shipped model, or be used to choose its statistics.
var realKinds = append([]string{
	"esrgan.safetensors+cast:fp8", "esrgan.safetensors+prune:0.9", "esrgan.safetensors+planes",
	"esrgan.safetensors+sort", "block.npz", "block.npz+cast:fp16",
	"features.safetensors", "relu.npy", "features.safetensors+quant:int8", "maps.npy", "picture.npy",
}, encodings...)

const structuredBytes = 64 << 20

// structuredKinds each give the structuredBytes of a file.
var structuredKinds = map[string]func(*rand.Rand) any{
	"counter-int32.bin": func(*rand.Rand) any { return series(func(i int) int32 { return int32(i) }) },
	"counter-int64.bin": func(*rand.Rand) any { return series(func(i int) int64 { return int64(i) }) },
	"sorted-uint32.bin": func(r *rand.Rand) any { return sorted(series(func(int) uint32 { return r.Uint32() })) },
	"sorted-fp32.bin": func(r *rand.Rand) any {
		return sorted(series(func(int) float32 { return float32(r.NormFloat64()) }))
	},
	"permutation-int32.bin": func(r *rand.Rand) any {
		order := r.Perm(structuredBytes / 4)
		return series(func(i int) int32 { return int32(order[i]) })
	},
	// The column indices of a sparse matrix: a seven-point stencil on a cube.
	"stencil-int32.bin": func(*rand.Rand) any {
		const side = 134
		offsets := []int{-side * side, -side, -1, 0, 1, side, side * side}
		return series(func(i int) int32 { return int32(max(0, i/7+offsets[i%7])) })
	},
	"tokens-int64.bin": func(r *rand.Rand) any {
		words := rand.NewZipf(r, 1.1, 3, 128_000)
		return series(func(int) uint64 { return words.Uint64() })
	},
	"timestamps-int64.bin": func(r *rand.Rand) any {
		nanoseconds := int64(1.7e18)
		return series(func(int) int64 {
			nanoseconds += int64(1e6 * r.ExpFloat64())
			return nanoseconds
		})
	},
	"wave-fp64.bin": func(*rand.Rand) any {
		return series(func(i int) float64 { return math.Sin(float64(i) / 1000) })
	},
	"causal-mask-bool.bin": func(*rand.Rand) any { return series(func(i int) bool { return i%8192 <= i/8192 }) },
}

func series[T any](element func(i int) T) []T {
	values := make([]T, structuredBytes/binary.Size(*new(T)))
	for i := range values {
		values[i] = element(i)
	}
	return values
}

func sorted[T uint32 | float32](values []T) []T {
	slices.Sort(values)
	return values
}

// heldOut holds predictions against measurements, on data that played no part in the model.
func (b *bench) heldOut() error {
	files := slices.Clone(realKinds)
	for name, values := range structuredKinds {
		data, err := binary.Append(nil, binary.LittleEndian, values(rand.New(rand.NewPCG(1, 2))))
		if err = errors.Join(err, os.WriteFile(filepath.Join(b.tensors, name), data, 0o666)); err != nil {
			return err
		}
		files = append(files, name)
	}
	predicted, measured, err := b.predictThenCopy("held-out", files)
	if err != nil {
		return err
	}
	var totalPct, worstPct, inside float64
	for _, p := range predicted {
		diffPct := measured[p.Pattern].DiffPct.Float64()
		b.ratio(filepath.Base(p.Pattern)+", predicted against measured, %", p.DiffPct, diffPct,
			fmt.Sprintf("%.1f to %.1f", p.CILowPct, p.CIHighPct))
		totalPct, worstPct = totalPct+math.Abs(p.DiffPct-diffPct), max(worstPct, math.Abs(p.DiffPct-diffPct))
		if p.CILowPct <= diffPct && diffPct <= p.CIHighPct {
			inside++
		}
	}
	kinds := float64(len(predicted))
	b.figure("predict, mean error, points", totalPct/kinds, "≤ 1")
	b.figure("predict, worst error, points", worstPct, "≤ 2.5")
	b.ratio("predict, kinds inside their intervals", inside, kinds, "≥ 0.9")
	return nil
}

// example copies public weights in four encodings, and multiplies two.
func (b *bench) example() error {
	predicted, measured, err := b.predictThenCopy("example-copy", encodings)
	if err != nil {
		return err
	}
	for _, p := range predicted {
		name, row := filepath.Base(p.Pattern), measured[p.Pattern]
		b.ratio(name+", copy, predicted against measured, %", p.DiffPct, row.DiffPct.Float64(), "")
		b.ratio(name+", the same in pJ/element", p.PJPerElement.Float64(), row.PJPerElement.Float64(), "")
	}
	patterns := b.filePatterns(encodings[:2])
	measured, err = b.runPatterns("example-gemm", patterns, "--workload", "gemm-bf16", "--size", "128MiB")
	if err != nil {
		return err
	}
	for _, pattern := range patterns {
		b.figure(filepath.Base(pattern)+", gemm-bf16, pJ/FLOP", measured[pattern].PJPerFLOP.Float64(), "")
	}
	return nil
}

func (b *bench) filePatterns(files []string) (patterns []string) {
	for _, file := range slices.Sorted(slices.Values(files)) {
		patterns = append(patterns, "file:"+filepath.Join(b.tensors, file))
	}
	return patterns
}

func (b *bench) predictThenCopy(
	name string, files []string,
) (predicted []experiments.PredictionRow, measured map[string]analysis.Row, err error) {
	patterns := b.filePatterns(files)
	args := append([]string{"predict", "--format=json"}, patterns...)
	text, _, err := b.command(name+"-predicted", b.flipwatt, args...)
	if err != nil {
		return nil, nil, fmt.Errorf("%w'make tensors' makes the files in -tensors", err)
	}
	if err := json.Unmarshal(text, &predicted); err != nil {
		return nil, nil, err
	}
	measured, err = b.runPatterns(name, patterns)
	return predicted, measured, err
}

func (b *bench) runPatterns(name string, patterns []string, args ...string) (map[string]analysis.Row, error) {
	args = append(args, "--no-perf", "--rounds", "4", "--patterns", strings.Join(patterns, ","))
	if _, _, err := b.verb(name, "run", args...); err != nil {
		return nil, err
	}
	return rowsOf(b.dir(name), "")
}

type usage struct{ wallS, userS, systemS, peakKiB float64 }

// timed runs a program under GNU time.
func (b *bench) timed(name string, program []string) (u usage, err error) {
	path := b.dir(name + ".usage")
	if _, _, err := b.command(name, "time", append([]string{"--format", "%e %U %S %M", "--output", path}, program...)...); err != nil {
		return u, err
	}
	text, err := os.ReadFile(path)
	_, scanErr := fmt.Sscan(string(text), &u.wallS, &u.userS, &u.systemS, &u.peakKiB)
	return u, errors.Join(err, scanErr)
}
