package predict

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/bitcost"
	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/results"
)

const (
	baseline = "zeros"
	copying  = "copy"
	// A smaller buffer is partly served by the L2 cache.
	leastBufferBytes = 256 << 20
)

// Evidence is what runs on one model of card say about the cost of data. A shipped model is stored as this.
type Evidence struct {
	GPUName   string  `json:"gpu_name"`
	Simulated bool    `json:"simulated"`
	Points    []Point `json:"points"`
}

// A Point is the mean of one pattern's runs on one card.
type Point struct {
	Pattern       string    `json:"pattern"`
	GPUUUID       string    `json:"gpu_uuid"`
	DiffPct       float64   `json:"diff_pct"`
	ZerosPJPerBit float64   `json:"zeros_pj_per_bit"`
	Statistics    []float64 `json:"statistics"`
}

func (p Point) plain() bitcost.Point {
	return bitcost.Point{Pattern: p.Pattern, Statistics: p.Statistics, Value: p.DiffPct}
}

// Gather reads the copies from main memory in the runs at paths. The card records too few statistics, so each
// pattern is made again on the host. The warnings say what is left out.
func Gather(ctx context.Context, paths []string) (e Evidence, warnings []string, err error) {
	g := gatherer{known: map[buffer][]float64{}}
	err = g.gather(ctx, paths)
	return g.Evidence, g.warnings, err
}

func (g *gatherer) gather(ctx context.Context, paths []string) error {
	runs, err := results.Find(paths...)
	for i := 0; i < len(runs) && err == nil; i++ {
		err = g.addRun(ctx, runs[i])
	}
	g.Points = merged(g.Points)
	return err
}

type gatherer struct {
	Evidence
	warnings []string
	counter  counter
	known    map[buffer][]float64
}

// A buffer is what fixes the bits that a trial moved.
type buffer struct {
	pattern, sha256 string
	size, seed      uint64
}

func (g *gatherer) leaveOut(format string, args ...any) {
	g.warnings = appendNew(g.warnings, "the model leaves out "+fmt.Sprintf(format, args...))
}

func (g *gatherer) addRun(ctx context.Context, run results.Run) error {
	if run.TrialsPath == "" {
		return nil
	}
	if run.Manifest == nil {
		g.leaveOut("%s, which has no %s to give its seed: name the whole run directory",
			run.TrialsPath, results.ManifestFile)
		return nil
	}
	summary, err := analysis.Analyze([]string{run.TrialsPath}, analysis.Options{})
	if err != nil {
		return err
	}
	used := false
	for _, group := range summary.Groups {
		zeros := slices.IndexFunc(group.Rows, func(r analysis.Row) bool { return r.Pattern == baseline && usable(r) })
		if group.Workload != copying || group.Bytes.Value < leastBufferBytes || zeros < 0 ||
			group.GPUUUID == analysis.AllCards {
			continue
		}
		if err := g.addGroup(ctx, run, group, group.Rows[zeros]); err != nil {
			return err
		}
		used = true
	}
	if !used {
		g.leaveOut("%s, which has no unthrottled %s of %s at %d MiB or more",
			run.Dir, copying, baseline, leastBufferBytes>>20)
	}
	return nil
}

// usable rows have a result, and mostly ran at the full clock: at a lowered one, energy no longer follows the bits.
func usable(r analysis.Row) bool {
	return r.PJPerBit.Known && (r.DiffPct.Known || r.Pattern == r.Baseline) && 2*r.Throttled <= r.Trials
}

func (g *gatherer) addGroup(ctx context.Context, run results.Run, group analysis.Group, zeros analysis.Row) error {
	if g.GPUName != "" && (group.GPUName != g.GPUName || group.Simulated != g.Simulated) {
		return results.BadInput.Errorf(
			"%s is from %s, and the runs before it are from %s: give runs of one model of card",
			run.Dir, cardName(group.GPUName, group.Simulated), cardName(g.GPUName, g.Simulated))
	}
	g.GPUName, g.Simulated = cmp.Or(group.GPUName, "an unnamed card"), group.Simulated
	for _, row := range group.Rows {
		if row.Pattern == baseline || row.Pattern == results.ControlPattern {
			continue
		}
		if !usable(row) {
			g.leaveOut("%s in %s, which was throttled or has no result: see 'flipwatt analyze'", row.Pattern, run.Dir)
			continue
		}
		statistics, err := g.statistics(ctx, row.Pattern, uint64(group.Bytes.Value), run)
		switch {
		case errors.Is(err, results.BadInput):
			g.leaveOut("%s, whose data cannot be made again: %v", row.Pattern, err)
		case err != nil:
			return err
		default:
			// The run's own baseline, which may be any pattern, has no difference, and that reads as 0.
			diffPct := 100 * ((100+row.DiffPct.Value)/(100+zeros.DiffPct.Value) - 1)
			g.Points = append(g.Points, Point{row.Pattern, group.GPUUUID, diffPct, zeros.PJPerBit.Value, statistics})
		}
	}
	return nil
}

func (g *gatherer) statistics(ctx context.Context, name string, size uint64, run results.Run) ([]float64, error) {
	p, err := parseAsIn(run, name)
	if err != nil {
		return nil, err
	}
	if revision := p.Revision(run.Manifest.FormatVersion, pattern.Use{Size: size}); revision != "" {
		return nil, results.BadInput.Errorf("%s", revision)
	}
	inputs, err := p.Inputs(ctx, []uint64{size}, nil)
	if err != nil {
		return nil, err
	}
	b := buffer{pattern: name, size: typicalBytes(p, size), seed: run.Manifest.Seed}
	for _, input := range inputs {
		if !slices.ContainsFunc(run.Manifest.Inputs, func(was results.Input) bool { return was.SHA256 == input.SHA256 }) {
			return nil, results.BadInput.Errorf("%s: its contents have changed", input.Path)
		}
		b.sha256 = input.SHA256
	}
	if g.known[b] != nil {
		return g.known[b], nil
	}
	data, err := p.Buffer(b.size, b.seed)
	if err == nil {
		g.known[b], err = g.counter.statistics(ctx, tensor.List{data}, sampledSectors)
	}
	return g.known[b], err
}

// parseAsIn looks for a pattern's file where the run found it, and then where a project that has moved would have it.
func parseAsIn(run results.Run, name string) (pattern.Pattern, error) {
	var first error
	for _, dir := range slices.Concat(run.Manifest.InputDirs, []string{"", run.Dir, filepath.Dir(run.Dir)}) {
		p, err := pattern.Parse(name, dir)
		if err == nil {
			return p, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

// merged has one point for each pattern and card, so that a pattern does not weigh more for being run often. The
// model is linear, so the mean of their statistics goes with the mean of their results.
func merged(points []Point) (means []Point) {
	for _, same := range partition(points, func(p Point) string { return p.GPUUUID + " " + p.Pattern }) {
		mean := same[0]
		mean.DiffPct = rounded(meanOf(same, diffPctOf), 3)
		mean.ZerosPJPerBit = rounded(meanOf(same, zerosOf), 3)
		mean.Statistics = make([]float64, statisticCount)
		for _, p := range same {
			floats.Add(mean.Statistics, p.Statistics)
		}
		for i, total := range mean.Statistics {
			mean.Statistics[i] = rounded(total/float64(len(same)), 4)
		}
		means = append(means, mean)
	}
	return means
}

func rounded(x float64, decimals int) float64 {
	return math.Round(x*math.Pow10(decimals)) / math.Pow10(decimals)
}

func cardName(name string, simulated bool) string {
	if simulated {
		return "SIMULATED " + name
	}
	return name
}
