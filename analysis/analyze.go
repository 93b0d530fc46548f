package analysis

import (
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/atlas"
	"github.com/flipwatt/flipwatt/analysis/internal/between"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/diagnose"
	"github.com/flipwatt/flipwatt/analysis/internal/fit"
	"github.com/flipwatt/flipwatt/analysis/internal/fleet"
	"github.com/flipwatt/flipwatt/analysis/internal/levels"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/paired"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// Options are the choices that Analyze leaves to its caller.
type Options struct {
	// Baseline is the pattern that the others are compared with. If it is empty, each row's baseline
	// column decides, and zeros where that is empty too.
	Baseline string
	// Fit asks for Summary.Fits.
	Fit bool
	// BetweenRuns replaces the assumed variation between runs.
	BetweenRuns BetweenRuns
	// By asks for Summary.Levels. It is FACTOR or FACTOR=REFERENCE, as for analyze --by.
	By string
	// All makes tables and reports show every card and run, however many there are.
	All bool
	// Table chooses what the methods Write… give: patterns, costs or cards. If it is empty, the results decide.
	Table string
	// ThresholdPct asks for Summary.Verdict, on whether any difference in energy is above it.
	ThresholdPct results.Float
}

// BetweenRuns is a user's own figures for the variation between runs on a card. The zero value keeps those
// assumed for the protocol. Its method Set(string) error takes the column between_runs, and makes it a flag.Value.
type BetweenRuns = between.Setting

// A Summary is what a set of runs shows. Runs that hold no usable trial give one without groups.
type Summary struct {
	// Runs are the run directories and lone files that were read.
	Runs      []results.Run
	Simulated bool
	// Groups holds each card's results, in the order in which the files first mention them.
	Groups []Group
	// AcrossCards pools the groups that differ only in which card of one model ran them.
	AcrossCards []Group
	// Levels compares the levels of Options.By, pattern by pattern.
	Levels   []Group
	Warnings []Warning
	Fits     []Fit
	// Atlas has the costs of the parts that ran at three rates or more. Tables show it in place of their Groups.
	Atlas []Cost
	// AtlasAcrossCards and AtlasLevels are to Atlas what AcrossCards and Levels are to Groups.
	AtlasAcrossCards, AtlasLevels []Cost
	// Factor is the one whose levels are compared, if any.
	Factor string
	// Cards has the health of each card.
	Cards []Card
	// Verdict is nil without Options.ThresholdPct.
	Verdict *Verdict
	// Options are those that the analysis was made with.
	Options Options
}

// The parts of a Summary.
type (
	// A Setup is what the trials of a group have in common. See [summary.Setup].
	Setup = summary.Setup
	// Conditions are the part of a Setup that says under what circumstances they ran. See [summary.Conditions].
	Conditions = summary.Conditions
	// A Group is the patterns of one setup that are compared with one baseline. See [summary.Group].
	Group = summary.Group
	// A Row is one pattern's result in one group, in the columns of docs/analysis.md. See [summary.Row].
	Row = summary.Row
	// A Control compares the baseline with its second run. See [summary.Control].
	Control = summary.Control
	// A Warning is a reason to doubt the results, with what to do about it. See [summary.Warning].
	Warning = summary.Warning
	// A Cost is the energy of one more bit or operation in one part of a card. See [atlas.Cost].
	Cost = atlas.Cost
	// A Card is the health of one card among several. See [summary.Card].
	Card = summary.Card
	// A Fit models power from the bit statistics. See [summary.Fit].
	Fit = summary.Fit
	// A Term is the cost of one statistic in a Fit. See [summary.Term].
	Term = summary.Term
	// A HeldOut is a pattern's power beside what a Fit without it predicts. See [summary.HeldOut].
	HeldOut = summary.HeldOut
)

// AllCards stands in Setup.GPUUUID for results across cards.
const AllCards = summary.AllCards

// Analyze merges the run directories and trials files at paths and compares each pattern with its baseline.
// Every row that it leaves out is counted in a warning. It refuses to mix simulated with real results.
func Analyze(paths []string, opts Options) (*Summary, error) {
	runs, err := results.Find(paths...)
	if err != nil {
		return nil, err
	}
	d, err := dataset.Load(runs, dataset.Options{Baseline: opts.Baseline, Fit: opts.Fit}, results.ScanTrials)
	if err != nil {
		return nil, err
	}
	return summarise(runs, d, opts, stats.Alpha)
}

// summarise bases its verdict on intervals at a level of alpha.
func summarise(runs []results.Run, d *dataset.Dataset, opts Options, alpha float64) (*Summary, error) {
	if err := diagnose.CheckBaseline(d); err != nil {
		return nil, err
	}
	s := &Summary{Runs: runs, Options: opts, Simulated: d.Simulated}
	s.Atlas = atlas.Costs(d.Groups, opts.BetweenRuns)
	rest := setAtlasApart(d, s.Atlas)
	onCards := paired.Summarise(d.Groups, opts.BetweenRuns)
	s.Groups = onCards.Each()
	s.Cards = fleet.Survey(runs, d, s.Groups)
	faulty, broken := summary.Faulty(s.Cards)
	s.AcrossCards, s.AtlasAcrossCards = onCards.Across(faulty), atlas.AcrossCards(s.Atlas, faulty)
	s.Warnings = append(diagnose.Warnings(runs, rest, s.Groups[:len(rest.Groups)], faulty, opts.BetweenRuns),
		atlas.Warnings(s.Atlas)...)
	compared, err := s.compareLevels(d, rest, broken)
	if err != nil {
		return nil, err
	}
	if opts.Fit {
		fits, warnings := fit.Power(d)
		s.Fits, s.Warnings = fits, append(s.Warnings, warnings...)
	}
	if opts.ThresholdPct.Known {
		s.Verdict = s.judge(d, compared, alpha)
	}
	return s, s.checkTable()
}

// byPattern is the value of Options.By that compares patterns with their baseline even under a threshold.
const byPattern = "pattern"

// compareLevels compares the levels of Options.By or, under a threshold, the workloads that a campaign ran side by
// side. It returns nil if there is neither. rest is d without the groups behind the costs.
func (s *Summary) compareLevels(d, rest *dataset.Dataset, broken map[string]bool) (*levels.Comparison, error) {
	by, groups, costs := s.Options.By, rest.Groups, s.Atlas
	if by == "" && s.Options.ThresholdPct.Known && rest.HasWorkloadsInOneRun() {
		by = "workload"
	}
	if by == "" || strings.EqualFold(by, byPattern) || len(d.Groups) == 0 {
		return nil, nil
	}
	if s.showsRates() {
		groups = d.Groups
	}
	// A card that stands out stays, since its level may be the reason. Of a few cards none can be spared.
	if len(s.Cards) >= fleet.LeastCards {
		groups = lists.Filter(groups, func(g *dataset.Group) bool { return !broken[g.GPUUUID] })
		costs = lists.Filter(costs, func(c Cost) bool { return !broken[c.GPUUUID] })
	}
	c, err := levels.By(by, groups, costs, d.Cards, s.Options.BetweenRuns)
	if err == nil {
		s.Factor, s.Levels, s.AtlasLevels, s.Warnings = c.Factor, c.Groups, c.Costs, append(s.Warnings, c.Warnings...)
	}
	return c, err
}

// Rows returns the rows of every card, followed by those across cards. With Options.By it returns those of Levels.
func (s *Summary) Rows() []Row {
	groups := s.Levels
	if s.Factor == "" {
		groups = slices.Concat(s.Groups, s.AcrossCards)
	}
	return append([]Row{}, summary.RowsOf(groups)...)
}

// setAtlasApart moves the groups behind the costs to the end of d, and returns d without them. Checks on differences
// between patterns do not bear on the costs, which have their own.
func setAtlasApart(d *dataset.Dataset, costs []Cost) *dataset.Dataset {
	rest, covered := *d, func(g *dataset.Group) bool { return atlas.Covers(costs, g.Setup) }
	rest.Groups = slices.DeleteFunc(slices.Clone(d.Groups), covered)
	behind := slices.DeleteFunc(d.Groups, func(g *dataset.Group) bool { return !covered(g) })
	d.Groups = slices.Concat(rest.Groups, behind)
	return &rest
}
