package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/flipwatt/flipwatt/analysis"
)

var errNoDefaultRuns = errors.New("the folder holds no default runs: run the part precision into the same -out first")

var compared = []string{"random", "ones"}

// rowsOf analyses a run, and returns the rows of one workload by pattern.
func rowsOf(dir, workload string) (map[string]analysis.Row, error) {
	summary, err := analysis.Analyze([]string{dir}, analysis.Options{})
	if err != nil {
		return nil, err
	}
	rows := map[string]analysis.Row{}
	for _, row := range summary.Rows() {
		// A phase that was stopped before its count has a row of its own.
		if (workload == "" || row.Workload == workload) && row.N > rows[row.Pattern].N {
			rows[row.Pattern] = row
		}
	}
	return rows, nil
}

func halfWidth(r analysis.Row) float64 { return r.CIHighPct.Float64() - r.DiffPct.Float64() }

// A timedRun is a finished run and its wall time.
type timedRun struct {
	rows    map[string]analysis.Row
	seconds float64
}

// defaultRuns reads what the precision part has left in the folder, or in one subfolder for each card.
func (b *bench) defaultRuns() (runs []timedRun, err error) {
	here, _ := filepath.Glob(b.dir("default-*.time")) // a bad pattern matches nothing
	below, _ := filepath.Glob(b.dir("*/default-*.time"))
	for _, path := range append(here, below...) {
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

// precision adds default runs to the folder, to see what they cost and whether their intervals are honest.
func (b *bench) precision() error {
	earlier, err := b.defaultRuns()
	if err != nil {
		return err
	}
	for i := range b.runs {
		name := fmt.Sprint("default-", len(earlier)+i)
		_, took, err := b.verb(name, "run", "--temp", b.temp)
		if err = cmp.Or(err, os.WriteFile(b.dir(name+".time"), []byte(took.String()), 0o666)); err != nil {
			return err
		}
	}
	return b.scatter()
}

// scatter holds the spread between each card's runs against the standard error that they report. It needs no GPU.
func (b *bench) scatter() error {
	runs, err := b.defaultRuns()
	if len(runs) == 0 {
		return cmp.Or(err, errNoDefaultRuns)
	}
	byCard := map[string][]timedRun{}
	for _, run := range runs {
		byCard[run.rows["zeros"].GPUUUID] = append(byCard[run.rows["zeros"].GPUUUID], run)
	}
	cards := slices.Sorted(maps.Keys(byCard))
	for _, card := range cards {
		longest := slices.MaxFunc(byCard[card], func(a, b timedRun) int { return cmp.Compare(a.seconds, b.seconds) })
		b.figure(card+", longest run, s", longest.seconds, "≤ 15")
	}
	for _, pattern := range compared {
		var pooled repeats
		for _, card := range cards {
			r := summarise(byCard[card], pattern)
			b.repeats(fmt.Sprintf("%s, %s (%d runs, %+.2f%%)", card, pattern, len(byCard[card]), r.meanPct), r, "≤ 1.9")
			pooled.add(r, 1/float64(len(cards)))
		}
		if len(cards) > 1 {
			b.repeats("all cards, "+pattern, pooled, "≤ 1.3")
		}
	}
	return nil
}

func (b *bench) repeats(name string, r repeats, target string) {
	scatter := math.Sqrt(r.between)
	b.ratio(name+", scatter against standard error", scatter, math.Sqrt(r.reported), target)
	b.ratio(name+", the same within runs alone", scatter, math.Sqrt(r.within), "")
	b.figure(name+", cost of precision", r.cost(), "≤ 0.6; the goal is 0.06")
}

// repeats are means over several runs of one pattern. The variances are in points squared.
type repeats struct {
	meanPct, halfWidth, seconds float64
	between, reported, within   float64
}

func summarise(runs []timedRun, pattern string) (all repeats) {
	var diffs []float64
	for _, run := range runs {
		r := run.rows[pattern]
		t := distuv.StudentsT{Sigma: 1, Nu: float64(r.N - 1)}.Quantile(0.975)
		within := math.Pow((r.WithinCIHighPct.Float64()-r.DiffPct.Float64())/t, 2)
		all.add(repeats{
			meanPct: r.DiffPct.Float64(), halfWidth: halfWidth(r), seconds: run.seconds,
			within: within, reported: within + math.Pow(r.BetweenRunSDPct.Float64(), 2),
		}, 1/float64(len(runs)))
		diffs = append(diffs, r.DiffPct.Float64())
	}
	all.between = stat.Variance(diffs, nil)
	return all
}

func (r *repeats) add(o repeats, weight float64) {
	r.meanPct += weight * o.meanPct
	r.halfWidth += weight * o.halfWidth
	r.seconds += weight * o.seconds
	r.between += weight * o.between
	r.reported += weight * o.reported
	r.within += weight * o.within
}

// cost is the cost of precision: the wider of the reported half-width and 1.96 times the scatter, squared,
// times the seconds.
func (r repeats) cost() float64 { return max(r.halfWidth*r.halfWidth, 1.96*1.96*r.between) * r.seconds }
