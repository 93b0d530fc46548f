package atlas

import (
	"github.com/flipwatt/flipwatt/analysis/internal/between"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/paired"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/results"
)

// Pooling is the part of a Cost that comes from setting runs, cards and levels beside each other.
type Pooling struct {
	// BetweenRunSDPJ is the standard deviation of the cost between runs that its interval includes.
	BetweenRunSDPJ results.Float `csv:"between_run_sd_pj" json:"between_run_sd_pj"`

	estimate stats.Estimate
}

// poolRuns sets the cost from the slope of each run.
func (c *Cost) poolRuns(slopes []stats.Estimate, runs []dataset.Run, term between.Term) {
	pooled := paired.Difference(paired.InTime(stats.Independent(slopes), runs, term), term.Watts, 0, term)
	c.set(pooled.Estimate)
	c.BetweenRunSDPJ = results.Some(pooled.BetweenSD)
}

func (c *Cost) set(e stats.Estimate) {
	c.estimate = e
	c.PJ, c.PJLow, c.PJHigh = paired.Interval(e)
}
