// Package levels compares runs under different conditions, pattern by pattern. Such runs share no rounds, so
// nothing cancels: the intervals hold the variation of the card's own power between runs, and between cards.
package levels

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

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
}

// A comparer collects the comparisons of some levels with a reference.
type comparer struct {
	factor, reference string
	setting           between.Setting
	groups            []summary.Group
	// doubts has the kinds and messages of warnings, of which many comparisons can share one.
	doubts []summary.Warning
}

// factors are the columns whose levels can be compared.
var factors = []string{"label", "power_limit_w", "driver", "workload", "gpu_name", "temp_setting", "ecc"}

// noLevel is the level of trials whose cell is empty.
const noLevel = "none"

// By compares the levels of a factor, given as FACTOR or FACTOR=REFERENCE. Without a reference it is the first
// level in the groups. It returns a group for each setup that has the reference and another level.
func By(spec string, groups []*dataset.Group, setting between.Setting) ([]summary.Group, []summary.Warning, error) {
	name, reference, _ := strings.Cut(spec, "=")
	name = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_")
	if !slices.Contains(factors, name) {
		return nil, nil, results.BadInput.Errorf("--by %s: choose one of %s", spec, strings.Join(factors, ", "))
	}
	all := slices.Concat(summary.WorkFacets, summary.ConditionFacets)
	factor := all[slices.IndexFunc(all, func(f summary.Facet) bool { return f.Column == name })]
	members := lists.Map(groups,
		func(g *dataset.Group) member { return member{g, cmp.Or(factor.Value(g.Setup), noLevel)} })
	found := lists.Map(byLevel(members), func(same []member) string { return same[0].level })
	if len(found) < 2 {
		return nil, nil, results.BadInput.Errorf("--by %s needs runs with two levels or more, and these have only %q",
			name, found)
	}
	reference, known := findLevel(name, found, cmp.Or(strings.TrimSpace(reference), found[0]))
	if !known {
		return nil, nil, results.BadInput.Errorf("--by %s: no trial has that level; choose one of %s", spec,
			lists.Abridge(found))
	}
	c := comparer{factor: name, reference: reference, setting: setting}
	if c.compare(members); c.groups == nil {
		return nil, nil, results.BadInput.Errorf("--by %s: no pattern ran at %s and at another level with "+
			"everything else "+
			"alike; see how the runs differ without --by", name, reference)
	}
	return c.groups, c.warnings(), nil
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
	matches := slices.DeleteFunc(slices.Clone(levels),
		func(level string) bool { return !strings.EqualFold(level, wanted) })
	return cmp.Or(matches...), len(matches) == 1
}

// Compare sets the runs b against the runs a, as the levels "B" and "A". It returns no group if they have no
// pattern in common on one model of card, workload, size and temperature setting.
func Compare(a, b []*dataset.Group, setting between.Setting) ([]summary.Group, []summary.Warning) {
	c := comparer{factor: "label", reference: "A", setting: setting}
	c.compare(slices.Concat(
		lists.Map(a, func(g *dataset.Group) member { return member{g, "A"} }),
		lists.Map(b, func(g *dataset.Group) member { return member{g, "B"} })))
	return c.groups, c.warnings()
}

func byLevel(members []member) [][]member {
	return lists.Partition(members, func(m member) string { return m.level })
}

// others leaves the factor out of some facets.
func (c *comparer) others(facets []summary.Facet) []summary.Facet {
	return slices.DeleteFunc(slices.Clone(facets), func(f summary.Facet) bool {
		return f.Column == c.factor || c.factor == "workload" && f.Column == "kernel_sha256"
	})
}

func byFacets(members []member, facets []summary.Facet) [][]member {
	return lists.Partition(members, func(m member) string {
		return fmt.Sprintf("%q", lists.Map(facets, func(f summary.Facet) string { return f.Value(m.Setup) }))
	})
}

// compare matches the levels by their work, and by the conditions that vary within a level. A condition that
// varies only from level to level, such as the ECC mode behind two labels, is part of what is compared.
func (c *comparer) compare(members []member) {
	for _, sameWork := range byFacets(members, c.others(summary.WorkFacets)) {
		levels := byLevel(sameWork)
		varying := slices.DeleteFunc(c.others(summary.ConditionFacets), func(f summary.Facet) bool {
			return !slices.ContainsFunc(levels,
				func(level []member) bool { return len(byFacets(level, []summary.Facet{f})) > 1 })
		})
		for _, alike := range byFacets(sameWork, varying) {
			c.compareAlike(byLevel(alike), varying)
		}
	}
}

func (c *comparer) compareAlike(levels [][]member, named []summary.Facet) {
	at := slices.IndexFunc(levels, func(level []member) bool { return level[0].level == c.reference })
	if at < 0 || len(levels) == 1 {
		c.unmatched(levels[0][0].String())
		return
	}
	reference := levels[at]
	levels = slices.Delete(levels, at, at+1)
	out := summary.Group{Setup: summary.Without(reference[0].Setup, c.factor, named), Factor: c.factor}
	cards, patterns := map[string]bool{}, map[string]bool{}
	for _, m := range slices.Concat(reference, slices.Concat(levels...)) {
		cards[m.GPUUUID], out.Rounds = true, out.Rounds+len(m.Rounds)
		for pattern := range m.Patterns {
			patterns[pattern] = true
		}
	}
	if out.Cards = len(cards); out.Cards > 1 {
		out.GPUUUID = summary.AllCards
	}
	if reference[0].ControlOf != results.ControlPattern {
		delete(patterns, results.ControlPattern) // It repeats a pattern that is there.
	}
	for _, pattern := range dataset.SortPatterns(slices.Collect(maps.Keys(patterns)), reference[0].Baseline) {
		out.Rows = append(out.Rows, c.patternRows(pattern, reference, levels)...)
	}
	if paired.Adjust(out.Rows); out.Rows != nil {
		c.groups = append(c.groups, out)
	}
}

// patternRows gives the reference's row and one for each level that has the pattern, or nothing if none has.
func (c *comparer) patternRows(pattern string, reference []member, levels [][]member) (rows []summary.Row) {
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
	return slices.Insert(rows, 0, a.row(c.reference))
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
			if more := len(lists.Partition(same, summary.Warning.String)) - 1; more > 0 {
				w.Message += fmt.Sprintf(" (and %d more)", more)
			}
			return w
		})
}
