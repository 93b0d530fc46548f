package analysis

import (
	"io"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/atlas"
	"github.com/flipwatt/flipwatt/analysis/internal/between"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/diagnose"
	"github.com/flipwatt/flipwatt/analysis/internal/fit"
	"github.com/flipwatt/flipwatt/analysis/internal/levels"
	"github.com/flipwatt/flipwatt/analysis/internal/paired"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/analysis/internal/table"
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
	return summarise(runs, d, opts)
}

func summarise(runs []results.Run, d *dataset.Dataset, opts Options) (*Summary, error) {
	if err := diagnose.CheckBaseline(d); err != nil {
		return nil, err
	}
	s := &Summary{Runs: runs, Options: opts, Simulated: d.Simulated}
	s.Atlas = atlas.Costs(d.Groups, opts.BetweenRuns)
	rest := setAtlasApart(d, s.Atlas)
	cards := paired.Summarise(d.Groups, opts.BetweenRuns)
	s.Groups, s.AcrossCards = cards.Each(), cards.Across(nil)
	s.Warnings = append(diagnose.Warnings(runs, rest, s.Groups[:len(rest.Groups)], opts.BetweenRuns),
		atlas.Warnings(s.Atlas)...)
	if opts.By != "" && len(d.Groups) > 0 {
		groups, warnings, err := levels.By(opts.By, d.Groups, opts.BetweenRuns)
		if err != nil {
			return nil, err
		}
		s.Levels, s.Warnings = groups, append(s.Warnings, warnings...)
	}
	if opts.Fit {
		fits, warnings := fit.Power(d)
		s.Fits, s.Warnings = fits, append(s.Warnings, warnings...)
	}
	return s, nil
}

// Rows returns the rows of every card, followed by those across cards. With Options.By it returns those of Levels.
func (s *Summary) Rows() []Row {
	rows, groups := []Row{}, s.Levels
	if groups == nil {
		groups = slices.Concat(s.Groups, s.AcrossCards)
	}
	for _, g := range groups {
		rows = append(rows, g.Rows...)
	}
	return rows
}

// mostCardsShown is how many cards keep their own tables after the one across them.
const mostCardsShown = 3

// shown gives the groups that a table has, and whether that leaves out cards.
func (s *Summary) shown() (groups []Group, abridged bool) {
	switch {
	case s.Levels != nil:
		return s.Levels, false
	case !s.Options.All && slices.ContainsFunc(s.AcrossCards, func(g Group) bool { return g.Cards > mostCardsShown }):
		return summary.Overview(s.Groups, s.AcrossCards), true
	}
	return slices.Concat(s.AcrossCards, s.Groups), false
}

// WriteTable prints the summary for a person, within 100 columns and without its warnings. Results across cards
// come first, and stand for the cards' own if there are many, unless Options.All is set.
func (s *Summary) WriteTable(w io.Writer) error {
	groups, abridged := s.shown()
	groups = s.besideAtlas(groups)
	err := table.WriteAtlas(w, s.shownCosts(), len(groups)+len(s.Fits) > 0)
	if err == nil {
		err = table.Write(w, groups, s.Fits, s.Options.All)
	}
	if err == nil && abridged {
		_, err = io.WriteString(w, "\nFor each card's own table: flipwatt analyze --all, or --format csv\n")
	}
	return err
}

// WriteLaTeX writes the groups of WriteTable as booktabs tables.
func (s *Summary) WriteLaTeX(w io.Writer) error {
	groups, _ := s.shown()
	return table.WriteLaTeX(w, s.shownCosts(), summary.TotalsFirst(s.besideAtlas(groups), s.Options.All))
}

// WriteCSV writes Rows. If there are fits, each row also has its setup's model and its pattern's held-out
// error, so that the output stays one table. Of an atlas and nothing else it writes Atlas, unless Options.All is set.
func (s *Summary) WriteCSV(w io.Writer) error {
	if len(s.Groups) > 0 && len(s.besideAtlas(s.Groups))+len(s.Fits) == 0 {
		return results.WriteCSV(w, s.Atlas)
	}
	return table.WriteCSV(w, s.Rows(), s.Fits)
}
