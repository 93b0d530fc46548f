// Package machine turns a --device value into cards, and opens them.
package machine

import (
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/results"
)

// A Card is a real or simulated card that has not been opened.
type Card struct {
	Properties gpu.Properties
	simulated  sim.Options
}

// Select resolves a --device value.
func Select(spec string) ([]Card, error) {
	var cards []Card
	for item := range strings.SplitSeq(spec, ",") {
		if !sim.IsSpec(item) {
			return nil, results.Unsupported.Errorf("no NVIDIA driver; try --device sim")
		}
		opts, err := sim.ParseSpec(item)
		if err != nil {
			return nil, err
		}
		cards = append(cards, Card{opts.Properties(), opts})
	}
	return slices.Clip(cards), nil
}

// One is Select for commands that use a single card.
func One(spec string) (Card, error) {
	cards, err := Select(spec)
	if err != nil {
		return Card{}, err
	}
	if len(cards) > 1 {
		return Card{}, results.BadInput.Errorf("--device %s names %d cards, and this command takes one; run it once for each", spec, len(cards))
	}
	return cards[0], nil
}

// OpenDevice makes a CUDA context on the card, for the calling goroutine.
func (c Card) OpenDevice() (gpu.Device, error) { return sim.New(c.simulated), nil }
