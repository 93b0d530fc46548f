package summary

import (
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
)

// Pools reports whether card is one of the groups that were pooled into all.
func Pools(all, card Group) bool {
	known := card.GPUUUID != ""
	card.GPUUUID = AllCards
	return known && all.Setup == card.Setup && all.Baseline == card.Baseline
}

// unpooled cuts a card's group down to the patterns that no result across cards stands for, and their baseline.
func unpooled(across []Group, card Group) Group {
	i := slices.IndexFunc(across, func(all Group) bool { return Pools(all, card) })
	if i < 0 {
		return card
	}
	card.Rows = slices.DeleteFunc(slices.Clone(card.Rows), func(r Row) bool {
		return r.Pattern != card.Baseline &&
			slices.ContainsFunc(across[i].Rows, func(all Row) bool { return all.Pattern == r.Pattern })
	})
	if len(card.Rows) == 1 && card.Rows[0].Pattern == card.Baseline {
		card.Rows = nil
	}
	return card
}

// Overview lists the main result of each setup, which is the one across cards where there is one. A faulty card gives
// none for work that a sound one did too.
func Overview(own, across []Group, cards []Card) []Group {
	faulty, _ := Faulty(cards)
	work := func(r Row) [4]string { return [4]string{r.GPUName, r.Workload, r.Bytes.String(), r.Pattern} }
	onSound := map[[4]string]bool{}
	for _, r := range RowsOf(own) {
		onSound[work(r)] = onSound[work(r)] || !faulty[r.GPUUUID]
	}
	groups := slices.Clone(across)
	for _, card := range own {
		needed := !faulty[card.GPUUUID] || slices.ContainsFunc(card.Rows, func(r Row) bool { return !onSound[work(r)] })
		if alone := unpooled(across, card); needed && len(alone.Rows) > 0 {
			groups = append(groups, alone)
		}
	}
	return groups
}

// RowsOf returns the rows of all the groups.
func RowsOf(groups []Group) []Row {
	return slices.Concat(lists.Map(groups, func(g Group) []Row { return g.Rows })...)
}

// EqualWork leaves out whole commands and uncounted phases where some phase counts its units, since programs that
// count their work may do different amounts of it.
func EqualWork(groups []Group) []Group {
	counts := func(g Group) bool { return IsCommand(g.Setup) && g.Rows[0].JPerUnit.Known }
	if !slices.ContainsFunc(groups, counts) {
		return groups
	}
	return slices.DeleteFunc(slices.Clone(groups), func(g Group) bool { return IsCommand(g.Setup) && !counts(g) })
}
