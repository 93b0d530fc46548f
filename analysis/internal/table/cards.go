package table

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/fleet"
	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
)

// mostCardsNamed keeps the health of a fleet on one screen.
const mostCardsNamed = 20

// Tested counts the cards that were held against others.
func Tested(cards []summary.Card) int {
	return len(lists.Filter(cards, func(c summary.Card) bool { return c.Tested }))
}

// HealthIsNews reports a fleet, or a few cards of which one needs attention.
func HealthIsNews(cards []summary.Card) bool {
	return Tested(cards) > 0 || len(cards) > 1 && len(Troubled(cards)) > 0
}

// Troubled returns the cards that are not simply healthy, the worst first.
func Troubled(cards []summary.Card) []summary.Card {
	troubled := slices.DeleteFunc(slices.Clone(cards),
		func(c summary.Card) bool { return c.Status == summary.CardOK && c.Outliers == nil })
	slices.SortStableFunc(troubled, func(a, b summary.Card) int {
		rank := func(c summary.Card) int {
			if c.Faulty {
				return 1 + len(fleet.Statuses) + slices.Index(fleet.Statuses, c.Status)
			}
			return slices.Index(fleet.Statuses, c.Status)
		}
		return cmp.Compare(rank(b), rank(a))
	})
	return troubled
}

// OfHealth says which of several cards need attention. With all it names every one of those.
func OfHealth(cards []summary.Card, simulated, all bool) Sheet {
	hosts := lists.Distinct(lists.Map(cards, func(c summary.Card) string { return c.Host }))
	troubled := Troubled(cards)
	s := Sheet{Title: fmt.Sprintf("%s on %s: %s", lists.Count(len(cards), "card"), lists.Count(len(hosts), "host"),
		cmp.Or(tally(troubled), "none failed or stands out"))}
	if simulated {
		s.Title = "SIMULATED " + s.Title
	}
	for i, c := range troubled {
		if i == mostCardsNamed && !all {
			s.Notes = append(s.Notes, fmt.Sprintf("And %d more, which --all or --table cards names", len(troubled)-i))
			break
		}
		s.Notes = append(s.Notes, c.String()+": "+Trouble(c))
	}
	if faulty := len(slices.DeleteFunc(troubled, func(c summary.Card) bool { return !c.Faulty })); faulty > 0 {
		s.Notes = append(s.Notes, "The means across cards leave out "+lists.Count(faulty, "faulty card"))
	}
	if tested := Tested(cards); tested > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("Power, speed, temperature and clock were tested on %s; "+
			"false alarms: %d fleet in 100", lists.Count(tested, "card"), fleet.FalseAlarmPct))
	}
	return s
}

var statusWords = map[string]string{summary.CardOK: "standing out", summary.CardSensor: "with a sensor fault"}

func tally(troubled []summary.Card) string {
	return strings.Join(lists.Map(lists.Partition(troubled, func(c summary.Card) string { return c.Status }),
		func(same []summary.Card) string {
			return fmt.Sprint(len(same), " ", cmp.Or(statusWords[same[0].Status], same[0].Status))
		}), ", ")
}

// Trouble says what is wrong with a card: its status, and each figure in which it stands out, at its worst.
func Trouble(c summary.Card) string {
	var parts []string
	if c.Status != summary.CardOK {
		cause, _, _ := strings.Cut(c.Reason, ". ")
		parts = append(parts, c.Status+" ("+cause+")")
	}
	for _, same := range lists.Partition(c.Outliers, func(o summary.Outlier) string { return o.Figure }) {
		o := slices.MaxFunc(same,
			func(a, b summary.Outlier) int { return cmp.Compare(math.Abs(a.Difference), math.Abs(b.Difference)) })
		parts = append(parts, fmt.Sprintf("%s %+.1f%s on %s", o.Figure, o.Difference, o.Unit, o.Pattern))
	}
	return strings.Join(parts, ", ")
}

// OfCards has a sheet for each setup, with a row for each card and pattern.
func OfCards(all []summary.CardRow) []Sheet {
	type cardRow = summary.CardRow
	all = slices.DeleteFunc(slices.Clone(all), func(r cardRow) bool { return r.Pattern == "" })
	setup := func(r cardRow) summary.Setup { r.GPUUUID = summary.AllCards; return r.Setup }
	return lists.Map(lists.Partition(all, setup), func(cards []cardRow) Sheet {
		rows := lists.Map(cards, func(r cardRow) row { return r.Row })
		return Sheet{Title: setup(cards[0]).String(), Tables: [][]grid.Column{slices.Concat(
			[]grid.Column{
				grid.Words("host, card", cards,
					func(r cardRow) string { return strings.TrimPrefix(r.Host+", "+summary.ShortID(r.GPUUUID), ", ") }),
				grid.Words("pattern", cards, func(r cardRow) string { return r.Pattern }),
			},
			meanColumns(rows),
			[]grid.Column{
				numbers("temp", "°C", rows, func(r row) (_, _ float) { return plain(r.TempMeanC) }),
				numbers("clock", "MHz", rows, func(r row) (_, _ float) { return plain(r.SMTrueMHz) }),
				grid.Words("status", cards, func(r cardRow) string { return r.Status }),
				grid.Words("outlier", cards, func(r cardRow) string { return r.Outlier }),
			})}}
	})
}
