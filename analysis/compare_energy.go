package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/diagnose"
	"github.com/flipwatt/flipwatt/analysis/internal/levels"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// energySuite is the suite of the figures that come from trials.
const energySuite = "energy"

// compareEnergy adds a figure for each pattern: its energy for equal work, with the interval of unpaired runs.
func (c *Comparison) compareEnergy() error {
	if (c.a.trials == nil) != (c.b.trials == nil) {
		c.Warnings = append(c.Warnings, "only one side has trials, so energy was not compared")
		if c.a.trials != nil && c.verdict.ThresholdPct.Known {
			c.verdict.doubt("%s has no trials, so its energy cannot be held against the threshold", c.b.path)
		}
	}
	if c.a.trials == nil || c.b.trials == nil {
		return nil
	}
	a, unmeasured, err := c.loadTrials(c.a)
	if err != nil {
		return err
	}
	b, _, err := c.loadTrials(c.b) // what has no energy there shows as missing
	if err != nil {
		return err
	}
	sides := levels.Compare(a, b)
	c.Warnings = append(c.Warnings, lists.Map(sides.Warnings, Warning.String)...)
	if sides.Groups != nil {
		c.demoteBenchEnergy()
	}
	nameModel := len(lists.Partition(a, modelOf)) > 1 || len(lists.Partition(b, modelOf)) > 1
	figures := append(c.energyFigures(sides, nameModel), unmeasured...)
	for _, onEachCard := range lists.Partition(figures, func(f ComparedFigure) string { return f.name() + f.Verdict }) {
		c.Figures = append(c.Figures, onEachCard[0])
	}
	return nil
}

func modelOf(g *dataset.Group) string { return g.GPUName }

func (c *Comparison) energyFigures(sides levels.Sides, nameModel bool) []ComparedFigure {
	var figures []ComparedFigure
	for _, g := range sides.Groups {
		for pair := range slices.Chunk(g.Rows, 2) {
			f := energyFigure(g.Setup, pair[0], nameModel)
			f.Ratio = results.Some(1 + pair[1].DiffPct.Float64()/100)
			f.B = results.Some(f.A.Float64() * f.Ratio.Float64())
			f.CILowPct, f.CIHighPct = pair[1].CILowPct, pair[1].CIHighPct
			f.Verdict = judgeLead(pair[1].Lead, c.verdict.ThresholdPct, stats.Alpha)
			if name := f.Test + " " + f.Params; c.verdict.ThresholdPct.Known && c.verdict.distrusts(name, pair) {
				f.Verdict = verdictTooThin
			} else if c.verdict.ThresholdPct.Known {
				c.verdict.note(name, pair[1], f.Verdict)
			}
			figures = append(figures, f)
		}
	}
	for _, row := range sides.OnlyA {
		f := energyFigure(row.Setup, row, nameModel)
		f.Verdict = verdictOnlyA
		figures = append(figures, f)
	}
	for _, row := range sides.OnlyB {
		f := energyFigure(row.Setup, row, nameModel)
		f.A, f.B, f.Verdict = results.Float{}, f.A, verdictOnlyB
		figures = append(figures, f)
	}
	return figures
}

// demoteBenchEnergy takes the verdict from bench's means of the same trials, which have no interval.
func (c *Comparison) demoteBenchEnergy() {
	for i := range c.Figures {
		if f := &c.Figures[i]; f.Suite == "bench" && strings.Contains(f.Unit, "J") && f.Ratio.Known {
			f.Better = ""
			f.Verdict = f.judge(results.Float{})
		}
	}
}

// loadTrials reads one side on its own, so that it may be a copy of the other, and passes on what is wrong with its
// rows. unmeasured has a figure for each pattern that ran for long enough and never got any energy.
func (c *Comparison) loadTrials(s *compareSide) (groups []*dataset.Group, unmeasured []ComparedFigure, err error) {
	d, err := dataset.Load(s.trials, dataset.Options{}, results.ScanTrials)
	if err != nil {
		return nil, nil, err
	}
	for _, w := range d.Unmeasured {
		if !w.TooShort {
			f := energyFigure(Setup{Simulated: d.Simulated, Workload: w.Workload, Bytes: w.Bytes}, Row{Pattern: w.Pattern}, false)
			f.Verdict = verdictUnknown
			unmeasured = append(unmeasured, f)
		}
	}
	byLabel := lists.Partition(d.Groups, func(g *dataset.Group) string { return g.Conditions.Label })
	if len(byLabel) > 1 {
		return nil, nil, results.BadInput.Errorf("%s holds runs with %d labels; give each side the runs of one, "+
			"or use flipwatt analyze --by label", s.path, len(byLabel))
	}
	s.simulated = s.simulated || d.Simulated
	if c.verdict.ThresholdPct.Known {
		c.verdict.refuseMismatches(s.path+": ", d)
	}
	for _, w := range diagnose.RowWarnings(s.trials, d) {
		c.Warnings = append(c.Warnings, fmt.Sprint(s.path, ": ", w))
	}
	return levels.Wholes(d.Groups), unmeasured, nil
}

// energyFigure is A's side of a figure, in the most telling unit that the workload has.
func energyFigure(setup Setup, a Row, nameModel bool) ComparedFigure {
	setup.Conditions.Label = "" // it names the side
	params := "pattern=" + a.Pattern
	if setup.Bytes.Known {
		params += " bytes=" + setup.Bytes.String()
	}
	if setup.TempSetting != "" && setup.TempSetting != "auto" {
		params += " temp=" + setup.TempSetting
	}
	if nameModel {
		params += " gpu=" + setup.GPUName
	}
	f := ComparedFigure{
		Simulated: setup.Simulated, Suite: energySuite, Test: setup.Workload, Better: "lower",
		Params: strings.TrimSpace(params + " " + summary.Distinction(setup)),
	}
	switch {
	case a.JPerUnit.Known:
		f.Metric, f.Unit, f.A = "j_per_unit", "J/unit", a.JPerUnit
	case a.GFLOPS.Value > a.GBps.Value && a.PJPerFLOP.Known:
		f.Metric, f.Unit, f.A = "pj_per_flop", "pJ/FLOP", a.PJPerFLOP
	case a.PJPerBit.Known:
		f.Metric, f.Unit, f.A = "pj_per_bit", "pJ/bit", a.PJPerBit
	case a.UJPerLaunch.Known:
		f.Metric, f.Unit, f.A = "uj_per_launch", "uJ", a.UJPerLaunch
	default:
		f.Metric, f.Unit, f.A = "energy_j", "J", a.EnergyJ
	}
	return f
}

// energyAloneHint ends the message of a threshold that only performance figures have failed.
func (c *Comparison) energyAloneHint() string {
	energy := slices.DeleteFunc(slices.Clone(c.Figures), func(f ComparedFigure) bool { return f.Suite != energySuite })
	regressed := func(f ComparedFigure) bool { return f.Verdict == verdictRegressed }
	if len(energy) == 0 || slices.ContainsFunc(energy, regressed) {
		return ""
	}
	return ", none of them energy; to hold only that against the threshold, name the two files " + results.TrialsFile
}
