package bench

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

// Misfits says, after Calibrate, where a workload does not work on the data that a pattern's name suggests.
func (b *Bench) Misfits() (doubts []results.Doubt) {
	add := func(more ...results.Doubt) {
		for _, doubt := range more {
			if !slices.Contains(doubts, doubt) {
				doubts = append(doubts, doubt)
			}
		}
	}
	var cut []string
	for _, p := range slices.Concat(b.plan.Patterns, b.plan.PatternsB) {
		p = campaign.PatternFor(workload.Workload{}, p)
		if b.isRuined(p) {
			add(pattern.Ruined(p.Name()))
		}
		for cell, c := range b.plan.Cells {
			if r := b.residents[residentKey{p.Name(), c.Size}]; r != nil && c.Workload.Tokens > 0 {
				add(r.doubts(b.dev.Properties(), c.Workload.Tokens)...)
			}
			if taken := b.takenBytes[cell]; taken > 0 && taken < c.Size && p.IsCut(taken) {
				cut = append(cut, fmt.Sprintf("%s takes only the first %s of %s", c.Workload.Part(), humanize.IBytes(taken), p.Name()))
			}
		}
	}
	if cut = slices.Compact(cut); cut != nil {
		add(results.Doubt{
			Message: "the start of a long bit pattern may be unlike the rest: " + cut[0] + map[bool]string{true: ", and more"}[len(cut) > 1],
			Remedy:  "To measure all of it, give a --size that the workload takes whole",
		})
	}
	return doubts
}

// isRuined leaves any fault in reading the data to the trials, which meet it too.
func (b *Bench) isRuined(p pattern.Pattern) bool {
	d, err := p.Data(1<<20, b.plan.Seed)
	if err != nil || !d.Transformed || !d.Approximates {
		return false
	}
	deviations, err := d.Deviations(b.ctx)
	for _, more := range deviations[1:] {
		deviations[0].Add(more)
	}
	return err == nil && d.Ruins(deviations[0])
}
