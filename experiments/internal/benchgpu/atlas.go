package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

const (
	atlasRuns   = 3
	atlasRounds = 3 // as in the built-in campaign
	// mixedShare keeps two parts at once under an H100's power limit.
	mixedShare = "@40%"
)

func atlasName(run int) string { return fmt.Sprint("atlas-", run+1) }

// atlas times separate runs of the atlas, and holds their costs on random data against each other.
// Runs that -out already has are kept, so each can be made in a job of its own.
func (b *bench) atlas() error {
	byPart := map[string][]analysis.Cost{}
	var parts []string
	for run := range atlasRuns {
		costs, err := b.atlasCosts(run)
		if err != nil {
			return err
		}
		for _, c := range costs {
			if c.Pattern != "random" {
				continue
			}
			if byPart[c.Part] == nil {
				parts = append(parts, c.Part)
			}
			byPart[c.Part] = append(byPart[c.Part], c)
		}
	}
	var ratios []float64 // of the variance between runs to that which they report
	for _, part := range parts {
		var costs []float64
		var variance float64
		for _, c := range byPart[part] {
			// Each run has an offset for each round, beside its slope.
			t := distuv.StudentsT{Sigma: 1, Nu: float64(max(1, c.Trials-atlasRounds-1))}.Quantile(0.975)
			costs = append(costs, c.PJ.Float64())
			variance += math.Pow((c.PJHigh.Float64()-c.PJ.Float64())/t, 2) / atlasRuns
		}
		if math.IsNaN(variance) {
			b.figure(fmt.Sprintf("%s on random %.4g, some runs have no cost", part, costs), math.NaN(), "≤ 3")
			continue
		}
		b.figure(fmt.Sprintf("%s on random (%.4g pJ), range of the runs, %%", part, stat.Mean(costs, nil)),
			100*(slices.Max(costs)-slices.Min(costs))/stat.Mean(costs, nil), "≤ 3")
		ratios = append(ratios, stat.Variance(costs, nil)/variance)
	}
	df := float64(len(ratios) * (atlasRuns - 1))
	b.figure("atlas, scatter over standard error", math.Sqrt(stat.Mean(ratios, nil)),
		fmt.Sprintf("≤ %.2f", math.Sqrt(distuv.ChiSquared{K: df}.Quantile(0.95)/df)))
	return nil
}

// atlasCosts runs an atlas unless it is there, and reports how long that took.
func (b *bench) atlasCosts(run int) ([]analysis.Cost, error) {
	name := atlasName(run)
	if m, err := results.ReadManifest(b.dir(name)); err != nil || m.Status != results.StatusComplete {
		_, took, runErr := b.verb(name, "run", "atlas", "--seed", fmt.Sprint(run+1))
		if runErr != nil {
			return nil, runErr
		}
		if err != nil { // it was not resumed
			b.figure(fmt.Sprintf("%s as user %d, s", name, os.Getuid()), took.Round(time.Second).Seconds(), "≤ 360")
		}
	}
	summary, err := analysis.Analyze([]string{b.dir(name)}, analysis.Options{})
	if err != nil {
		return nil, err
	}
	return summary.Atlas, nil
}

// mixed predicts the power of kernels that use two parts at once from the first atlas. They run as a user's would,
// at whatever temperature they reach.
func (b *bench) mixed() error {
	costs, err := b.atlasCosts(0)
	if err != nil {
		return err
	}
	_, _, err = b.verb("mixed", "run", "--workload", strings.Join(workload.Mixed(), mixedShare+",")+mixedShare,
		"--patterns", "zeros,random", "--temp", "off", "--rounds", "3", "--no-perf")
	if err != nil {
		return err
	}
	summary, err := analysis.Analyze([]string{b.dir("mixed")}, analysis.Options{})
	if err != nil {
		return err
	}
	var errorsPct []float64
	for _, row := range summary.Rows() {
		predictedW, err := predictW(costs, row)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("%s on %s, %d throttled", row.Workload, row.Pattern, row.Throttled)
		b.ratio(name+": predicted against measured, W", predictedW, row.PowerW.Float64(), "")
		errorsPct = append(errorsPct, 100*math.Abs(predictedW/row.PowerW.Float64()-1))
	}
	if errorsPct == nil {
		return errors.New("no mixed kernel has a usable trial")
	}
	b.figure("mixed kernels, mean error, %", stat.Mean(errorsPct, nil), "≤ 5")
	b.figure("mixed kernels, worst error, %", slices.Max(errorsPct), "")
	return nil
}

// predictW is each part's rate times its cost, on top of the mean of the two parts' bases.
func predictW(costs []analysis.Cost, row analysis.Row) (watts float64, err error) {
	name, _, _ := strings.Cut(row.Workload, "@")
	level, unit, _ := strings.Cut(name, "+")
	for part, rate := range map[string]float64{level: 8 * row.GBps.Float64() / 1000, unit: row.GFLOPS.Float64() / 1000} {
		i := slices.IndexFunc(costs, func(c analysis.Cost) bool { return c.Part == part && c.Pattern == row.Pattern })
		if i < 0 || !costs[i].PJ.Known {
			return 0, fmt.Errorf("the atlas has no cost for %s on %s", part, row.Pattern)
		}
		watts += costs[i].BaseW.Value/2 + rate*costs[i].PJ.Value
	}
	return watts, nil
}
