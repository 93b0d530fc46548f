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

// Overview lists the main result of each setup, which is the one across cards where there is one. Faulty cards give
// none, unless no other card does.
func Overview(own, across []Group, cards []Card) []Group {
	groups, faulty := slices.Clone(across), lists.Filter(cards, func(c Card) bool { return c.Faulty })
	for _, card := range own {
		isFaulty := slices.ContainsFunc(faulty, func(c Card) bool { return c.UUID == card.GPUUUID })
		if alone := unpooled(across, card); len(alone.Rows) > 0 && !isFaulty {
			groups = append(groups, alone)
		}
	}
	if len(groups) == 0 {
		return slices.Clone(own)
	}
	return groups
}
