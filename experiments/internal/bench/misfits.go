package bench

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/results"
)

// Misfits says, after Calibrate, where a workload does not work on the data that a pattern's name suggests.
func (b *Bench) Misfits() (doubts []results.Doubt) {
	var mistyped, cutShort cases
	for cell, c := range b.plan.Cells {
		part, taken := c.Workload.Part(), b.takenBytes[cell]
		for _, p := range slices.Concat(b.plan.Patterns, b.plan.PatternsB) {
			p = campaign.PatternFor(c.Workload, p)
			if c.Workload.Paired {
				if types := p.Unlike(c.Workload.Type, c.Size, taken); len(types) > 0 {
					mistyped.add("%s reads the %s of %s as %s",
						part, strings.Join(types, ", "), p.Name(), c.Workload.Type)
				}
			}
			if taken > 0 && !p.StartIsFair(c.Size, taken) {
				cutShort.add("%s takes only the first %s of %s", part, humanize.IBytes(taken), p.Name())
			}
		}
	}
	if len(mistyped) > 0 {
		doubts = append(doubts, results.Doubt{
			Message: "the bits of one type are taken for numbers of another: " + mistyped.String(),
			Remedy:  "To compute with the data's own values, convert them with +cast or +quant, or use normal:own",
		})
	}
	if len(cutShort) > 0 {
		doubts = append(doubts, results.Doubt{
			Message: "the start of the data may be unlike the rest: " + cutShort.String(),
			Remedy:  "To measure all of it, give a --size that the workload takes whole, and add +sample to a file",
		})
	}
	return doubts
}

// cases are the distinct instances of one misfit, up to one more than are named.
type cases []string

const namedCases = 3

func (c *cases) add(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); len(*c) <= namedCases && !slices.Contains(*c, text) {
		*c = append(*c, text)
	}
}

func (c cases) String() string {
	if len(c) > namedCases {
		return strings.Join(c[:namedCases], "; ") + "; and more"
	}
	return strings.Join(c, "; ")
}
