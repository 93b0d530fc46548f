package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/atlas"
	"github.com/flipwatt/flipwatt/analysis/internal/figure"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
)

// besideAtlas returns the summary without the groups that its costs stand for, unless all are asked for.
func besideAtlas(s *analysis.Summary) *analysis.Summary {
	if s.Options.All {
		return s
	}
	rest := *s
	rest.Groups, rest.AcrossCards = atlas.Without(s.Atlas, s.Groups), atlas.Without(s.Atlas, s.AcrossCards)
	return &rest
}

func atlasSection(costs []analysis.Cost) section {
	sec := section{ID: "atlas", Title: "Energy atlas"}
	for _, sheet := range atlas.Sheets(costs) {
		sec.Tables = append(sec.Tables, atlasTable(sheet))
		sec.Plots = append(sec.Plots, plot{
			Figure: figure.Figure{Heading: sheet.Title, Chart: atlasChart(sheet)},
			Name:   "atlas", rows: sheet.Costs,
			Caption: "The energy of one more bit or operation in each part of the card. " +
				strings.Join(sheet.Notes(), ". ") + ".",
		})
	}
	return sec
}

func atlasTable(sheet atlas.Sheet) table {
	t := table{Caption: sheet.Title, Rows: make([][]string, len(sheet.Parts))}
	for i, c := range sheet.Columns() {
		title := strings.ToUpper(c.Name[:1]) + c.Name[1:]
		if c.Unit != "" { // a pattern keeps its spelling
			title = fmt.Sprintf("%s (%s)", c.Name, c.Unit)
		}
		t.Columns = append(t.Columns, column{title, i == 0})
		for row, cell := range c.Cells {
			t.Rows[row] = append(t.Rows[row], cell)
		}
	}
	return t
}

// atlasAxis sorts the parts onto scales, since tensor cores cost a tenth of other arithmetic.
func atlasAxis(row []analysis.Cost) string {
	switch {
	case row[0].Per == atlas.PerBit:
		return "Reading (pJ per bit)"
	case strings.HasPrefix(row[0].Part, "mma"):
		return "Tensor cores (pJ per operation)"
	}
	return "Arithmetic in registers (pJ per operation)"
}

func atlasChart(sheet atlas.Sheet) figure.Clusters {
	bar := func(c analysis.Cost) figure.Estimate {
		return figure.Estimate{
			Value: c.PJ.Float64(), Low: c.PJLow.Float64(), High: c.PJHigh.Float64(), Text: atlas.Words(c),
		}
	}
	chart := figure.Clusters{Series: sheet.Kinds}
	for _, parts := range lists.Partition(sheet.Parts, atlasAxis) {
		rows := lists.Map(parts, func(row []analysis.Cost) figure.Group {
			return figure.Group{Title: row[0].Part, Rows: lists.Map(row, bar)}
		})
		chart.Panels = append(chart.Panels, figure.Panel{Axis: atlasAxis(parts[0]), Rows: rows})
	}
	return chart
}

// atlasFinding names the part in which the data matters most, or is empty if no two costs of a part are known.
func atlasFinding(costs []analysis.Cost, simulated bool) string {
	known := slices.DeleteFunc(slices.Clone(costs), func(c analysis.Cost) bool { return c.PJLow.Value <= 0 })
	byCost := func(a, b analysis.Cost) int { return cmp.Compare(a.PJ.Value, b.PJ.Value) }
	text, widest := "", 1.0
	for _, part := range lists.Partition(known, func(c analysis.Cost) analysis.Setup { return c.Setup }) {
		least, most := slices.MinFunc(part, byCost), slices.MaxFunc(part, byCost)
		if ratio := most.PJ.Value / least.PJ.Value; ratio > widest {
			widest = ratio
			text = fmt.Sprintf("the data mattered most in %s: "+
				"one more %s cost %s pJ on %s, and %s pJ on %s (%s; 95%% intervals).",
				most.Part, when(most.Per == atlas.PerBit, "bit")+when(most.Per == atlas.PerOp, "operation"),
				atlas.Words(most), most.Pattern, atlas.Words(least), least.Pattern, most.GPUName)
		}
	}
	return around(when(simulated, "In this simulation, ")+when(!simulated, "In these results, "), text, "")
}
