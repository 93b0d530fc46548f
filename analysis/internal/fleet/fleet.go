// Package fleet finds, among several cards, those that failed and those that stand out from the others.
package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// Survey gives the health of every card that has a run or a row, in order of host.
func Survey(runs []results.Run, d *dataset.Dataset, groups []summary.Group) []summary.Card {
	byUUID := map[string]*summary.Card{}
	card := func(uuid, name, host string) *summary.Card {
		byUUID[uuid] = cmp.Or(byUUID[uuid], &summary.Card{UUID: uuid, Name: name, Host: host, Status: summary.CardOK})
		return byUUID[uuid]
	}
	for _, run := range runs {
		for i, s := range dataset.Sessions(run) {
			noteSession(card(s.Card.UUID, s.Card.Name, s.Host), run.Manifest, i)
		}
	}
	for uuid, rows := range d.Cards {
		c := card(uuid, rows.Name, rows.Host)
		if rows.SensorFaults > 0 {
			worsen(c, summary.CardSensor,
				fmt.Sprintf("a sensor failed in %d of %s", rows.SensorFaults, lists.Count(rows.Rows, "trial")))
		}
		if rows.Mismatched > 0 {
			worsen(c, summary.CardFailed,
				fmt.Sprintf("verification found wrong words in %d of %s", rows.Mismatched, lists.Count(rows.Rows, "trial")))
		}
	}
	delete(byUUID, "")
	delete(byUUID, results.TotalUUID)
	cards := slices.SortedFunc(maps.Values(byUUID), func(a, b *summary.Card) int {
		return cmp.Or(dataset.CompareNames(a.Host, b.Host), dataset.CompareNames(a.UUID, b.UUID))
	})
	markFaulty(cards)
	markOutliers(byUUID, groups)
	return lists.Map(cards, func(c *summary.Card) summary.Card { return *c })
}

// Manifests tell of these events only in words. The script fleet.txtar holds those to what a run writes.
var (
	lost     = regexp.MustCompile(`the GPU (is|was) lost`)
	setAside = regexp.MustCompile(`, so (it is not|they are no longer) used|^neither the power nor the temperature moved`)
)

// noteSession takes the end of a session for that of its card, unless the card went on with the run.
func noteSession(c *summary.Card, m *results.Manifest, session int) {
	s, later := m.Sessions[session], m.Sessions[session+1:]
	for _, doubt := range s.Doubts {
		if setAside.MatchString(doubt.Message) {
			worsen(c, summary.CardSensor, doubt.Message)
		}
	}
	if len(later) == 0 {
		s.Status, s.Error = m.Status, m.Error
	}
	switch {
	case slices.ContainsFunc(later, func(s results.Session) bool { return s.Card.UUID == c.UUID }):
	case s.Status == results.StatusFailed && lost.MatchString(s.Error):
		worsen(c, summary.CardLost, s.Error)
	case s.Status == results.StatusFailed:
		worsen(c, summary.CardFailed, s.Error)
	case len(later) == 0 && s.Status != results.StatusComplete:
		worsen(c, summary.CardUnfinished, "the status of its run is "+s.Status)
	}
}

// Statuses are those of a card, from the best to the worst.
var Statuses = []string{summary.CardOK, summary.CardUnfinished, summary.CardSensor, summary.CardFailed, summary.CardLost}

func worsen(c *summary.Card, status, reason string) {
	if slices.Index(Statuses, status) >= slices.Index(Statuses, c.Status) {
		c.Status, c.Reason = status, reason
	}
}

// markFaulty takes sensor trouble that most cards of a model have for a trait of the model or its driver.
func markFaulty(cards []*summary.Card) {
	for _, model := range lists.Partition(cards, func(c *summary.Card) string { return c.Name }) {
		sound := slices.DeleteFunc(slices.Clone(model), func(c *summary.Card) bool { return c.Status == summary.CardSensor })
		for _, c := range model {
			c.Faulty = len(model) > 1 && (c.Status == summary.CardFailed || c.Status == summary.CardLost ||
				c.Status == summary.CardSensor && 2*len(sound) >= len(model))
		}
	}
}
