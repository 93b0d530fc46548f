package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
)

// overview orders the main results by workload and size.
func overview(s *analysis.Summary) []analysis.Group {
	groups := summary.Overview(s.Groups, s.AcrossCards, s.Cards)
	firstSeen := map[string]int{}
	for i, g := range slices.Backward(groups) {
		firstSeen[g.Workload] = i
	}
	slices.SortStableFunc(groups, func(a, b analysis.Group) int {
		return cmp.Or(cmp.Compare(firstSeen[a.Workload], firstSeen[b.Workload]),
			cmp.Compare(a.Bytes.Value, b.Bytes.Value))
	})
	return groups
}

// facets are the words that tell one group from another.
type facets [7]string

const (
	modelFacet = iota
	cardFacet
	workloadFacet
	sizeFacet
	tempFacet
	conditionsFacet
	baselineFacet
)

func facetsOf(g analysis.Group) facets {
	f := facets{modelFacet: g.GPUName, cardFacet: summary.ShortID(g.GPUUUID), workloadFacet: g.Workload,
		baselineFacet: "against " + g.Baseline}
	f[conditionsFacet] = summary.Distinction(g.Setup)
	if g.GPUUUID == analysis.AllCards {
		f[modelFacet], f[cardFacet] = when(g.Factor != "gpu_name", fmt.Sprintf("%d × %s", g.Cards, g.GPUName)), ""
	}
	if g.Bytes.Value > 0 {
		f[sizeFacet] = size(float64(g.Bytes.Value))
	}
	if g.TempSetting != "" {
		f[tempFacet] = temperature(g.TempSetting)
	}
	return f
}

func temperature(setting string) string {
	if setting == "auto" || setting == "held" || setting == "off" {
		return "temp " + setting
	}
	return strings.TrimSuffix(setting, "C") + " °C"
}

// contrast splits some facets into what all share, for a heading, and what is particular to each.
// A shared baseline is left to the axis label, and a lone card's id and the usual temperature go unsaid.
func contrast(all []facets) (shared string, own []string) {
	own = make([]string, len(all))
	for i, word := range all[0] {
		switch {
		case slices.ContainsFunc(all, func(f facets) bool { return f[i] != word }):
			for j, f := range all {
				own[j] = join(", ", own[j], f[i])
			}
		case i != baselineFacet && i != cardFacet && (i != tempFacet || word != temperature("auto")):
			shared = join(", ", shared, word)
		}
	}
	return shared, own
}

func contrastGroups(groups []analysis.Group) (shared string, own []string) {
	return contrast(lists.Map(groups, facetsOf))
}

// compared returns the groups cut down to their rows with a difference, less those that have none.
func compared(groups []analysis.Group) []analysis.Group {
	return having(groups, func(r analysis.Row) bool { return r.DiffPct.Known })
}

func having(groups []analysis.Group, keep func(analysis.Row) bool) (out []analysis.Group) {
	for _, g := range groups {
		g.Rows = lists.Filter(g.Rows, keep)
		if len(g.Rows) > 0 {
			out = append(out, g)
		}
	}
	return out
}
