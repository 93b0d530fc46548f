package table

import (
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/atlas"
	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
)

// OfCosts has the sheets of some atlases.
func OfCosts(costs []atlas.Cost) []Sheet {
	return lists.Map(atlas.Sheets(costs), func(s atlas.Sheet) Sheet {
		return Sheet{Title: s.Title, Tables: [][]grid.Column{s.Columns()}, Notes: s.Notes(), Caveats: s.Notes()}
	})
}

// OfComparedCosts sets the costs at each level of a factor beside those at the reference.
func OfComparedCosts(costs []atlas.Cost, factor string) []Sheet {
	type cost = atlas.Cost
	// Each level follows its reference.
	var pairs [][2]cost
	var reference cost
	for _, c := range costs {
		if c.Level == c.Reference {
			reference = c
		} else {
			pairs = append(pairs, [2]cost{reference, c})
		}
	}
	title := func(p [2]cost) string {
		setup := summary.Without(p[1].Setup, factor, nil)
		if p[0].TempSetting != p[1].TempSetting {
			setup.TempSetting = ""
		}
		if setup.Workload = "atlas"; p[0].GPUUUID != p[1].GPUUUID {
			setup.GPUUUID = summary.AllCards
		}
		return setup.String() + ", by " + factor + ": " + p[1].Level + " against " + p[0].Level
	}
	return lists.Map(lists.Partition(pairs, title), func(pairs [][2]cost) Sheet {
		words := func(name, unit string, of func(p [2]cost) string) grid.Column {
			return grid.Column{Name: name, Unit: unit, Cells: lists.Map(pairs, of)}
		}
		difference := grid.Intervals("difference", "%", 1,
			lists.Map(pairs, func(p [2]cost) float64 { return p[1].DiffPct.Float64() }),
			lists.Map(pairs, func(p [2]cost) float64 { return p[1].CIHighPct.Float64() - p[1].DiffPct.Value }))
		notes := []string{"A cost is the slope of power over the rates, ± its 95% interval"}
		if !slices.ContainsFunc(pairs, func(p [2]cost) bool { return p[1].CIHighPct.Known }) {
			notes = append(notes, "The differences are those of these cards, and do not show how their models differ")
		}
		return Sheet{Title: title(pairs[0]), Notes: notes, Caveats: notes, Tables: [][]grid.Column{{
			words("part, pattern", "", func(p [2]cost) string { return p[0].Part + ", " + p[0].Pattern }),
			words("per", "", func(p [2]cost) string { return p[0].Per }),
			atlas.AlignSigns(words(pairs[0][0].Level, "pJ", func(p [2]cost) string { return atlas.Words(p[0]) })),
			atlas.AlignSigns(words(pairs[0][1].Level, "pJ", func(p [2]cost) string { return atlas.Words(p[1]) })),
			difference,
		}}}
	})
}
