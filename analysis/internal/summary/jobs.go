package summary

import (
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/results"
)

// PerUnit marks a setup whose trials count units, and are compared for each of them.
func PerUnit(s Setup, counted bool) Setup {
	s.perUnit = counted
	return s
}

// InJob marks a setup as that of a run in which one program had several cards.
func InJob(s Setup, runID string) Setup {
	s.job = runID
	return s
}

// OnCards names all the cards that a setup's program had, which sets it apart from a program on other cards.
func OnCards(s Setup, uuids []string) Setup {
	s.jobCards = strings.Join(uuids, "\n")
	return s
}

// IsPart reports one card's part of a program that had several.
func IsPart(s Setup) bool { return s.jobCards != "" && s.GPUUUID != results.TotalUUID }

// Hardware is equal for setups on the same card, and for totals of the same cards.
func Hardware(s Setup) string { return s.GPUUUID + s.jobCards }

// SharesJob reports a card that ran one program together with others, so that it is no separate observation of it.
func SharesJob(s Setup) bool { return s.job != "" }

// Sums reports whether card is one of the groups that add up to total.
func Sums(total, card Group) bool {
	return total.GPUUUID == results.TotalUUID && card.GPUUUID != results.TotalUUID && card.job == total.job &&
		card.Workload == total.Workload && card.perUnit == total.perUnit
}

// TotalsFirst puts the totals of several cards before the other groups, and without all in the place of their cards.
func TotalsFirst(groups []Group, all bool) []Group {
	totals := lists.Filter(groups, func(g Group) bool { return g.GPUUUID == results.TotalUUID })
	return append(totals, lists.Filter(groups, func(g Group) bool {
		summed := slices.ContainsFunc(totals, func(total Group) bool { return Sums(total, g) })
		return g.GPUUUID != results.TotalUUID && (all || !summed)
	})...)
}
