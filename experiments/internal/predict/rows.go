package predict

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/results"
)

// A Row is the predicted cost of a pattern, or of one of its tensors. docs/predict.md defines every column.
type Row struct {
	Pattern   string  `csv:"pattern" json:"pattern"`
	Tensor    string  `csv:"tensor" json:"tensor"`
	Bytes     uint64  `csv:"bytes" json:"bytes"`
	DiffPct   float64 `csv:"diff_pct" json:"diff_pct"`
	CILowPct  float64 `csv:"ci_low_pct" json:"ci_low_pct"`
	CIHighPct float64 `csv:"ci_high_pct" json:"ci_high_pct"`
	PJPerBit  float64 `csv:"pj_per_bit" json:"pj_per_bit"`
	EnergyJ   float64 `csv:"energy_j" json:"energy_j"`

	PJPerBitLow  float64       `csv:"pj_per_bit_low" json:"pj_per_bit_low"`
	PJPerBitHigh float64       `csv:"pj_per_bit_high" json:"pj_per_bit_high"`
	EnergyJLow   float64       `csv:"energy_j_low" json:"energy_j_low"`
	EnergyJHigh  float64       `csv:"energy_j_high" json:"energy_j_high"`
	PJPerElement results.Float `csv:"pj_per_element" json:"pj_per_element"`
	OutsideModel bool          `csv:"outside_model" json:"outside_model"`
	PredictedFor string        `csv:"predicted_for" json:"predicted_for"`
	Simulated    bool          `csv:"simulated" json:"simulated"`

	Workload      string        `csv:"workload" json:"workload"`
	Baseline      string        `csv:"baseline" json:"baseline"`
	Layer         string        `csv:"layer" json:"layer"`
	JPerUnit      results.Float `csv:"j_per_unit" json:"j_per_unit"`
	SavingPct     results.Float `csv:"saving_pct" json:"saving_pct"`
	SavingLowPct  results.Float `csv:"saving_low_pct" json:"saving_low_pct"`
	SavingHighPct results.Float `csv:"saving_high_pct" json:"saving_high_pct"`
	RelError      results.Float `csv:"rel_error" json:"rel_error"`
	Ruined        bool          `csv:"ruined" json:"ruined"`
}

// A part is some of a pattern's tensors, once they have been read.
type part struct {
	tensor, layer string
	moved         tensor.List
	statistics    []float64
	deviation     tensor.Deviation
}

// sum joins parts. The model is linear, so their statistics mix as their bytes do.
func sum(layer string, parts []part) part {
	all := part{layer: layer, statistics: make([]float64, statisticCount)}
	for _, p := range parts {
		all.moved = append(all.moved, p.moved...)
		floats.AddScaled(all.statistics, float64(p.moved.Bytes()), p.statistics)
		all.deviation.Add(p.deviation)
	}
	floats.Scale(1/float64(all.moved.Bytes()), all.statistics)
	return all
}

// A pricer turns parts into rows, for one workload and baseline.
type pricer struct {
	*Model
	tariff
	workload string
	tokens   uint64
	baseline *subject
	// amount is what savings are counted for: a token, an original element or an original byte.
	amount func(tensor.Size) uint64
}

func (p *pricer) row(s *subject, of part) Row {
	e := p.energy(s, of)
	diffPct, diffDoubt := 100*(e.allJ/e.zerosJ-1), 100*e.dataDoubtJ/e.zerosJ
	pjPerBit := func(joules float64) float64 { return significant(1e12 * joules / e.bits) }
	low, high := e.allJ-e.doubtJ, e.allJ+math.Hypot(e.doubtJ, e.startsJ)
	r := Row{
		Pattern: s.Name(), Tensor: of.tensor, Layer: of.layer, Bytes: of.moved.Bytes(), OutsideModel: e.outside,
		PredictedFor: p.gpuName, Simulated: p.simulated, Workload: p.workload, Baseline: p.baseline.Name(),
		DiffPct: rounded(diffPct, 3), CILowPct: rounded(diffPct-diffDoubt, 3), CIHighPct: rounded(diffPct+diffDoubt, 3),
		PJPerBit: pjPerBit(e.allJ), PJPerBitLow: pjPerBit(low), PJPerBitHigh: pjPerBit(high),
		EnergyJ: significant(e.allJ), EnergyJLow: significant(low), EnergyJHigh: significant(high),
		PJPerElement: results.Some(significant(1e12 * e.allJ / p.moves / e.elements)),
		JPerUnit:     results.Some(significant(e.allJ / float64(p.tokens))),
		RelError:     results.Some(significant(of.deviation.Relative())), Ruined: s.Ruins(of.deviation),
	}
	if base, found := p.baseline.parts[[2]string{of.layer, of.tensor}]; found {
		savingPct, doubt := p.saving(s, of, base)
		r.SavingPct = results.Some(rounded(savingPct, 3))
		r.SavingLowPct, r.SavingHighPct = results.Some(rounded(savingPct-doubt, 3)), results.Some(rounded(savingPct+doubt, 3))
	}
	return r
}

// saving has a narrower interval than either energy, since what the two have in common cancels.
func (p *pricer) saving(s *subject, of, base part) (pct, doubt float64) {
	e, e0 := p.energy(s, of), p.energy(p.baseline, base)
	ratio := e.allJ / float64(p.amount(of.moved.Original())) / (e0.allJ / float64(p.amount(base.moved.Original())))
	if slices.Equal(of.statistics, base.statistics) && ratio == 1 {
		return 0, 0
	}
	change := floats.SubTo(make([]float64, statisticCount), of.statistics, base.statistics)
	share := math.Hypot(p.doubt(change)*e.jPerPoint/e.allJ, p.dataDoubt*(e.dataShare()-e0.dataShare()))
	// The further the sizes are apart, the more of the tensors have another type, and so another kernel.
	share = math.Hypot(share, p.typeDoubt*min(1, math.Abs(math.Log2(e.bits/e0.bits))))
	return 100 * (1 - ratio), 100 * math.Hypot(ratio*share, (1-ratio)*e0.startsJ/(e0.allJ+e0.startsJ))
}

// significant keeps 6 digits.
func significant(x float64) float64 {
	if x == 0 || math.IsInf(x, 0) || math.IsNaN(x) {
		return x
	}
	return rounded(x, 5-int(math.Floor(math.Log10(math.Abs(x)))))
}
