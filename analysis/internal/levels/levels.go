// Package levels compares runs under different conditions, pattern by pattern. Such runs share no rounds, so
// nothing cancels: the intervals hold the variation of the card's own power between runs, and between cards.
package levels

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/atlas"
	"github.com/flipwatt/flipwatt/analysis/internal/between"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/paired"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// A member is a group of trials at one level.
type member struct {
	*dataset.Group
	level string
	// cost is set where atlases are compared. The group then has only its setup.
	cost *atlas.Cost
}

// A comparer collects the comparisons of some levels with a reference.
type comparer struct {
	factor, reference string
	setting           between.Setting
	// Levels are compared only if they agree in work. They may differ in conditions.
	work, conditions []summary.Facet
	groups           []summary.Group
	costs            []atlas.Cost
	costRows         []summary.Row
	compared         map[*dataset.Series]bool
	// doubts has the kinds and messages of warnings, of which many comparisons can share one.
	doubts []summary.Warning
}

// factors are the columns whose levels can be compared.
var factors = []string{"label", "power_limit_w", "driver", "workload", "gpu_name", "temp_setting", "ecc", "host"}

// conditions may differ from level to level, with a warning.
var conditions = append(slices.Clone(summary.ConditionFacets), summary.TempFacet)

// noLevel is the level of trials whose cell is empty.
const noLevel = "none"

// A Comparison is what By finds.
type Comparison struct {
	Factor string
	// Groups has one for each setup that has the reference and another level.
	Groups []summary.Group
	// Costs has, for each part and pattern of an atlas, the reference and then the other levels. CostRows has their
	// differences in the form that a gate takes.
	Costs    []atlas.Cost
	CostRows []summary.Row
	Warnings []summary.Warning
}

// By compares the levels of a factor, given as FACTOR or FACTOR=REFERENCE, in some groups and costs. Without a
// reference it is the first level among them.
func By(spec string, groups []*dataset.Group, costs []atlas.Cost, cards map[string]*dataset.Card,
	setting between.Setting) (*Comparison, error) {
	name, reference, _ := strings.Cut(spec, "=")
	name = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_")
	if !slices.Contains(factors, name) {
		return nil, results.BadInput.Errorf("--by %s: choose one of %s", spec, strings.Join(factors, ", "))
	}
	all := slices.Concat(summary.WorkFacets, conditions,
		[]summary.Facet{{Column: "host", Value: func(s summary.Setup) string { return cards[s.GPUUUID].Host }}})
	factor := all[slices.IndexFunc(all, func(f summary.Facet) bool { return f.Column == name })]
	newMember := func(g *dataset.Group) member { return member{Group: g, level: cmp.Or(factor.Value(g.Setup), noLevel)} }
	members := lists.Map(Wholes(groups), newMember)
	ofGroups := len(members)
	for i, cost := range costs {
		members = append(members, newMember(&dataset.Group{Key: dataset.Key{Setup: cost.Setup}}))
		members[len(members)-1].cost = &costs[i]
	}
	found := lists.Map(byLevel(members), func(same []member) string { return same[0].level })
	if len(found) < 2 {
		return nil, results.BadInput.Errorf("--by %s needs runs with two levels or more, and these have only %q",
			name, found)
	}
	reference, known := findLevel(name, found, cmp.Or(strings.TrimSpace(reference), found[0]))
	if !known {
		return nil, results.BadInput.Errorf("--by %s: no trial has that level; choose one of %s", spec,
			lists.Abridge(found))
	}
	c := newComparer(name, reference, setting)
	c.compare(members[:ofGroups], c.compareGroups)
	if c.compare(members[ofGroups:], c.compareCosts); c.groups == nil && c.costs == nil {
		return nil, results.BadInput.Errorf("--by %s: no pattern ran at %s and at another level with "+
			"everything else alike; see how the runs differ without --by", name, reference)
	}
	return &Comparison{name, c.groups, c.costs, c.costRows, c.warnings()}, nil
}

// Wholes leaves out the cards for which a total stands. They ran one program, so they are no separate observations.
func Wholes(groups []*dataset.Group) []*dataset.Group {
	return slices.DeleteFunc(slices.Clone(groups), func(g *dataset.Group) bool { return summary.IsPart(g.Setup) })
}

// findLevel allows any letter case, and a unit after a number, unless that is ambiguous.
func findLevel(factor string, levels []string, wanted string) (string, bool) {
	if slices.Contains(levels, wanted) {
		return wanted, true
	}
	if factor == "power_limit_w" || factor == "temp_setting" {
		if number, err := strconv.ParseFloat(strings.TrimRight(wanted, " °CcWw"), 64); err == nil {
			wanted = results.Some(number).String()
		}
	}
	matches := lists.Filter(levels,
		func(level string) bool { return strings.EqualFold(level, wanted) })
	return cmp.Or(matches...), len(matches) == 1
}

// Sides is what Compare finds.
type Sides struct {
	// Groups have, for each pattern, A's row and then B's.
	Groups []summary.Group
	// OnlyA and OnlyB have the means of the patterns that the other side has nothing like.
	OnlyA, OnlyB []summary.Row
	Warnings     []summary.Warning
}

// Compare sets the runs b against the runs a, as the levels "B" and "A". The user has chosen both sides, so they
// may differ in the model of card as in any other condition.
func Compare(a, b []*dataset.Group) Sides {
	c := newComparer("label", "A", between.Setting{})
	c.work, c.conditions = without(c.work, summary.ModelFacet.Column), append(c.conditions, summary.ModelFacet)
	c.compare(slices.Concat(
		lists.Map(a, func(g *dataset.Group) member { return member{Group: g, level: "A"} }),
		lists.Map(b, func(g *dataset.Group) member { return member{Group: g, level: "B"} })), c.compareGroups)
	return Sides{c.groups, c.leftOut(a), c.leftOut(b), c.warnings()}
}

func newComparer(factor, reference string, setting between.Setting) *comparer {
	c := &comparer{factor: factor, reference: reference, setting: setting, compared: map[*dataset.Series]bool{},
		work: without(summary.WorkFacets, factor), conditions: without(conditions, factor)}
	if factor == "workload" {
		c.conditions = without(c.conditions, "kernel_sha256")
	}
	return c
}

// leftOut gives the means of the groups' patterns that no comparison has used.
func (c *comparer) leftOut(groups []*dataset.Group) (rows []summary.Row) {
	for _, g := range groups {
		for _, series := range g.Sorted {
			if !c.compared[series] && series.Pattern != results.ControlPattern {
				row := summary.Row{Setup: g.Setup, Pattern: series.Pattern}
				series.Means.Store(&row)
				rows = append(rows, row)
			}
		}
	}
	return rows
}

func byLevel(members []member) [][]member {
	return lists.Partition(members, func(m member) string { return m.level })
}

func without(facets []summary.Facet, column string) []summary.Facet {
	return slices.DeleteFunc(slices.Clone(facets), func(f summary.Facet) bool { return f.Column == column })
}

func byFacets(members []member, facets []summary.Facet) [][]member {
	return lists.Partition(members, func(m member) string {
		return fmt.Sprintf("%q", lists.Map(facets, func(f summary.Facet) string { return f.Value(m.Setup) }))
	})
}

// compare matches the levels by their work, and by the conditions that vary within a level. A condition that
// varies only from level to level, such as the ECC mode behind two labels, is part of what is compared.
func (c *comparer) compare(members []member, alike func(reference []member, levels [][]member, named []summary.Facet)) {
	for _, sameWork := range byFacets(members, c.work) {
		varying := lists.Filter(c.conditions, func(f summary.Facet) bool {
			return slices.ContainsFunc(byLevel(sameWork),
				func(level []member) bool { return len(byFacets(level, []summary.Facet{f})) > 1 })
		})
		for _, matched := range byFacets(sameWork, varying) {
			levels := byLevel(matched)
			at := slices.IndexFunc(levels, func(level []member) bool { return level[0].level == c.reference })
			if at < 0 || len(levels) == 1 {
				c.unmatched(matched[0].String())
				continue
			}
			reference := levels[at]
			alike(reference, slices.Delete(levels, at, at+1), varying)
		}
	}
}

func (c *comparer) compareGroups(reference []member, levels [][]member, named []summary.Facet) {
	out := summary.Group{Setup: summary.Without(reference[0].Setup, c.factor, named), Factor: c.factor}
	cards, groups := map[string]bool{}, []*dataset.Group{}
	for _, m := range slices.Concat(reference, slices.Concat(levels...)) {
		if m.TempSetting != out.TempSetting {
			out.TempSetting = ""
		}
		cards[summary.Hardware(m.Setup)], out.Rounds, groups = true, out.Rounds+len(m.Rounds), append(groups, m.Group)
	}
	if out.Cards = len(cards); out.Cards > 1 {
		out.GPUUUID = summary.AllCards
	}
	var found []paired.Result
	for _, pattern := range dataset.PatternsOf(groups) {
		if pattern != results.ControlPattern || reference[0].ControlOf == pattern { // A control repeats a pattern that is there.
			found = append(found, c.patternRows(pattern, reference, levels)...)
		}
	}
	if out.Rows = paired.Rows(found, ""); found != nil {
		c.groups = append(c.groups, out)
	}
}

// patternRows gives the reference's row and one for each level that has the pattern, or nothing if none has.
func (c *comparer) patternRows(pattern string, reference []member, levels [][]member) (rows []paired.Result) {
	a := newSide(pattern, reference, c.setting)
	for _, level := range levels {
		if b := newSide(pattern, level, c.setting); a != nil && b != nil {
			rows = append(rows, c.difference(a, b))
		}
	}
	if rows == nil {
		c.unmatched(reference[0].Workload + ", " + pattern)
		return nil
	}
	for _, m := range slices.Concat(reference, slices.Concat(levels...)) {
		c.compared[m.Patterns[pattern]] = true
	}
	return slices.Insert(rows, 0, a.means(c.reference))
}

func (c *comparer) unmatched(what string) {
	c.doubt("unmatched", "left out of the comparison, with nothing like it at the reference or at another level: "+what,
		"Run the same campaign at every level")
}

func (c *comparer) doubt(kind, message, remedy string) {
	c.doubts = append(c.doubts, summary.Warning{Kind: kind, Message: message, Remedy: remedy})
}

// warnings gives the first doubt of those that share a remedy.
func (c *comparer) warnings() []summary.Warning {
	return lists.Map(lists.Partition(c.doubts, func(w summary.Warning) string { return w.Remedy }),
		func(same []summary.Warning) summary.Warning {
			w := same[0]
			if more := len(lists.Distinct(same)) - 1; more > 0 {
				w.Message += fmt.Sprintf(" (and %d more)", more)
			}
			return w
		})
}
