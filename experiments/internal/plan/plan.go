// Package plan derives what to run from a campaign and its seed, and keeps account of what has run.
// Dry runs, resuming and shards all start from it.
package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

// A Plan runs one temperature after another. At each it runs rounds, and in a round every cell runs
// every slot once. Taking the cells in turn keeps slow drift from looking like an effect of size.
type Plan struct {
	*campaign.Campaign
	Cells []Cell
	Slots []Slot
	// Shard is "i/n", or empty. The shard's rounds are FirstRound up to but not including EndRound.
	Shard                string
	FirstRound, EndRound int
	// BetweenRuns is the user's own term for the intervals that a precision applies to.
	BetweenRuns analysis.BetweenRuns
	// ThresholdPct adds rounds until they can be judged against it.
	ThresholdPct results.Float
}

// A Cell is a workload at one size.
type Cell struct {
	Workload workload.Workload
	Size     uint64
}

// A Slot is a pattern under the name that its rows carry.
type Slot struct {
	Name    string
	Pattern pattern.Pattern
	// Second is the second operand's, if that is not of the same kind.
	Second pattern.Pattern
}

// New plans a campaign, or the shard "i/n" of it. A shard takes consecutive rounds of every cell, so
// each card sees every cell and the order stays balanced.
func New(c *campaign.Campaign, shard string) (*Plan, error) {
	p := &Plan{Campaign: c, EndRound: c.Rounds}
	for _, w := range c.Workloads {
		for _, size := range c.Sizes {
			p.Cells = append(p.Cells, Cell{w, size})
		}
	}
	for _, o := range c.Operands() {
		p.Slots = append(p.Slots, Slot{o.A.Name(), o.A, o.B})
	}
	if c.Control {
		p.Slots = append(p.Slots, Slot{results.ControlPattern, p.BaselineSlot().Pattern, nil})
	}
	if shard == "" {
		return p, nil
	}
	return p, p.setShard(shard)
}

// Resuming returns the plan for a directory that another release began with the given campaign: see Campaign.Resuming.
func (p *Plan) Resuming(stored json.RawMessage) *Plan {
	resumed, err := New(p.Campaign.Resuming(stored), p.Shard)
	if err != nil {
		return p // which then differs from the stored campaign
	}
	resumed.BetweenRuns, resumed.ThresholdPct = p.BetweenRuns, p.ThresholdPct
	return resumed
}

func (p *Plan) setShard(shard string) error {
	index, count, _ := strings.Cut(shard, "/")
	i, indexErr := strconv.Atoi(index)
	n, countErr := strconv.Atoi(count)
	p.Campaign = p.WithRoundsFor(n)
	switch {
	case indexErr != nil || countErr != nil || i < 0 || i >= n:
		return results.BadInput.Errorf("--shard %s: write i/n with i from 0 to n-1, such as 0/4", shard)
	case n > p.Rounds:
		return results.BadInput.Errorf("%d shards cannot split %d whole rounds; use at most %d shards, or more --rounds", n, p.Rounds, p.Rounds)
	case n > 1 && p.PrecisionPct > 0:
		return results.BadInput.Errorf("shards cannot stop at a --precision, because none sees the others' trials; give --rounds instead")
	}
	p.Shard, p.FirstRound, p.EndRound = fmt.Sprintf("%d/%d", i, n), i*p.Rounds/n, (i+1)*p.Rounds/n
	return nil
}

// BaselineSlot is the slot that the others are compared with.
func (p *Plan) BaselineSlot() Slot {
	for _, slot := range p.Slots {
		if slot.Name == p.Baseline && slot.Second == nil {
			return slot
		}
	}
	panic("plan: the campaign lacks its baseline")
}

// SlotIn returns a slot as a cell runs it: with the patterns that its workload takes, and with a Second
// if and only if that has a second operand.
func (p *Plan) SlotIn(cell int, slot Slot) Slot {
	w := p.Cells[cell].Workload
	if campaign.DependsOnWorkload(slot.Pattern) {
		slot.Pattern = campaign.PatternFor(w, slot.Pattern)
		slot.Name = slot.Pattern.Name()
	}
	if w.Paired {
		slot.Second = campaign.PatternFor(w, cmp.Or(slot.Second, slot.Pattern))
	}
	return slot
}

// String names the slot as the analysis does.
func (s Slot) String() string {
	if s.Second == nil {
		return s.Name
	}
	return results.Trial{Pattern: s.Name, PatternB: s.Second.Name()}.Operands()
}

// Trials is the number of trials or, with a precision, the least number.
func (p *Plan) Trials() int {
	return len(p.Temperatures) * len(p.Cells) * len(p.Slots) * (p.EndRound - p.FirstRound)
}

// HasParts reports whether some cell runs a part of the card on a share of its SMs, as those of an atlas do.
func (p *Plan) HasParts() bool {
	return slices.ContainsFunc(p.Cells, func(c Cell) bool { return c.Workload.SharePct > 0 })
}

// NeedsScratch reports whether some pattern needs a second buffer while it is made.
func (p *Plan) NeedsScratch() bool {
	for _, slot := range p.Slots {
		if slot.Pattern.Costly() || slot.Second != nil && slot.Second.Costly() {
			return true
		}
	}
	return false
}

// DeviceBytes is the card memory that a cell takes: the workload's buffers, and the pattern that
// they are verified against.
func (p *Plan) DeviceBytes(c Cell) uint64 {
	bytes := c.Workload.DeviceBytes(c.Size) + c.Size
	if p.NeedsScratch() {
		bytes += c.Size
	}
	return bytes
}

// Setting is a temperature as the temp_setting column has it.
func Setting(t campaign.Temperature) string { return strings.TrimSuffix(t.String(), "C") }
