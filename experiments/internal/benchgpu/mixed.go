package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
)

// mixedShare keeps two parts at once under an H100's power limit.
const mixedShare = "@40%"

// insideSM are the parts that need nothing but their SM. Their lines meet at one base.
var insideSM = []string{"read-l1", "read-shared", "fma", "fma-fp64", "fma-fp16", "imad"}

// mixed predicts the power of kernels that use two parts at once from the last atlas. They run as a user's would,
// at whatever temperature they reach. A run that -out already has is kept.
func (b *bench) mixed() error {
	atlas, err := analysis.Analyze([]string{b.dir(atlasName(separateRuns - 1))}, analysis.Options{All: true})
	if err != nil {
		return fmt.Errorf("run the part atlas into the same -out first: %w", err)
	}
	if _, err = b.trials("mixed"); err != nil {
		_, _, err = b.verb("mixed", "run", "--workload", strings.Join(workload.Mixed(), mixedShare+",")+mixedShare,
			"--patterns", "zeros,random", "--rounds", "1", "--no-perf")
	}
	if err != nil {
		return err
	}
	summary, err := analysis.Analyze([]string{b.dir("mixed")}, analysis.Options{})
	if err != nil {
		return err
	}
	model := powerModel{atlas.Atlas, bendOf(atlas.Rows())}
	b.figure("a cost's rise for each 100 W, %", 2*100*100*model.bend, "")
	var errorsPct []float64
	for _, row := range summary.Rows() {
		predictedW := model.predictW(row)
		name := fmt.Sprintf("%s on %s, %d throttled", row.Workload, row.Pattern, row.Throttled)
		b.ratio(name+": predicted against measured, W", predictedW, row.PowerW.Float64(), "")
		errorsPct = append(errorsPct, 100*math.Abs(predictedW/row.PowerW.Float64()-1))
	}
	if errorsPct == nil {
		return errors.New("no mixed kernel has a usable trial")
	}
	b.figure("mixed kernels, mean error, %", stat.Mean(errorsPct, nil), "≤ 3")
	b.figure("mixed kernels, worst error, %", slices.Max(errorsPct), "")
	return nil
}

// A powerModel is the formula of docs/atlas.md. All of it comes from one atlas.
type powerModel struct {
	costs []analysis.Cost
	// bend is the loss on the way to the chip, in watts for each watt squared.
	bend float64
}

// cost is unknown in every figure if the atlas lacks it.
func (m powerModel) cost(part, pattern string) (c analysis.Cost) {
	if i := slices.IndexFunc(m.costs, func(c analysis.Cost) bool { return c.Part == part && c.Pattern == pattern }); i >= 0 {
		c = m.costs[i]
	}
	return c
}

func (m powerModel) predictW(row analysis.Row) float64 {
	var baseW float64
	for _, part := range insideSM {
		baseW += m.cost(part, row.Pattern).BaseW.Float64() / float64(len(insideSM))
	}
	name, _, _ := strings.Cut(row.Workload, "@")
	level, unit, _ := strings.Cut(name, "+")
	var aboveW, inLinesW float64
	for part, rate := range map[string]float64{level: 8 * row.GBps.Float64() / 1000, unit: row.GFLOPS.Float64() / 1000} {
		// Main memory draws about 18 W as soon as it is in use, and the tensor cores' state 8 W.
		c := m.cost(part, row.Pattern)
		fixedW := c.BaseW.Float64() - baseW
		ownW, topW := fixedW+rate*c.PJ.Float64(), fixedW+c.RateHigh.Float64()*c.PJ.Float64()
		aboveW, inLinesW = aboveW+ownW, inLinesW+m.bend*ownW*topW
	}
	c := m.cost(unit, row.Pattern)
	leakW := c.WPerC.Value * (row.TempMeanC.Float64() - c.TempMeanC.Float64())
	return baseW + aboveW + m.bend*aboveW*aboveW - inLinesW + leakW
}

// bendOf is the mean curvature of power over the three rates of the parts inside an SM, on all data but zeros.
func bendOf(rows []analysis.Row) float64 {
	type line struct{ part, pattern string }
	points := map[line][][2]float64{}
	for _, r := range rows {
		if part, _, _ := strings.Cut(r.Workload, "@"); slices.Contains(insideSM, part) && r.Pattern != "zeros" {
			key := line{part, r.Pattern}
			points[key] = append(points[key], [2]float64{r.GBps.Value + r.GFLOPS.Value, r.PowerW.Float64()})
		}
	}
	var bends []float64
	for _, p := range points {
		if slices.SortFunc(p, func(a, b [2]float64) int { return slices.Compare(a[:], b[:]) }); len(p) == 3 {
			low, high := (p[1][1]-p[0][1])/(p[1][0]-p[0][0]), (p[2][1]-p[1][1])/(p[2][0]-p[1][0])
			bends = append(bends, (high/low-1)/(p[2][1]-p[0][1]))
		}
	}
	return stat.Mean(bends, nil)
}
