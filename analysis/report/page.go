package report

import (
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
	runs, err := loadRuns(s.Runs)
	if err != nil {
		return nil, err
	}
	groups := overview(s)
	p := &page{Simulated: s.Simulated, Warnings: slices.Concat(failures(runs), s.Warnings), Methods: methods(runs, s), Sources: sourceTable(runs)}
	for _, r := range runs {
		p.Simulated = p.Simulated || r.simulated
	}
	if err := checkOrigin(runs, p.Simulated); err != nil {
		return nil, err
	}
	p.Finding = finding(groups, runs, p.Simulated)
	p.Sections = slices.DeleteFunc([]section{
		{"differences", "Energy", differencePlots(groups), groupTables(groups)},
		{"sweeps", "Sweeps", sweepPlots(s), nil},
		{"trace", "Power and temperature", tracePlots(runs), nil},
		{"cards", "Card by card", forestPlots(s), groupTables(summary.PooledCards(s.Groups, s.AcrossCards))},
		{"performance", "Performance", nil, metricTables(runs)},
		{"dispatch", "Dispatch latency", dispatchPlots(runs), nil},
	}, func(sec section) bool { return len(sec.Plots)+len(sec.Tables) == 0 })
	p.numberPlots()
	return p, nil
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
