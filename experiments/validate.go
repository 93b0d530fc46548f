package experiments

import (
	"context"
	"errors"
	"fmt"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/machine"
	"github.com/flipwatt/flipwatt/experiments/internal/perf"
	"github.com/flipwatt/flipwatt/results"
)

// A ValidateCheck is the result of one check of Validate.
type ValidateCheck = perf.Check

// Validate checks that a card allocates, copies and computes correctly, and measures its bandwidth.
// It fails unless all checks pass, and returns none if it could not open the card.
func Validate(ctx context.Context, target Target) (checks []ValidateCheck, err error) {
	err = perf.Record(target, "validate", Version(), func(r *perf.Recording) error {
		cards, err := cardsBeside(r.Card)
		if err != nil {
			return err
		}
		checks, err = perf.Validate(ctx, r.Dev, cards)
		failed := 0
		for _, check := range checks {
			err = errors.Join(err, r.Store(perf.CheckMetrics(check)))
			if check.Status == perf.StatusFail {
				failed++
			}
		}
		if failed > 0 && (err == nil || errors.Is(err, results.Stopped)) {
			err = fmt.Errorf("%d of %d checks failed: do not measure on this card, and tell whoever runs the machine", failed, len(checks))
		}
		return err
	})
	return checks, err
}

// cardsBeside describes all the cards of card's machine. A simulated card is alone on its own.
func cardsBeside(card machine.Card) (all []gpu.Properties, err error) {
	if card.Properties.Simulated {
		return []gpu.Properties{card.Properties}, nil
	}
	cards, err := machine.Select("all")
	for _, c := range cards {
		all = append(all, c.Properties)
	}
	return all, err
}
