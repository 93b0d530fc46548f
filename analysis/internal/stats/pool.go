package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
)

// A Unit is one member of a population, such as a run among the runs on a card, or a card among those of a model.
// Its Estimate has only the error that the unit shows from within.
type Unit struct {
	Estimate
	// Correlation is that of its true value with the true value of the unit before it.
	Correlation float64
}

// Units takes each sample as a unit. They share one variance, so that a sample of one value has an error too.
func Units(samples []Sample) []Unit {
	var df, squares float64
	for _, s := range samples {
		df, squares = df+float64(s.N-1), squares+s.squares
	}
	return lists.Map(samples, func(s Sample) Unit {
		return Unit{Estimate: Estimate{s.mean, math.Sqrt(squares / df / float64(s.N)), s.N - 1}}
	})
}

// Independent takes each estimate as a unit that has nothing in common with the others.
func Independent(estimates []Estimate) []Unit {
	return lists.Map(estimates, func(e Estimate) Unit { return Unit{Estimate: e} })
}

// A Prior is the standard deviation that the true values of units are assumed to have, and its degrees of freedom.
// The zero value assumes nothing.
type Prior struct{ SD, DF float64 }

// A Pooled is the mean of a population of units.
type Pooled struct {
	Estimate
	// Within has the same value, with only the error that the units show from within.
	Within Estimate
	// BetweenSD is the standard deviation of the units' true values: the prior's, updated by their scatter.
	BetweenSD float64
	// EffectiveN is the number of independent units that would tell as much of the mean of the true values.
	EffectiveN float64
	// AgreementP is the p-value against the units scattering no more than the prior allows.
	AgreementP float64
}

const (
	// PriorWeight is how many degrees of freedom of observed scatter a prior is worth. It keeps units that happen
	// to agree from giving a narrow interval, and is small enough for a few units to overrule it.
	PriorWeight = 2
	// leastPooledDF keeps two units that disagree from multiplying their error by Student's 12.7.
	leastPooledDF = 3
	// Below refutedP the scatter has shown the prior to be wrong, which then narrows nothing.
	refutedP = 0.01
)

// Pool estimates the mean of the population that the units, in order of time, were drawn from. Every interval over
// runs or cards comes from here, and docs/analysis.md has the formulas.
//
// The prior and the units' own errors predict the variance of the mean, and the scatter between units corrects that
// prediction. Without a prior each unit counts once, and a single unit gives no interval. Unknown units are left out.
func Pool(units []Unit, prior Prior) Pooled {
	units = slices.DeleteFunc(slices.Clone(units), func(u Unit) bool { return math.IsNaN(u.Value) })
	unknown := Estimate{Value: math.NaN(), SE: math.NaN()}
	p := Pooled{unknown, unknown, math.NaN(), math.NaN(), math.NaN()}
	if len(units) == 0 {
		return p
	}
	own, ownDF := ownVariances(units)
	between := Square(prior.SD)
	weights := lists.Map(own, func(v float64) float64 { return 1 / (between + v) })
	if prior.DF == 0 || between+slices.Min(own) == 0 {
		weights = slices.Repeat([]float64{1}, len(units))
	}
	floats.Scale(1/floats.Sum(weights), weights)
	mean := floats.Dot(weights, lists.Map(units, func(u Unit) float64 { return u.Value }))

	var within, scatter, ownScatter float64
	for i, w := range weights {
		within += w * w * own[i]
		scatter += w * Square(units[i].Value-mean)
		ownScatter += w * (1 - w) * own[i]
	}
	shared := sumVariance(weights, lists.Map(units, func(u Unit) float64 { return u.Correlation }))
	predicted := combine(part{within, ownDF}, part{between * shared, prior.DF})
	p.Value, p.Within, p.EffectiveN = mean, part{within, ownDF}.estimate(mean), 1/shared
	scatterDF := float64(len(units) - 1)
	if scatterDF == 0 {
		if ownDF > 0 && prior.DF > 0 {
			p.Estimate, p.BetweenSD = predicted.estimate(mean), prior.SD
		}
		return p
	}

	p.BetweenSD = math.Sqrt((PriorWeight*between + max(scatter-ownScatter, 0)/shared) / (PriorWeight + 1/shared - 1))
	if ownDF == 0 || prior.DF == 0 || predicted.variance == 0 {
		// A part of the prediction is missing, so it is only a floor. The scatter lacks what correlated units share.
		observed := combine(part{scatter / scatterDF, scatterDF},
			part{between * (shared - floats.Dot(weights, weights)), prior.DF})
		p.Estimate = wider(observed.estimate(mean), predicted.estimate(mean))
		return p
	}
	// Correlated units scatter little whatever their true variance, so their scatter has less weight.
	expected := between*(1-shared) + ownScatter
	weight := PriorWeight + expected/predicted.variance
	total := combine(part{PriorWeight * predicted.variance / weight, predicted.df}, part{scatter / weight, scatterDF})
	p.Estimate = part{total.variance, max(total.df, leastPooledDF)}.estimate(mean)
	p.AgreementP = distuv.F{D1: scatterDF, D2: predicted.df}.Survival(min(scatter/expected, 1e12))
	if p.AgreementP < refutedP {
		p.Estimate = wider(p.Estimate, part{scatter / scatterDF, max(scatterDF, leastPooledDF-1)}.estimate(mean))
	}
	return p
}

// ownVariances takes a unit without an error of its own to be as precise as the others.
func ownVariances(units []Unit) (variances []float64, df float64) {
	var known Sum
	for _, u := range units {
		if known.Add(Square(u.SE)); !math.IsNaN(u.SE) {
			df += float64(u.DF)
		}
	}
	return lists.Map(units, func(u Unit) float64 {
		if math.IsNaN(u.SE) {
			return known.total / float64(max(known.N, 1))
		}
		return Square(u.SE)
	}), df
}

// sumVariance is the variance of a weighted sum of values that each have a variance of 1, and the given
// correlation with the one before. Correlations across several steps multiply.
func sumVariance(weights, correlations []float64) (variance float64) {
	var earlier float64 // the covariance of this value with the weighted sum of those before it
	for i, w := range weights {
		earlier *= correlations[i]
		variance += w * (w + 2*earlier)
		earlier += w
	}
	return variance
}

// A part is one source of variance, with the degrees of freedom of its estimate.
type part struct{ variance, df float64 }

// combine adds independent parts, with Satterthwaite's degrees of freedom.
func combine(parts ...part) (sum part) {
	var uncertainty float64
	for _, p := range parts {
		sum.df += p.df
		if p.variance != 0 {
			sum.variance += p.variance
			uncertainty += p.variance * p.variance / p.df
		}
	}
	if uncertainty > 0 {
		sum.df = sum.variance * sum.variance / uncertainty
	}
	return sum
}

func (p part) estimate(value float64) Estimate {
	if math.IsNaN(p.variance) || p.df == 0 {
		return Estimate{Value: value, SE: math.NaN()}
	}
	return Estimate{value, math.Sqrt(p.variance), int(math.Round(p.df))}
}

// Minus is by how much b is above a, which is independent of it.
func Minus(a, b Estimate) Estimate { return combine(a.part(1), b.part(1)).estimate(b.Value - a.Value) }

// PercentDifference is the same in percent of a. It adds the relative errors of both.
func PercentDifference(a, b Estimate) Estimate {
	ratioPct := 100 * b.Value / a.Value
	return combine(a.part(ratioPct/a.Value), b.part(ratioPct/b.Value)).estimate(PercentAbove(b.Value, a.Value))
}

// part is the variance of the estimate times a factor.
func (e Estimate) part(factor float64) part { return part{Square(factor * e.SE), float64(e.DF)} }

// wider returns e, unless floor has a wider interval.
func wider(e, floor Estimate) Estimate {
	if floor.HalfWidth() > e.HalfWidth() {
		return floor
	}
	return e
}

// SerialSlope regresses y on x for points in order of time, whose errors have the given correlation with the
// one before. Such errors bend a line more, and show less in its residuals, than independent ones.
// A few residuals say little, so they are weighed against a prior, as in Pool.
func SerialSlope(x, y, correlations []float64, prior Prior) Estimate {
	n, meanX := float64(len(x)), stat.Mean(x, nil)
	offset, slope := stat.LinearRegression(x, y, nil, false)
	centred := lists.Map(x, func(v float64) float64 { return v - meanX })
	sxx := floats.Dot(centred, centred)
	var squares float64
	for i := range x {
		squares += Square(y[i] - offset - slope*x[i])
	}
	ofSlope := sumVariance(centred, correlations) / sxx
	expected := n - sumVariance(slices.Repeat([]float64{1}, len(x)), correlations)/n - ofSlope
	squared := Square(floats.Sum(correlations) / (n - 1))
	df := max((n-2)*(1-squared)/(1+squared), min(n-2, 1)) // Bartlett's, for a sum of correlated squares
	total := part{Square(prior.SD), prior.DF}
	if df > 0 {
		assumed := PriorWeight / (PriorWeight + df)
		total = combine(part{assumed * total.variance, prior.DF}, part{(1 - assumed) * squares / expected, df})
	}
	return part{total.variance * ofSlope / sxx, max(total.df, leastPooledDF)}.estimate(slope)
}
