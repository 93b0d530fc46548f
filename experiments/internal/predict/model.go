package predict

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/flipwatt/flipwatt/results"
)

const (
	leastPatterns = 6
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
	// basis says, in sentences, what the model rests on.
	basis []string

	fit                    *regression
	cards                  cards
	errorPct, noveltyLimit float64
	// quantile turns a standard deviation into half of a 95% interval.
	quantile float64
	// scale multiplies what fit says, if that is from another model of card. scaleDoubt is half of its 95% interval.
	scale, scaleDoubt float64
}

// Fit makes a model from runs on one model of card.
func Fit(e Evidence) (*Model, error) {
	kinds := distinct(e.Points)
	if kinds < leastPatterns {
		return nil, results.BadInput.Errorf("too few patterns for a model: it needs %d with different bits, "+
			"each copied beside zeros at %d MiB or more, and has %d. Add the campaigns density, toggle, "+
			"block-period, distance and dtypes", leastPatterns, leastBufferBytes>>20, kinds)
	}
	points, cards := onMeanCard(e.Points)
	alone, byFamily := holdOut(points, twins), holdOut(points, sameFamily)
	m := &Model{
		gpuName: e.GPUName, simulated: e.Simulated, fit: regress(points), cards: cards, scale: 1,
		errorPct: max(alone.scale, byFamily.scale), noveltyLimit: leastNoveltyLimit,
		quantile: distuv.StudentsT{Sigma: 1, Nu: float64(kinds - 1)}.Quantile(0.975),
		basis: []string{fmt.Sprintf("The model rests on %d patterns and %s. Left out in turn, they are missed by "+
			"%.1f points on average, %.1f at worst.", kinds, cards, alone.mean, alone.worst)},
	}
	for _, p := range points {
		m.errorPct = max(m.errorPct, leastErrorShare*math.Abs(p.DiffPct))
		m.noveltyLimit = max(m.noveltyLimit, m.fit.estimate(p.Statistics).novelty)
	}
	return m, nil
}

// A cost is what a model says of some data. Each doubt is half of a 95% interval for a measurement.
type cost struct {
	diffPct, diffDoubt float64
	pjPerBit, pjDoubt  float64
	outside            bool
}

func (m *Model) cost(statistics []float64) (c cost) {
	e := m.fit.estimate(statistics)
	// No bit costs less than nothing.
	c.diffPct, c.outside = m.scale*max(0, e.diffPct), e.novelty > m.noveltyLimit
	// The model is exact for zeros, and has its full error once a tenth of the bits are set or toggle.
	known := m.errorPct * math.Sqrt(min(1, 10*slices.Max(statistics))+e.leverage)
	// A cost that the patterns do not show may be as far from its guess as the largest one is from 0.
	unknown := e.novelty * mat.Max(m.fit.costs)
	deviation := math.Hypot(m.scale*math.Hypot(known, unknown), math.Hypot(m.cards.diffShare*c.diffPct, noisePct))
	c.diffDoubt = math.Hypot(m.quantile*deviation, m.scaleDoubt*e.diffPct)
	c.pjPerBit = m.cards.zerosPJPerBit * (1 + c.diffPct/100)
	c.pjDoubt = math.Hypot(m.cards.zerosPJPerBit*c.diffDoubt/100, m.quantile*m.cards.zerosShare*c.pjPerBit)
	return c
}
