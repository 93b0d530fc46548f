package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"slices"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Parse(pageSource))

// A page is everything that page.html shows.
type page struct {
	Simulated bool
	Finding   string
	Sections  []section
	Warnings  []analysis.Warning
	Methods   []string
	Sources   table
}

type section struct {
	ID, Title string
	Plots     []plot
	Tables    []table
	// Omitted says what a large study's page leaves out of the section.
	Omitted string
}

// A page shows no more than this of a large study, unless it is asked for all.
const (
	mostRuns      = 3  // whose trace, performance figures and dispatch histograms are shown
	mostCards     = 32 // in the section card by card
	mostCampaigns = 8  // in the methods
	mostPlots     = 12 // in a section
	mostTables    = 40 // in a section
	mostSources   = 100
	showAll       = "flipwatt report --all shows everything."
)

// abridge cuts a section down to what can be read.
func (sec *section) abridge() {
	plots, tables := len(sec.Plots)-mostPlots, len(sec.Tables)-mostTables
	sec.Plots, sec.Tables = sec.Plots[:min(len(sec.Plots), mostPlots)], sec.Tables[:min(len(sec.Tables), mostTables)]
	sec.Omitted = join(" and ", sec.Omitted, when(plots > 0, count(plots, "figure")),
		when(tables > 0, count(tables, "table")))
	sec.Omitted = around("Left out here: ", sec.Omitted, ". "+showAll)
}

// FoldsTables reports that the section's figures would be lost among its tables unless those start closed.
func (sec section) FoldsTables() bool {
	rows := 0
	for _, t := range sec.Tables {
		rows += len(t.Rows) + 3
	}
	return len(sec.Plots) > 0 && rows > 24
}

func newPage(s *analysis.Summary) (*page, error) {
	runs, err := loadRuns(s.Runs, s.Options.All)
	if err != nil {
		return nil, err
	}
	s = besideAtlas(s)
	groups := overview(s)
	p := &page{Simulated: s.Simulated, Warnings: slices.Concat(failures(runs), s.Warnings), Methods: methods(runs, s),
		Sources: sourceTable(runs)}
	for _, r := range runs {
		p.Simulated = p.Simulated || r.simulated
	}
	if err := checkOrigin(runs, p.Simulated); err != nil {
		return nil, err
	}
	p.Finding = finding(groups, runs, p.Simulated)
	p.Finding = cmp.Or(atlasFinding(s.Atlas, p.Simulated), p.Finding)
	if len(compared(s.Levels)) > 0 {
		p.Finding = finding(s.Levels, runs, p.Simulated)
	}
	p.Sections = sections(s, groups, runs)
	if rows := p.Sources.Rows; len(rows) > mostSources && !s.Options.All {
		p.Sources.Rows, p.Sources.Caption = rows[:mostSources],
			fmt.Sprintf("Sources: the first %d of %d", mostSources, len(rows))
	}
	p.numberPlots()
	return p, nil
}

func sections(s *analysis.Summary, groups []analysis.Group, runs []*run) []section {
	c := newColours(s.Groups)
	passedOver := func(file string) string {
		n := len(slices.DeleteFunc(slices.Clone(runs), func(r *run) bool { return !r.passedOver[file] }))
		return when(n > 0, count(n, "further run"))
	}
	cards := section{ID: "cards", Title: "Card by card"}
	if s.Options.All || !slices.ContainsFunc(s.AcrossCards,
		func(g analysis.Group) bool { return g.Cards > mostCards }) {
		cards.Plots, cards.Tables = forestPlots(s, c), groupTables(summary.PooledCards(s.Groups, s.AcrossCards))
	} else {
		cards.Omitted = "each card’s own results"
	}
	all := []section{
		{"levels", "Conditions compared", levelPlots(s.Levels, c), groupTables(s.Levels), ""},
		atlasSection(s.Atlas),
		{"differences", "Energy", differencePlots(groups, c), groupTables(groups), ""},
		{"per-bit", "Energy per bit", perBitPlots(groups, c), nil, ""},
		{"sweeps", "Sweeps", sweepPlots(s, c), nil, ""},
		{"trace", "Power and temperature", tracePlots(runs, c), nil, passedOver(results.SamplesFile)},
		cards,
		{"performance", "Performance", nil, metricTables(runs), passedOver(results.MetricsFile)},
		{"dispatch", "Dispatch latency", dispatchPlots(runs), nil, passedOver(dispatchFile)},
	}
	for i := range all {
		if !s.Options.All {
			all[i].abridge()
		}
	}
	return slices.DeleteFunc(all,
		func(sec section) bool { return len(sec.Plots)+len(sec.Tables) == 0 && sec.Omitted == "" })
}

// failures warns of the runs that broke or failed a verification, which the analysis of trials cannot see.
func failures(runs []*run) (warnings []analysis.Warning) {
	for _, r := range runs {
		if r.Manifest != nil && r.Manifest.Status == results.StatusFailed {
			warnings = append(warnings, analysis.Warning{
				Message: "The run in " + r.name() + " failed" + around(": ", r.Manifest.Error, ""),
				Remedy:  "Remove the cause and run it again before you quote its figures",
			})
		}
	}
	return warnings
}

// numberPlots gives each plot its number and a name of its own, and marks all of them if simulated.
func (p *page) numberPlots() {
	number, uses := 0, map[string]int{}
	for _, sec := range p.Sections {
		for i := range sec.Plots {
			plot := &sec.Plots[i]
			number++
			plot.Number, plot.Simulated = number, p.Simulated
			if uses[plot.Name]++; uses[plot.Name] > 1 {
				plot.Name = fmt.Sprint(plot.Name, "-", uses[plot.Name])
			}
		}
	}
}

// Inline is the plot as part of the page. The SVG canvas has escaped all text in it.
func (p plot) Inline() (template.HTML, error) {
	svg, err := p.SVG()
	return template.HTML(svg), err
}
