package atlas

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// So many kinds of data fit beside each other on a page, if their names have so many characters together.
const mostKinds, mostNameRunes = 4, 60

// ownNormal is the kind that stands for normal values of each part's own type.
const ownNormal = "normal"

// A Sheet is the costs of one card under one condition, as tables and figures show them.
type Sheet struct {
	Title string
	// Kinds are the patterns, where normal stands for each part's own type.
	Kinds []string
	// Parts has a row for each, with a cost for each kind. One that was not measured has no pattern.
	Parts [][]Cost
	// Costs are those of Parts that were measured.
	Costs []Cost
}

// Sheets lays the costs out, on as many sheets as it takes.
func Sheets(costs []Cost) (sheets []Sheet) {
	whole := func(c Cost) summary.Setup { c.Workload = "atlas"; return c.Setup }
	for _, card := range lists.Partition(costs, whole) {
		parts, kindOf := lists.Partition(card, func(c Cost) string { return c.Part }), naming(card)
		kinds := lists.Map(lists.Partition(card, kindOf), func(alike []Cost) string { return kindOf(alike[0]) })
		longest := slices.Max(lists.Map(kinds, utf8.RuneCountInString))
		for some := range slices.Chunk(kinds, min(mostKinds, max(1, mostNameRunes/max(1, longest)))) {
			s := Sheet{Title: whole(card[0]).String(), Kinds: some}
			if card[0].GPUUUID == summary.AllCards {
				s.Title += ", across " + lists.Count(card[0].Cards, "card")
			}
			for _, part := range parts {
				row := slices.Repeat([]Cost{{Part: part[0].Part, Per: part[0].Per}}, len(some))
				for _, c := range part {
					if i := slices.Index(some, kindOf(c)); i >= 0 {
						row[i], s.Costs = c, append(s.Costs, c)
					}
				}
				s.Parts = append(s.Parts, row)
			}
			sheets = append(sheets, s)
		}
	}
	return sheets
}

// naming calls normal values of every type normal, unless some part has two types of them or all have the same.
func naming(costs []Cost) func(Cost) string {
	isNormal := func(c Cost) bool {
		return strings.HasPrefix(c.Pattern, "normal:") && !strings.ContainsAny(c.Pattern, "+ ")
	}
	normals := lists.Filter(costs, isNormal)
	merged := len(lists.Partition(normals, func(c Cost) string { return c.Part })) == len(normals) &&
		len(lists.Partition(normals, func(c Cost) string { return c.Pattern })) > 1
	return func(c Cost) string {
		if merged && isNormal(c) {
			return ownNormal
		}
		return c.Pattern
	}
}

// Columns is the sheet as a table.
func (s Sheet) Columns() []grid.Column {
	columns := []grid.Column{
		{Name: "part", Cells: lists.Map(s.Parts, func(row []Cost) string { return row[0].Part })},
		{Name: "rates", Minor: true, Cells: lists.Map(s.Parts, rateWords)},
		{Name: "per", Cells: lists.Map(s.Parts, func(row []Cost) string { return row[0].Per })},
	}
	for i, kind := range s.Kinds {
		cells := lists.Map(s.Parts, func(row []Cost) string { return Words(row[i]) })
		columns = append(columns, AlignSigns(grid.Column{Name: kind, Unit: "pJ", Cells: cells}))
	}
	return columns
}

// AlignSigns pads the cells so that, set flush right, their ± stand above each other.
func AlignSigns(c grid.Column) grid.Column {
	after := func(cell string) int { _, half, _ := strings.Cut(cell, "±"); return len(half) }
	widest := slices.Max(lists.Map(c.Cells, after))
	for i, cell := range c.Cells {
		if cell != "" {
			c.Cells[i] += strings.Repeat(" ", widest-after(cell))
		}
	}
	return c
}

// Words gives a cost with its interval, to three digits or as many as the interval needs to show.
func Words(c Cost) string {
	if !c.PJ.Known {
		return ""
	}
	half := c.PJHigh.Float64() - c.PJ.Value
	places := max(grid.Decimals(math.Abs(c.PJ.Value), 3), grid.Decimals(results.Some(half).Value, 1))
	if math.IsNaN(half) {
		return fmt.Sprintf("%.*f", places, c.PJ.Value)
	}
	return fmt.Sprintf("%.*f ± %.*f", places, c.PJ.Value, places, half)
}

// rateWords gives the range of a part's rates, in bytes for a memory.
func rateWords(row []Cost) string {
	var rates []float64
	for _, c := range row {
		rates = append(rates, c.RateLow.Float64(), c.RateHigh.Float64())
	}
	if rates = lists.Finite(rates); len(rates) == 0 {
		return ""
	}
	low, high, unit := slices.Min(rates), slices.Max(rates), "Top/s"
	if row[0].Per == PerBit {
		low, high, unit = low/8, high/8, "TB/s"
	}
	places := grid.Decimals(high, 2)
	return fmt.Sprintf("%.*f to %.*f %s", places, low, places, high, unit)
}

// Notes say how to read the sheet. Each is a sentence without its full stop.
func (s Sheet) Notes() []string {
	notes := []string{"A cost is the slope of power over the rates, ± its 95% interval. A multiply-add is 2 ops"}
	if slices.Contains(s.Kinds, ownNormal) {
		notes = append(notes, "Normal values are of a different type from part to part; the CSV names each")
	}
	var baseW, tempC, wPerC, betweenPct stats.Sum
	var spanC float64
	var runs int
	for _, c := range s.Costs {
		baseW.Add(c.BaseW.Float64())
		betweenPct.Add(100 * c.BetweenRunSDPJ.Float64() / math.Abs(c.PJ.Value))
		tempC.Add(c.TempMeanC.Float64())
		wPerC.Add(c.WPerC.Float64())
		spanC, runs = max(spanC, c.TempSpanC.Value), max(runs, c.Runs)
	}
	if baseW.N > 0 {
		notes = append(notes,
			fmt.Sprintf("At a rate of 0 the lines give %.0f W on average, which is in no cost", baseW.Mean()))
	}
	if betweenPct.N > 0 {
		notes = append(notes, fmt.Sprintf("From %s; intervals include a variation between runs (SD %s)",
			lists.Count(runs, "run"), grid.Percent(betweenPct.Mean())))
	}
	if wPerC.N > 0 {
		notes = append(notes, fmt.Sprintf(
			"Costs are for a die at %.1f °C, to which each trial is corrected by a measured %.2f W/°C", tempC.Mean(), wPerC.Mean()))
	} else if tempC.N > 0 {
		notes = append(notes, fmt.Sprintf(
			"The die was at %.1f °C on average, and within %.1f °C over the rates of each cost", tempC.Mean(), spanC))
	}
	return notes
}
