package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
)

// A Run is a sample whose values share one error, which its own scatter therefore cannot show.
type Run struct {
	Sample
	// Correlation is that of its shared error with the error of the run before it.
	Correlation float64
}

// A Pooled is the mean of the population of runs.
type Pooled struct {
	Estimate
	// Within has the same value, with only the error that the scatter inside the runs shows.
	Within Estimate
	// BetweenSD is the standard deviation of the runs' shared errors: the assumed one, updated by their scatter.
	BetweenSD float64
	// AgreementP is the p-value against the runs scattering no more than was assumed.
	AgreementP float64
}

const (
	// AssumedWeight is how many degrees of freedom of observed scatter an assumption is worth. It keeps runs that
	// happen to agree from giving a narrow interval, and is small enough for a few runs to overrule it.
	AssumedWeight = 2
	// leastPooledDF keeps two runs that disagree from multiplying their error by Student's 12.7.
	leastPooledDF = 3
)

// Pool estimates the mean of runs, given in order of time, whose shared errors are assumed to have a standard
// deviation of sd, known with df degrees of freedom. One run has the variance within² + sd². For several, that
// model's variance is averaged with the one that their scatter shows. docs/analysis.md has the formulas.
func Pool(runs []Run, sd, df float64) Pooled {
	var withinDF, squares float64
	for _, r := range runs {
		withinDF, squares = withinDF+float64(r.N-1), squares+r.squares
	}
	if len(runs) < 2 && withinDF == 0 {
		alone := Mean(lists.Map(runs, func(r Run) float64 { return r.mean }))
		return Pooled{alone, alone, math.NaN(), math.NaN()}
	}
	variance := squares / max(withinDF, 1) // of one value about the mean of its run
	weights := lists.Map(runs, func(r Run) float64 { return 1 / (sd*sd + variance/float64(r.N)) })
	if sd == 0 {
		weights = lists.Map(runs, func(r Run) float64 { return float64(r.N) })
	}
	floats.Scale(1/floats.Sum(weights), weights)
	mean := floats.Dot(weights, lists.Map(runs, func(r Run) float64 { return r.mean }))

	var within, scatter, scatterWithin float64
	for i, r := range runs {
		w := weights[i]
		within += w * w * variance / float64(r.N)
		scatter += w * (r.mean - mean) * (r.mean - mean)
		scatterWithin += w * (1 - w) * variance / float64(r.N)
	}
	shared := sumVariance(weights, lists.Map(runs, func(r Run) float64 { return r.Correlation }))
	model := combine(part{within, withinDF}, part{sd * sd * shared, df})
	p := Pooled{model.estimate(mean), part{within, withinDF}.estimate(mean), sd, math.NaN()}
	if runsDF := float64(len(runs) - 1); runsDF > 0 {
		assumed := AssumedWeight / (AssumedWeight + runsDF)
		excess := scatter / (sd*sd*(1-shared) + scatterWithin)
		observed := model.variance * excess
		if model.variance == 0 {
			observed = scatter * shared / (1 - shared)
		}
		total := combine(part{assumed * model.variance, model.df}, part{(1 - assumed) * observed, runsDF})
		total.df = max(total.df, leastPooledDF)
		if withinDF == 0 { // The model lacks its larger part, so only the scatter can be trusted.
			total = part{max(observed, model.variance), runsDF}
		} else if excess >= 0 {
			p.AgreementP = distuv.F{D1: runsDF, D2: model.df}.Survival(min(excess, 1e12))
		}
		p.Estimate = total.estimate(mean)
		p.BetweenSD = math.Sqrt(assumed*sd*sd + (1-assumed)*max(scatter-scatterWithin, 0)/(1-shared))
	}
	p.Estimate = Wider(p.Estimate, p.Within)
	return p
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

// Combine is the sum of independent estimates, times a factor.
func Combine(factor float64, terms ...Estimate) Estimate {
	var value float64
	parts := make([]part, len(terms))
	for i, e := range terms {
		value, parts[i] = value+factor*e.Value, part{Square(factor * e.SE), float64(e.DF)}
	}
	return combine(parts...).estimate(value)
}

// Wider returns e, unless bound has a wider interval.
func Wider(e, bound Estimate) Estimate {
	if bound.HalfWidth() > e.HalfWidth() {
		return bound
	}
	return e
}

// MeanOf takes each estimate as one observation. However well they happen to agree, the interval is no
// narrower than their own errors allow. Unknown estimates are left out.
func MeanOf(estimates []Estimate) Estimate {
	estimates = slices.DeleteFunc(slices.Clone(estimates), func(e Estimate) bool { return math.IsNaN(e.Value) })
	if len(estimates) == 1 {
		return estimates[0]
	}
	observed := Mean(lists.Map(estimates, func(e Estimate) float64 { return e.Value }))
	// An estimate without an error is taken to be as precise as the others.
	all := len(estimates)
	estimates = slices.DeleteFunc(estimates, func(e Estimate) bool { return math.IsNaN(e.SE) })
	own := Combine(1/math.Sqrt(float64(all*len(estimates))), estimates...)
	own.Value = observed.Value
	return Wider(observed, own)
}

// SerialSlope regresses y on x for points in order of time, whose errors have the given correlation with the
// one before. Such errors bend a line more, and show less in its residuals, than independent ones.
// A few residuals say little, so they are weighed against an assumed standard deviation, as in Pool.
func SerialSlope(x, y, correlations []float64, sd, sdDF float64) Estimate {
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
	total := part{sd * sd, sdDF}
	if df > 0 {
		assumed := AssumedWeight / (AssumedWeight + df)
		total = combine(part{assumed * sd * sd, sdDF}, part{(1 - assumed) * squares / expected, df})
	}
	return part{total.variance * ofSlope / sxx, max(total.df, leastPooledDF)}.estimate(slope)
}
