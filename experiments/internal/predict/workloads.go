package predict

import (
	"math"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/experiments/internal/weights"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

// A tariff prices a workload by what the data would cost in a copy. Its figures are those of an H100, and
// workloads_test.go derives them from the stored runs.
type tariff struct {
	// moves is how often a pass moves each bit.
	moves float64
	// zerosPJ is the energy of a bit of zeros: by type, and under nil for any other.
	zerosPJ map[*tensor.Type]float64
	// dataFactor multiplies the energy that a copy spends on data beyond zeros.
	dataFactor float64
	// tokenPJ is what a weight costs for each token beyond anchorTokens, by type.
	tokenPJ map[*tensor.Type]float64
	// These are assumed halves of 95% intervals, as shares: of the energy, of dataFactor, and of one type's energy
	// against another's.
	levelDoubt, dataDoubt, typeDoubt float64
	basis                            string
}

const (
	// h100ZerosPJ is what a bit of zeros costs in a copy on the mean H100. Other cards are taken to be in proportion.
	h100ZerosPJ = 16.0
	// Decode was measured at anchorTokens. Beyond mostTokens it is no longer memory alone that limits it.
	anchorTokens, mostTokens = 32, 128
	// startJ is assumed to bound what starting one product costs: a few microseconds of a busy card. The measured
	// matrices were too large to show it.
	startJ = 0.5e-3
)

var (
	copyTariff = tariff{moves: 2, zerosPJ: map[*tensor.Type]float64{nil: h100ZerosPJ}, dataFactor: 1}
	readTariff = tariff{
		moves: 1, zerosPJ: map[*tensor.Type]float64{nil: 15.4}, dataFactor: 1.03, levelDoubt: 0.05, dataDoubt: 0.05,
		basis: "It is carried over to read by one H100's atlases, and unchecked there on real data.",
	}
	decodeTariff = tariff{
		moves: 1, dataFactor: 1.3, levelDoubt: 0.1, dataDoubt: 0.15, typeDoubt: 0.05,
		zerosPJ: map[*tensor.Type]float64{nil: 21.35, tensor.FP8: 23.35, tensor.Int8: 24.35},
		tokenPJ: map[*tensor.Type]float64{nil: 2.7, tensor.FP8: 1.6, tensor.Int8: 1.45},
		basis:   "It is carried over to decode by models in Llama's shapes at 8 to 64 tokens on H100s.",
	}
)

func tariffOf(w workload.Workload) (tariff, error) {
	switch {
	case w.Name == "copy":
		return copyTariff, nil
	case w.Name == "read":
		return readTariff, nil
	case w.Tokens > mostTokens:
		return tariff{}, results.BadInput.Errorf("--workload: only decode is predicted, up to linear@%d. Prefill runs at the "+
			"power limit: measure it with 'flipwatt run --workload %s'", mostTokens, w.Name)
	case w.Tokens > 0:
		return decodeTariff, nil
	}
	return tariff{}, results.BadInput.Errorf("--workload: there is no prediction for %s: use copy, read or linear@TOKENS", w.Name)
}

func ofType(prices map[*tensor.Type]float64, t *tensor.Type) float64 {
	if price, ok := prices[t]; ok {
		return price
	}
	return prices[nil]
}

// An energy is that of one pass over some tensors, in joules. Each doubt is half of a 95% interval for a measurement.
type energy struct {
	// bits are those moved, and elements the original ones behind them: 0 if they cannot be counted.
	bits, elements float64
	zerosJ, allJ   float64
	// jPerPoint is what each point of a copy's difference from zeros adds.
	jPerPoint          float64
	dataDoubtJ, doubtJ float64
	// startsJ is the most that starting its products may add.
	startsJ float64
	outside bool
}

func (e energy) hasSmallMatrices() bool { return e.startsJ > e.allJ/2 }

func (e energy) dataShare() float64 { return 1 - e.zerosJ/e.allJ }

func (p *pricer) energy(s *subject, of part) (e energy) {
	c, card := p.cost(of.statistics), 1e-12*p.cards.zerosPJPerBit/h100ZerosPJ
	var tokensJ float64
	for _, t := range of.moved {
		share, rows := s.MeanLoad(t, p.tokens)
		e.elements += share * float64(t.Original.Elements)
		bits := share * p.moves * 8 * float64(tensor.List{t}.Bytes())
		e.bits, e.zerosJ = e.bits+bits, e.zerosJ+card*bits*ofType(p.zerosPJ, t.Type)
		if t.Type == tensor.Int8 { // cuBLAS multiplies fewer rows of it no more cheaply
			rows = max(rows, anchorTokens)
		}
		if p.tokens > 0 {
			tokensJ += share * card * float64(t.Count) * (rows - anchorTokens) * ofType(p.tokenPJ, t.Type)
			e.startsJ += share * startJ * float64(weights.Stack(t))
		}
	}
	if of.moved.Original().Elements == 0 {
		e.elements = 0
	}
	e.jPerPoint = card * e.bits * p.dataFactor * h100ZerosPJ / 100
	e.zerosJ += tokensJ
	e.allJ = e.zerosJ + e.jPerPoint*c.diffPct
	e.outside = c.outside || e.hasSmallMatrices()
	e.dataDoubtJ = e.jPerPoint * math.Hypot(c.diffDoubt, p.dataDoubt*c.diffPct)
	level := math.Hypot(p.quantile*p.cards.zerosShare, p.levelDoubt)
	e.doubtJ = math.Hypot(e.dataDoubtJ, math.Hypot(level*e.allJ, tokensJ/2))
	return e
}
