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
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/analysis/internal/table"
	"github.com/flipwatt/flipwatt/results"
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

// costs are those that the page shows: across cards where there are several, unless all are asked for.
func costs(s *analysis.Summary) []analysis.Cost {
	if s.Options.All {
		return slices.Concat(s.AtlasAcrossCards, s.Atlas)
	}
	return atlas.Overview(s.Atlas, s.AtlasAcrossCards)
}

// atlasSection takes a summary that still has the groups behind its costs.
func atlasSection(s *analysis.Summary, width figure.Width) section {
	shown, groups := costs(s), slices.Concat(s.AcrossCards, s.Groups)
	sec := section{ID: "atlas", Title: "Energy atlas", Tables: table.OfCosts(shown)}
	for _, sheet := range atlas.Sheets(shown) {
		sec.Plots = append(sec.Plots, plot{
			Heading: sheet.Title, Figure: figure.Figure{Chart: atlasChart(sheet, width)}, Name: "atlas", rows: sheet.Costs,
			Caption: "The energy of one more bit or operation in each part of the card, with its 95% interval.",
		})
		for parts := range slices.Chunk(sheet.Parts, figure.MaxTiles) {
			sec.Plots = append(sec.Plots, fitsPlot(sheet, parts, groups))
		}
	}
	return sec
}

// fitsPlot draws each cost's line among the mean power at each of its rates.
func fitsPlot(sheet atlas.Sheet, parts [][]analysis.Cost, groups []analysis.Group) plot {
	var tiles figure.Tiles
	var points []sweepPoint
	for _, part := range parts {
		chart := &figure.Plot{XLabel: "Rate (T" + part[0].Per + "/s)", YLabel: "Power (W)"}
		for i, c := range part {
			var means, line []figure.Point
			if high := c.RateHigh.Value; c.PJ.Known {
				line = []figure.Point{figure.At(0, c.BaseW.Value), figure.At(high, c.BaseW.Value+c.PJ.Value*high)}
			}
			for _, r := range summary.RowsOf(slices.DeleteFunc(slices.Clone(groups), func(g analysis.Group) bool {
				return g.GPUUUID != c.GPUUUID || !atlas.Covers(part[i:i+1], g.Setup)
			})) {
				if rate := r.PowerW.Float64() / cmp.Or(r.PJPerFLOP, r.PJPerBit).Float64(); r.Pattern == c.Pattern && rate > 0 {
					leakW := results.Some(c.WPerC.Float64() * (r.TempMeanC.Float64() - c.TempMeanC.Value)).Value
					means = append(means, figure.At(rate, r.PowerW.Value-leakW))
					points = append(points, sweepPoint{Curve: c.Part + ", " + c.Pattern, X: rate, Row: r})
				}
			}
			chart.Curve(sheet.Kinds[i], figure.Colour(i), means, line)
		}
		tiles = append(tiles, figure.Tile{Title: part[0].Part, Plot: chart})
	}
	return plot{Heading: sheet.Title, Figure: figure.Figure{Chart: tiles}, Name: "atlas-fits", rows: points,
		Caption: "Mean power at each rate, corrected for temperature where the costs are, and the lines whose slopes " +
			"are the costs. The means hold every trial, and the lines leave out those that were throttled."}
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

func atlasChart(sheet atlas.Sheet, width figure.Width) figure.Bars {
	return figure.NewBars(lists.Map(sheet.Parts, func(part []analysis.Cost) figure.Row {
		row := figure.Row{Axis: atlasAxis(part), Label: part[0].Part}
		for i, c := range part {
			row.Bars = append(row.Bars, figure.Bar{Value: c.PJ.Float64(), Low: c.PJLow.Float64(), High: c.PJHigh.Float64(),
				Text: atlas.Words(c), Colour: figure.Colour(i)})
		}
		return row
	}), width, sheet.Kinds...)
}

// atlasFinding names the part in which the data matters most, or is empty if no two costs of a part are known.
func atlasFinding(costs []analysis.Cost) (text string) {
	known := slices.DeleteFunc(slices.Clone(costs), func(c analysis.Cost) bool { return c.PJ.Value <= 0 })
	byCost := func(a, b analysis.Cost) int { return cmp.Compare(a.PJ.Value, b.PJ.Value) }
	widest := 1.0
	for _, part := range lists.Partition(known, func(c analysis.Cost) analysis.Setup { return c.Setup }) {
		least, most := slices.MinFunc(part, byCost), slices.MaxFunc(part, byCost)
		if ratio := most.PJ.Value / least.PJ.Value; ratio > widest && least.PJLow.Value >= 0 {
			widest = ratio
			text = fmt.Sprintf("the data mattered most in %s: one more %s cost %s pJ on %s, and %s pJ on %s (%s; 95%% intervals).",
				most.Part, cmp.Or(when(most.Per == atlas.PerBit, "bit"), "operation"),
				atlas.Words(most), most.Pattern, atlas.Words(least), least.Pattern, most.GPUName)
		}
	}
	return text
}
