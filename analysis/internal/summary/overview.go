package summary

import "slices"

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

// PooledCards lists the groups that the overview shows, wholly or partly, only within a result across cards.
func PooledCards(cards, across []Group) []Group {
	return slices.DeleteFunc(slices.Clone(cards),
		func(g Group) bool { return len(unpooled(across, g).Rows) == len(g.Rows) })
}

// Overview lists the main result of each setup, which is the one across cards where there is one.
func Overview(cards, across []Group) []Group {
	groups := slices.Clone(across)
	for _, card := range cards {
		if alone := unpooled(across, card); len(alone.Rows) > 0 {
			groups = append(groups, alone)
		}
	}
	return groups
}
