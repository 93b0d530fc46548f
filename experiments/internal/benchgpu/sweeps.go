package main

import "github.com/flipwatt/flipwatt/analysis"

// sweeps runs the built-in sweeps, and fits power to the bit statistics of those that vary the data.
func (b *bench) sweeps() error {
	var fitted []string
	for _, name := range []string{"density", "toggle", "block-period", "dtypes", "cache"} {
		if _, _, err := b.verb(name, "run", name); err != nil {
			return err
		}
		trials, err := b.trials(name)
		if err != nil {
			return err
		}
		var insideS float64
		for _, t := range trials {
			insideS += t.SettleS.Value + t.DurationS.Float64()
		}
		b.figure(name+", % of the time past warm-up inside trials", 100*insideS/(trials[len(trials)-1].EndS.Float64()-trials[0].StartS.Float64()+trials[0].SettleS.Value), "≥ 80")
		if name != "cache" {
			fitted = append(fitted, b.dir(name))
		}
	}
	summary, err := analysis.Analyze(fitted, analysis.Options{Fit: true})
	if err != nil {
		return err
	}
	for _, fit := range summary.Fits {
		b.figure("fit, mean held-out error, %", fit.MeanErrorPct, "≤ 3")
	}
	return nil
}
