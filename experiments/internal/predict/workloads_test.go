package predict

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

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

// testdata/linear-layer.csv is from 'flipwatt measure' of one product in PyTorch on an H100, with a phase for each case.
// Its weights were Student's t with 6 degrees of freedom, times 0.015 and a log-normal scale for each row.
func TestDecodeIsPricedAsTheStoredLayerSays(t *testing.T) {
	measured := map[string]float64{}
	must(0, results.ScanTrials("testdata/linear-layer.csv", func(r results.Trial) error {
		measured[strings.TrimPrefix(r.Workload, "phase:")] = r.JPerUnit.Value
		return nil
	}))
	const rows, columns = 256, 4096
	header := `{"w":{"dtype":"BF16","shape":[256,4096],"data_offsets":[0,2097152]}}`
	data, rng := append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...), rand.New(rand.NewPCG(1, 2))
	for range rows {
		row := distuv.StudentsT{Sigma: 0.015 * math.Exp(0.3*rng.NormFloat64()), Nu: 6, Src: rng}
		for range columns {
			data = binary.LittleEndian.AppendUint16(data, uint16(tensor.BF16.Code(row.Rand())))
		}
	}
	path, m := filepath.Join(t.TempDir(), "layer.safetensors"), must(Shipped("h100"))
	must(0, os.WriteFile(path, data, 0o600))
	for name, suffix := range map[string]string{
		"bf16": "", "w-round4": "+round:4", "fp8": "+quant:fp8", "int8": "+quant:int8:4096",
	} {
		w := must(must(pattern.Parse("file:"+path+suffix, "")).Data(0, seed)).Tensors[0].Unscaled()
		at := func(tokens float64) Row { return priced(m, decodeTariff, tokens, w.Type, statisticsOf(t, w)) }
		decode, prefill := measured["decode-"+name], measured["prefill-"+name]
		near(t, name+" in decode", at(32).JPerUnit.Value, decode, decode/300)
		near(t, name+", one more token", at(33).EnergyJ-at(32).EnergyJ, prefill, prefill/25)
	}
}
