package predict

import (
	"math"
	"slices"

	"github.com/dustin/go-humanize/english"
	"gonum.org/v1/gonum/stat"

	"github.com/flipwatt/flipwatt/analysis/bitcost"
)

// Runs on a few cards cannot show how cards differ, so no model has less than these standard deviations, which are
// about those of the H100s in docs/data. Each is a share: of a difference from zeros, and of the energy of zeros.
const leastDiffShare, leastZerosShare = 0.015, 0.03

// cards is how the cards of one model differ. Each share is the standard deviation of one more card about the mean.
type cards struct {
	count                     int
	diffShare                 float64
	zerosPJPerBit, zerosShare float64
}

// onMeanCard scales each card's points so that random bits cost the same on all. Otherwise the regression would take
// a hungry card for costly data. A card that ran no random bits stays as it is.
func onMeanCard(points []Point) (scaled []Point, c cards) {
	var zeros, random []float64
	randomOn := map[string]float64{}
	for _, own := range partition(points, func(p Point) string { return p.GPUUUID }) {
		zeros = append(zeros, meanOf(own, zerosOf))
		own = slices.DeleteFunc(own, func(p Point) bool { return !bitcost.Twins(p.plain(), bitcost.Point{Statistics: ofRandomBits}) })
		if pct := meanOf(own, diffPctOf); pct > 0 {
			random, randomOn[own[0].GPUUUID] = append(random, pct), pct
		}
	}
	for _, p := range points {
		if pct, ran := randomOn[p.GPUUUID]; ran {
			p.DiffPct *= stat.Mean(random, nil) / pct
		}
		scaled = append(scaled, p)
	}
	return scaled, cards{
		count: len(zeros), diffShare: max(leastDiffShare, spread(random)),
		zerosPJPerBit: stat.Mean(zeros, nil), zerosShare: max(leastZerosShare, spread(zeros)),
	}
}

// spread is the standard deviation of one more value about the mean of these, as a share of that.
func spread(values []float64) float64 {
	if len(values) < 2 {
		return 0
	}
	mean, deviation := stat.MeanStdDev(values, nil)
	return deviation / mean * math.Sqrt(1+1/float64(len(values)))
}

// partition keeps the order in which the keys first come.
func partition[T any](items []T, key func(T) string) (parts [][]T) {
	index := map[string]int{}
	for _, p := range items {
		if _, seen := index[key(p)]; !seen {
			index[key(p)], parts = len(parts), append(parts, nil)
		}
		parts[index[key(p)]] = append(parts[index[key(p)]], p)
	}
	return parts
}

func diffPctOf(p Point) float64 { return p.DiffPct }
func zerosOf(p Point) float64   { return p.ZerosPJPerBit }

// meanOf no points is NaN.
func meanOf(points []Point, value func(Point) float64) (total float64) {
	for _, p := range points {
		total += value(p)
	}
	return total / float64(len(points))
}

func (c cards) String() string { return english.Plural(c.count, "card", "") }
