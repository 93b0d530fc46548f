package predict

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/results"
)

// The atlases read at less than the full rate, so the cost of zeros is taken along its line against the time for each
// byte to the rate in docs/benchmarks.md. The cost of data does not depend on the rate.
func TestReadIsPricedAsTheStoredAtlasesSay(t *testing.T) {
	const fullGBps = 2992
	var times, zeros []float64
	pjPerBit := map[string][]float64{}
	for _, run := range []string{"atlas", "atlas-1", "atlas-2"} {
		must(0, results.ScanTrials(sampleData+"h100/"+run+"/trials.csv", func(r results.Trial) error {
			if r.Workload == "read@22%" || r.Workload == "read@42%" {
				if pjPerBit[r.Pattern] = append(pjPerBit[r.Pattern], r.PJPerBit.Value); r.Pattern == "zeros" {
					times, zeros = append(times, 1/r.GBps.Value), append(zeros, r.PJPerBit.Value)
				}
			}
			return nil
		}))
	}
	m := must(Shipped("h100"))
	near(t, "a copy of zeros", h100ZerosPJ, m.cards.zerosPJPerBit, 0.05)
	constant, slope := stat.LinearRegression(times, zeros, nil, false)
	ofZeros := priced(m, readTariff, 0, tensor.BF16, make([]float64, statisticCount)).PJPerBit
	near(t, "zeros", ofZeros, constant+slope/fullGBps, 0.06)
	for name, tolerance := range map[string]float64{"random": 0.05, "normal:bf16": 0.2} { // the second sets nothing
		got := priced(m, readTariff, 0, tensor.BF16, statisticsOf(t, generated(name, 1<<20))).PJPerBit - ofZeros
		near(t, name+" above zeros", got, stat.Mean(pjPerBit[name], nil)-stat.Mean(zeros, nil), tolerance)
	}
}

// The stored run had the made-up weights of docs/examples/llama.py: normal values with a scale for each row and column.
func TestDecodeIsPricedAsTheStoredRunSays(t *testing.T) {
	pjPerBit := map[string][]float64{}
	must(0, results.ScanTrials(sampleData+"h100/linear-decode-made-up/trials.csv", func(r results.Trial) error {
		suffix := strings.TrimPrefix(r.Pattern, "file:tensors/made-up-4")
		pjPerBit[suffix] = append(pjPerBit[suffix], r.PJPerBit.Value)
		return nil
	}))
	const rows, columns = 256, 4096
	header := `{"w":{"dtype":"BF16","shape":[256,4096],"data_offsets":[0,2097152]}}`
	data, rng := append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...), rand.New(rand.NewPCG(1, 2))
	scales := make([]float64, rows+columns)
	for i := range scales {
		scales[i] = math.Exp(0.25 * rng.NormFloat64())
	}
	for _, row := range scales[:rows] {
		for _, column := range scales[rows:] {
			data = binary.LittleEndian.AppendUint16(data, uint16(tensor.BF16.Code(0.02*row*column*rng.NormFloat64())))
		}
	}
	path, m := filepath.Join(t.TempDir(), "layer.safetensors"), must(Shipped("h100"))
	must(0, os.WriteFile(path, data, 0o600))
	for suffix, share := range map[string]float64{
		"": 0.01, "+round:4": 0.01, "+cast:fp16": 0.01, "+prune:2of4": 0.01, "+quant:fp8": 0.003, "+quant:int8": 0.003,
	} {
		w := must(must(pattern.Parse("file:"+path+suffix, "")).Data(0, seed)).Tensors[0].Unscaled()
		want := stat.Mean(pjPerBit[suffix], nil)
		near(t, "weights"+suffix, priced(m, decodeTariff, 32, w.Type, statisticsOf(t, w)).PJPerBit, want, share*want)
	}
}

// The stored runs share their weights and their card, and differ in the batch.
func TestTokensArePricedAsTheStoredRunsSay(t *testing.T) {
	types := map[string]*tensor.Type{"": tensor.BF16, "+quant:fp8": tensor.FP8, "+quant:int8": tensor.Int8}
	measured := map[string][]float64{}
	for _, run := range []string{"decode-encoder", "tokens"} {
		must(0, results.ScanTrials(sampleData+"h100/linear-"+run+"/trials.csv", func(r results.Trial) error {
			key := r.Workload + strings.TrimPrefix(r.Pattern, "file:tensors/encoder-4")
			measured[key] = append(measured[key], r.PJPerBit.Value)
			return nil
		}))
	}
	m := must(Shipped("h100"))
	for suffix, of := range types {
		predictedAt := func(tokens float64) float64 {
			return priced(m, decodeTariff, tokens, of, make([]float64, statisticCount)).PJPerBit
		}
		measuredAt := func(tokens float64) float64 { return stat.Mean(measured[fmt.Sprint("linear@", tokens, suffix)], nil) }
		for _, tokens := range []float64{8, 64} {
			share := 0.02
			if of == tensor.Int8 && tokens < anchorTokens { // where it is even a little dearer
				share = 0.05
			}
			near(t, fmt.Sprint(of, " at ", tokens, " tokens against 32"), predictedAt(tokens)-predictedAt(32),
				measuredAt(tokens)-measuredAt(32), share*measuredAt(32))
		}
	}
}
