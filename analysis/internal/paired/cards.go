package paired

import (
	"maps"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
)

// Across pools the groups that differ only in the card, where at least two cards of a known model ran.
// The cards whose UUIDs are in faulty stay out.
func (cards Cards) Across(faulty map[string]bool) (pooled []summary.Group) {
	for _, cards := range lists.Partition(cards, func(c card) dataset.Key {
		key := c.Key
		key.GPUUUID = summary.AllCards
		return key
	}) {
		cards = slices.DeleteFunc(cards, func(c card) bool {
			return c.GPUName == "" || c.GPUUUID == "" || summary.SharesJob(c.Setup)
		})
		sound := slices.DeleteFunc(slices.Clone(cards), func(c card) bool { return faulty[c.GPUUUID] })
		if shared := inCommon(sound); len(shared) > 1 {
			pooled = append(pooled, pool(shared))
			pooled[len(pooled)-1].FaultyCards = len(cards) - len(sound)
		}
	}
	return pooled
}

// inCommon cuts cards down to the patterns that more than one of them ran, and leaves out a card
// whose differences all go that way. One card's result must not pass for the model's.
func inCommon(cards []card) (shared []card) {
	ran := map[string]int{}
	for _, c := range cards {
		for _, r := range c.results {
			ran[r.Pattern]++
		}
	}
	for _, c := range cards {
		all := len(c.results)
		c.results = slices.DeleteFunc(slices.Clone(c.results), func(r Result) bool { return ran[r.Pattern] < 2 })
		compared := slices.ContainsFunc(c.results, func(r Result) bool { return r.Pattern != c.Baseline })
		if compared || len(c.results) == all {
			shared = append(shared, c)
		}
	}
	return shared
}

func pool(cards []card) summary.Group {
	out := summary.Group{Setup: cards[0].Setup, Baseline: cards[0].Baseline, Cards: len(cards)}
	out.GPUUUID = summary.AllCards
	byPattern := map[string][]*Result{}
	for _, c := range cards {
		out.Rounds += len(c.Rounds)
		for i, r := range c.results {
			byPattern[r.Pattern] = append(byPattern[r.Pattern], &c.results[i])
		}
	}
	patterns := dataset.SortPatterns(slices.Collect(maps.Keys(byPattern)), out.Baseline)
	out.Rows = Rows(lists.Map(patterns, func(pattern string) Result { return AcrossCards(byPattern[pattern]) }), out.Baseline)
	return out
}
