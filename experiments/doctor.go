package experiments

import (
	"context"
	"errors"
	"fmt"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/engine"
	"github.com/flipwatt/flipwatt/experiments/internal/machine"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/stop"
	"github.com/flipwatt/flipwatt/results"
)

// A Check is one of Doctor's findings, with a remedy if it is a problem.
type Check = engine.Check

// Doctor finds out what the cards that device names can measure, by running a load on each for a few
// seconds. If energy cannot be measured on one of them, the error is a results.Unsupported.
func Doctor(ctx context.Context, device string) ([]Check, error) {
	cards, err := machine.Select(device)
	if errors.Is(err, results.BadInput) {
		return nil, err
	}
	var checks []Check
	if err != nil {
		checks = append(checks, engine.Failed("CUDA", err))
	}
	for _, card := range cards {
		const mib = 1 << 20
		size := fmt.Sprint(max(1, min(256, card.Properties.TotalBytes/64/mib)), "MiB")
		c, err := campaign.Load("", map[string]string{"sizes": size, "patterns": "random", "baseline": "random"})
		if err != nil {
			return nil, err
		}
		p, err := plan.New(c, "")
		if err != nil {
			return nil, err
		}
		checks = append(checks, engine.Doctor(ctx, p, engine.Options{Card: card, ToolVersion: Version()})...)
	}
	if err := stop.Reason(ctx); err != nil {
		return nil, err
	}
	for _, check := range checks {
		if check.Status == "fail" {
			return checks, results.Unsupported.Errorf("energy cannot be measured here: the %s check failed", check.Name)
		}
	}
	return checks, nil
}
