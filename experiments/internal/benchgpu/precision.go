package main

import (
	"cmp"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

var compared = []string{"random", "ones"}

// rowsOf analyses a run, and returns the rows of one workload by pattern.
func rowsOf(dir, workload string) (map[string]analysis.Row, error) {
	summary, err := analysis.Analyze([]string{dir}, analysis.Options{})
	if err != nil {
		return nil, err
	}
	rows := map[string]analysis.Row{}
	for _, row := range summary.Rows() {
		if workload == "" || row.Workload == workload {
			rows[row.Pattern] = row
		}
	}
	return rows, nil
}

func halfWidth(r analysis.Row) float64 { return r.CIHighPct.Float64() - r.DiffPct.Float64() }

// cost is the cost of precision. It stays the same when a run is made longer and so more precise.
func cost(r analysis.Row, seconds float64) float64 { return halfWidth(r) * halfWidth(r) * seconds }

// A timedRun is a finished run and its wall time.
type timedRun struct {
	rows    map[string]analysis.Row
	seconds float64
}

// defaultRuns reads what the precision part has left in the folder, in this go or an earlier one.
func (b *bench) defaultRuns() (runs []timedRun, err error) {
	paths, _ := filepath.Glob(b.dir("default-*.time")) // a bad pattern matches nothing
	for _, path := range paths {
		text, readErr := os.ReadFile(path)
		took, parseErr := time.ParseDuration(string(text))
		rows, err := rowsOf(strings.TrimSuffix(path, ".time"), "")
		if err = cmp.Or(readErr, parseErr, err); err != nil {
			return nil, err
		}
		runs = append(runs, timedRun{rows, took.Seconds()})
	}
	return runs, nil
}

// precision makes several default runs, to see what they cost and whether their intervals are honest.
func (b *bench) precision() error {
	var trials []results.Trial
	var longestS float64
	for i := range b.runs {
		name := fmt.Sprint("default-", i)
		_, took, err := b.verb(name, "run", "--temp", b.temp)
		if err != nil {
			return err
		}
		if err := os.WriteFile(b.dir(name+".time"), []byte(took.String()), 0o666); err != nil {
			return err
		}
		longestS = max(longestS, took.Seconds())
		rows, err := b.trials(name)
		if err != nil {
			return err
		}
		trials = append(trials, rows...)
	}
	b.figure("longest default run, s", longestS, "≤ 60")
	b.figure("trials that start within 1 °C, %", inBandPct(trials), "≥ 95")
	runs, err := b.defaultRuns()
	for _, pattern := range compared {
		b.scatter(runs, pattern)
	}
	return err
}

// scatter holds the spread between runs against the standard error that their intervals imply.
func (b *bench) scatter(runs []timedRun, pattern string) {
	var diffs, variances []float64
	for i, run := range runs {
		r := run.rows[pattern]
		b.figure(fmt.Sprintf("%s, run %d (%+.2f ± %.3f%% in %.1f s), cost", pattern, i, r.DiffPct.Float64(), halfWidth(r), run.seconds), cost(r, run.seconds), "")
		standardError := halfWidth(r) / distuv.StudentsT{Sigma: 1, Nu: float64(r.N - 1)}.Quantile(0.975)
		diffs, variances = append(diffs, r.DiffPct.Float64()), append(variances, standardError*standardError)
	}
	if freedom := float64(len(diffs) - 1); freedom > 0 {
		byChance := math.Sqrt(distuv.ChiSquared{K: freedom}.Quantile(0.95) / freedom)
		b.ratio(pattern+", scatter between runs against their standard error", stat.StdDev(diffs, nil), math.Sqrt(stat.Mean(variances, nil)), fmt.Sprintf("≤ %.2f", byChance))
	}
}

// original runs the bit-flip program, which takes over five minutes, and flipwatt on its kernel.
func (b *bench) original() error {
	if b.reference == "" {
		log.Println("leaving out the bit-flip program: no -reference")
		return nil
	}
	if _, _, err := b.verb("scalar", "run", "--workload", "copy-scalar", "--patterns", "zeros,random", "--rounds", "6", "--no-perf"); err != nil {
		return err
	}
	_, took, err := b.command("bitflip", filepath.Join(b.reference, "bitflip"), b.device, "268435456", "45")
	if err != nil {
		return err
	}
	if _, _, err := b.command("import", b.flipwatt, "import", b.dir("bitflip.log"), "--size", "1GiB", "--out", b.dir("bitflip")); err != nil {
		return err
	}
	theirs, err := rowsOf(b.dir("bitflip"), "")
	if err != nil {
		return err
	}
	scalar, err := rowsOf(b.dir("scalar"), "")
	if err != nil {
		return err
	}
	b.ratio("copy-scalar against bitflip, random against zeros, %", scalar["random"].DiffPct.Float64(), theirs["random"].DiffPct.Float64(), "within 1.5 points")
	runs, err := b.defaultRuns()
	if len(runs) == 0 {
		return err
	}
	b.ratio("copy against bitflip's, GB/s", runs[0].rows["random"].GBps.Float64(), theirs["random"].GBps.Float64(), "≥ 1.2")
	for _, pattern := range compared {
		var costs []float64
		for _, run := range runs {
			costs = append(costs, cost(run.rows[pattern], run.seconds))
		}
		r := theirs[pattern]
		b.ratio(fmt.Sprintf("%s, mean cost against bitflip's (%+.2f ± %.2f%% in %.0f s)", pattern, r.DiffPct.Float64(), halfWidth(r), took.Seconds()),
			stat.Mean(costs, nil), cost(r, took.Seconds()), "≤ 0.04")
	}
	return nil
}
