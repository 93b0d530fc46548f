package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/figure"
	"github.com/flipwatt/flipwatt/analysis/internal/fleet"
	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/analysis/internal/table"
)

// cardsSection names the cards that need attention, and draws all those of a model in one figure.
func cardsSection(s *analysis.Summary) section {
	sec := section{ID: "cards", Title: "Card by card"}
	if troubled := table.Troubled(s.Cards); len(s.Cards) > 1 && len(troubled) > 0 {
		sec.Tables = []table.Sheet{sheetOf("Cards that need attention",
			grid.Words("Host", troubled, func(c analysis.Card) string { return c.Host }),
			grid.Words("UUID", troubled, func(c analysis.Card) string { return c.UUID }),
			grid.Words("Finding", troubled, table.Trouble))}
	}
	for _, cards := range lists.Partition(s.Cards, func(c analysis.Card) string { return c.Name }) {
		rows := summary.CardRows(cards, s.Groups)
		sets := fleet.Alike(slices.DeleteFunc(lists.Map(rows, func(r summary.CardRow) analysis.Row { return r.Row }),
			func(r analysis.Row) bool { return !r.PowerW.Known || summary.SharesJob(r.Setup) }))
		most := slices.Max(append(lists.Map(sets, func(set []analysis.Row) int { return len(set) }), 0))
		if most < 2 {
			continue
		}
		// Of the work that most cards ran, the hungriest shows most.
		set := slices.MaxFunc(slices.DeleteFunc(sets, func(set []analysis.Row) bool { return 2*len(set) <= most }),
			func(a, b []analysis.Row) int { return cmp.Compare(a[0].PowerW.Value, b[0].PowerW.Value) })
		sec.Plots = append(sec.Plots, plot{
			Heading: fmt.Sprintf("%d × %s, %s on %s", len(cards), cards[0].Name, set[0].Workload, set[0].Pattern),
			Figure:  figure.Figure{Chart: strips(cards, set)}, Name: "cards", rows: rows,
			Caption: "Each card against the median card, and its own difference in energy from " + baselineOf(set) +
				", with 95% intervals for up to 100 cards. A card that stands out is a square, at its worst on any pattern.",
		})
	}
	if len(s.Cards) <= mostCards || s.Options.All {
		shown := overview(s)
		isNew := func(g analysis.Group) bool {
			return !slices.ContainsFunc(shown, func(o analysis.Group) bool { return o.Setup == g.Setup && len(o.Rows) == len(g.Rows) })
		}
		sec.Tables = append(sec.Tables, lists.Map(lists.Filter(besideAtlas(s).Groups, isNew), table.OfGroup)...)
	} else {
		sec.Omitted = "each card’s own table"
	}
	return sec
}

// strips draws the cards' rows in a set, which lacks those that did not run its work.
func strips(cards []analysis.Card, set []analysis.Row) (chart figure.Stack) {
	rows := map[string]analysis.Row{}
	for _, r := range set {
		rows[r.GPUUUID] = r
	}
	add := func(axis string, of func(c analysis.Card, r analysis.Row) figure.Item) {
		items := lists.Map(cards, func(c analysis.Card) figure.Item { return of(c, rows[c.UUID]) })
		for i := range items {
			items[i].X = float64(i + 1)
		}
		if slices.ContainsFunc(items, func(item figure.Item) bool { return !math.IsNaN(item.Y) }) {
			chart = append(chart, &figure.Plot{XLabel: "Card, in order of host and UUID", YLabel: axis})
			chart[len(chart)-1].Items(items)
		}
	}
	for _, f := range fleet.Figures {
		values := slices.Sorted(slices.Values(lists.Finite(lists.Map(set, f.Of))))
		if len(values) == 0 {
			continue
		}
		median := stat.Quantile(0.5, stat.Empirical, values, nil)
		add(fmt.Sprintf("%s%s (%s)", strings.ToUpper(f.Name[:1]), f.Name[1:], strings.TrimSpace(f.Unit)),
			func(c analysis.Card, r analysis.Row) figure.Item {
				item := figure.Item{Point: figure.At(0, f.Difference(f.Of(r), median))}
				for _, o := range c.Outliers {
					if o.Figure == f.Name && (item.Label == "" || math.Abs(o.Difference) > math.Abs(item.Y)) {
						item.Y, item.Label = o.Difference, c.Host+" "+summary.ShortID(c.UUID)
					}
				}
				return item
			})
	}
	add("Difference (%)", func(_ analysis.Card, r analysis.Row) figure.Item { return figure.Item{Point: leadAt(0, r)} })
	var troubled []float64
	for i, c := range cards {
		if c.Status != summary.CardOK && c.Status != summary.CardUnfinished {
			troubled = append(troubled, float64(i+1))
		}
	}
	chart.Mark("failed, lost or with a sensor fault", troubled)
	return chart
}
