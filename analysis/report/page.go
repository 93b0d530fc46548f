package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"slices"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/figure"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/table"
	"github.com/flipwatt/flipwatt/results"
)

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
	"filled": table.Filled, "heading": table.Heading, "rows": table.Rows, "notes": notes,
}).Parse(pageSource))

// A page is everything that page.html shows.
type page struct {
	Simulated bool
	Findings  []finding
	// MoreFindings says how many are left out.
	MoreFindings string
	Sections     []section
	Warnings     []analysis.Warning
	Methods      []string
	Sources      table.Sheet

	runs []*run
}

type section struct {
	ID, Title string
	Plots     []plot
	Tables    []table.Sheet
	// Omitted says what a large study's page leaves out of the section.
	Omitted string
	// Open is set if the section starts unfolded.
	Open bool
}

// A page shows no more than this of a large study, unless it is asked for all.
const (
	mostRuns      = 3  // whose trace, performance figures and dispatch histograms are shown
	mostCards     = 32 // in the section card by card
	mostCampaigns = 40 // in the findings and the methods
	mostPlots     = 12 // in a section
	mostTables    = 40 // in a section
	mostSources   = 100
	showAll       = "flipwatt report --all shows everything."
)

// abridge cuts a section down to what can be read.
func (sec *section) abridge() {
	plots, tables := len(sec.Plots)-mostPlots, len(sec.Tables)-mostTables
	sec.Plots, sec.Tables = sec.Plots[:min(len(sec.Plots), mostPlots)], sec.Tables[:min(len(sec.Tables), mostTables)]
	sec.Omitted = join(" and ", sec.Omitted, when(plots > 0, lists.Count(plots, "figure")),
		when(tables > 0, lists.Count(tables, "table")))
	sec.Omitted = around("Left out here: ", sec.Omitted, ". "+showAll)
}

// Contents says what a folded section holds.
func (sec section) Contents() string {
	return join(", ", when(len(sec.Plots) > 0, lists.Count(len(sec.Plots), "figure")),
		when(len(sec.Tables) > 0, lists.Count(len(sec.Tables), "table")))
}

// FoldsTables reports that the section's figures would be lost among its tables unless those start closed.
func (sec section) FoldsTables() bool {
	rows := 0
	for _, t := range sec.Tables {
		rows += len(t.Tables[0][0].Cells) + 3
	}
	return len(sec.Plots) > 0 && rows > 24
}

func newPage(s *analysis.Summary) (*page, error) {
	runs, err := loadRuns(s.Runs, s.Options.All)
	if err != nil {
		return nil, err
	}
	studies := studiesOf(runs)
	p := &page{Simulated: s.Simulated, Warnings: slices.Concat(failures(runs), s.Warnings), Methods: methods(studies, s),
		Sources: sourceTable(runs, s.Options.All), Findings: findings(s, studies), runs: runs}
	for _, r := range runs {
		p.Simulated = p.Simulated || r.simulated
	}
	if more := len(p.Findings) - mostCampaigns; more > 0 && !s.Options.All {
		p.Findings, p.MoreFindings = p.Findings[:mostCampaigns], "And "+lists.Count(more, "further campaign")+". "+showAll
	}
	p.layOut(s, figure.PageWidth)
	// The first section is that of the first finding. With many experiments, the findings are the overview.
	if len(p.Sections) > 0 && (len(studies) <= mostRuns || s.Factor != "") {
		p.Sections[0].Open = true
	}
	return p, checkOrigin(runs, p.Simulated)
}

// layOut makes the sections, with figures of a width.
func (p *page) layOut(s *analysis.Summary, width figure.Width) {
	p.Sections = sections(s, p.runs, width)
	p.numberPlots(width)
}

func sections(whole *analysis.Summary, runs []*run, width figure.Width) []section {
	s := besideAtlas(whole)
	st, groups := style{newColours(s.Groups), width}, overview(s)
	passedOver := func(file string) string {
		n := len(lists.Filter(runs, func(r *run) bool { return r.passedOver[file] }))
		return when(n > 0, lists.Count(n, "further run"))
	}
	all := []section{
		{ID: "levels", Title: "Conditions compared", Plots: st.levelPlots(s.Levels),
			Tables: append(table.OfComparedCosts(s.AtlasLevels, s.Factor), lists.Map(s.Levels, table.OfGroup)...)},
		atlasSection(whole, width),
		{ID: "differences", Title: "Energy", Plots: st.energyPlots(groups), Tables: lists.Map(groups, table.OfGroup)},
		{ID: "per-bit", Title: "Energy per bit", Plots: st.perBitPlots(groups)},
		{ID: "sweeps", Title: "Sweeps", Plots: sweepPlots(s, st.colours)},
		{ID: "trace", Title: "Power and temperature", Plots: tracePlots(runs, st.colours),
			Omitted: passedOver(results.SamplesFile)},
		{ID: "performance", Title: "Performance", Tables: metricTables(runs), Omitted: passedOver(results.MetricsFile)},
		{ID: "dispatch", Title: "Dispatch latency", Plots: dispatchPlots(runs), Omitted: passedOver(results.DispatchFile)},
	}
	// A fleet's report is about its cards first.
	at := 5
	if table.Tested(s.Cards) > 0 && s.Factor == "" {
		at = 0
	}
	all = slices.Insert(all, at, cardsSection(whole))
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
func (p *page) numberPlots(width figure.Width) {
	number, uses := 0, map[string]int{}
	for _, sec := range p.Sections {
		for i := range sec.Plots {
			plot := &sec.Plots[i]
			number++
			plot.Number, plot.Simulated, plot.Width = number, p.Simulated, width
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
