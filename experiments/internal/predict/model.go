package predict

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/flipwatt/flipwatt/analysis/bitcost"
	"github.com/flipwatt/flipwatt/results"
)

const (
	// ridge is the squared ratio of the error that is left, about 0.6 points, to the spread of the costs, about 2.
	ridge = 0.1
	// leastErrorShare is the least error of a model, as a share of the largest difference that it has seen. Patterns
	// of one sweep predict each other far better than they predict other data.
	leastErrorShare = 0.015
	// noisePct is the standard deviation of a measurement of data that costs no more than zeros.
	noisePct = 0.06
	// Data is outside a model if it is more novel than this, and than every pattern that the model was fitted to.
	leastNoveltyLimit = 0.05
)

// A Model predicts the energy of a copy from main memory on one model of card.
type Model struct {
	gpuName   string
	simulated bool
	// basis says what the model rests on.
	basis string

	fit                    *bitcost.Regression
	cards                  cards
	errorPct, noveltyLimit float64
	// quantile turns a standard deviation into half of a 95% interval.
	quantile float64
	// scale multiplies what fit says, if that is from another model of card. scaleDoubt is half of its 95% interval.
	scale, scaleDoubt float64
}

// Fit makes a model from runs on one model of card. It has no constant, since every statistic of zeros is 0.
func Fit(e Evidence) (*Model, error) {
	scaled, cards := onMeanCard(e.Points)
	var points []bitcost.Point
	for _, p := range scaled {
		points = append(points, p.plain())
	}
	kinds := bitcost.Distinct(append([]bitcost.Point{{Statistics: make([]float64, statisticCount)}}, points...)) - 1
	if kinds < bitcost.LeastPatterns {
		return nil, results.BadInput.Errorf("too few patterns for a model: it needs %d with different bits, "+
			"each copied beside zeros at %d MiB or more, and has %d. Add the campaigns density, toggle, "+
			"block-period, distance and dtypes", bitcost.LeastPatterns, leastBufferBytes>>20, kinds)
	}
	m := &Model{
		gpuName: e.GPUName, simulated: e.Simulated, fit: bitcost.Regress(points, bitcost.Prior{Ridge: ridge}), cards: cards, scale: 1,
		noveltyLimit: leastNoveltyLimit, quantile: distuv.StudentsT{Sigma: 1, Nu: float64(kinds - 1)}.Quantile(0.975),
		basis: fmt.Sprintf("The model rests on copies of %d patterns on %s.", kinds, cards),
	}
	for _, related := range []func(p, q bitcost.Point) bool{bitcost.Twins, sameFamily} {
		var squares float64 // of the errors, each divided by what its leverage would have it be
		for i, estimate := range m.fit.HoldOut(related) {
			miss := estimate.Value - points[i].Value
			squares += miss * miss / (1 + estimate.Leverage)
		}
		m.errorPct = max(m.errorPct, math.Sqrt(squares/float64(len(points))))
	}
	for _, p := range points {
		m.errorPct = max(m.errorPct, leastErrorShare*math.Abs(p.Value))
		m.noveltyLimit = max(m.noveltyLimit, m.fit.Estimate(p.Statistics).Novelty)
	}
	return m, nil
}

func sameFamily(p, q bitcost.Point) bool {
	family := func(p bitcost.Point) string { return strings.SplitN(p.Pattern, ":", 2)[0] }
	return family(p) == family(q) || bitcost.Twins(p, q)
}

// A cost is a copy's difference from zeros, and half of a 95% interval for a measurement of it.
type cost struct {
	diffPct, diffDoubt float64
	outside            bool
}

func (m *Model) cost(statistics []float64) cost {
	e := m.fit.Estimate(statistics)
	// No bit costs less than nothing.
	return cost{m.scale * max(0, e.Value), m.doubt(statistics), e.Novelty > m.noveltyLimit}
}

// doubt is that of the cost of some statistics, or of a change in them.
func (m *Model) doubt(statistics []float64) float64 {
	e := m.fit.Estimate(statistics)
	// The model is exact for zeros, and has its full error once a tenth of the bits are set or toggle.
	known := m.errorPct * math.Sqrt(min(1, 10*floats.Norm(statistics, math.Inf(1)))+e.Leverage)
	// A cost that the patterns do not show may be as far from its guess as the largest one is from 0.
	unknown := e.Novelty * slices.Max(m.fit.Costs)
	deviation := math.Hypot(m.scale*math.Hypot(known, unknown), math.Hypot(m.cards.diffShare*m.scale*e.Value, noisePct))
	return math.Hypot(m.quantile*deviation, m.scaleDoubt*e.Value)
}
