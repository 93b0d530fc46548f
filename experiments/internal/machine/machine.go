// Package machine turns a --device value into cards, and opens them.
package machine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/flipwatt/flipwatt/cuda"
	"github.com/flipwatt/flipwatt/experiments/internal/driver"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/results"
)

// A Card is a real or simulated card that has not been opened.
type Card struct {
	Properties gpu.Properties
	// ListTime is how long the driver took to start and list its cards.
	ListTime time.Duration
	// Among is how many cards CUDA shows.
	Among int
	// Ahead is by how much a simulated card's time of day is ahead of the host's.
	Ahead     time.Duration
	simulated sim.Options
}

// Select resolves a --device value: CUDA ordinals, UUIDs or unique starts of them, "all" or simulated
// cards, with commas between. The empty value is card 0. ownKernels are the user's, which a simulated
// card may be told to corrupt like the built-in ones.
func Select(spec string, ownKernels ...string) ([]Card, error) {
	if spec == "" {
		spec = "0"
	}
	present := sync.OnceValues(listReal)
	var cards []Card
	for item := range strings.SplitSeq(spec, ",") {
		found, err := find(strings.TrimSpace(item), present)
		if err != nil {
			return nil, err
		}
		for _, card := range found {
			if err := checkKernel(card.simulated.CorruptKernel, ownKernels); err != nil {
				return nil, results.BadInput.Errorf("--device %s: %w", spec, err)
			}
			if slices.ContainsFunc(cards, card.is) {
				return nil, results.BadInput.Errorf("--device %s names %s twice; name each card once (simulated ones are sim0, sim1, …)", spec, card.Properties.UUID)
			}
			if len(cards) > 0 && cards[0].Properties.Simulated != card.Properties.Simulated {
				return nil, results.BadInput.Errorf("--device %s mixes real and simulated cards, whose rows cannot be analysed together; run them apart", spec)
			}
			cards = append(cards, card)
		}
	}
	return cards, nil
}

func checkKernel(name string, own []string) error {
	if name == "" {
		return nil
	}
	known := slices.Concat([]string{"memcpy"}, own, cuda.Kernels())
	if slices.ContainsFunc(known, func(k string) bool { return strings.EqualFold(k, name) }) {
		return nil
	}
	return fmt.Errorf("there is no kernel %q to corrupt; use one of %s", name, strings.Join(known, ", "))
}

// is goes by the ordinal, because the slices of a MIG card share its UUID.
func (c Card) is(other Card) bool {
	return c.Properties.Ordinal == other.Properties.Ordinal && c.Properties.Simulated == other.Properties.Simulated
}

// Check reports what is wrong with a --device value on any machine. It does not start the driver.
func Check(spec string) error {
	for item := range strings.SplitSeq(cmp.Or(spec, "0"), ",") {
		_, err := find(strings.TrimSpace(item), func() ([]Card, error) { return nil, nil })
		if errors.Is(err, results.BadInput) {
			return err
		}
	}
	return nil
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

func listReal() ([]Card, error) {
	start := time.Now()
	list, err := driver.List()
	cards := make([]Card, len(list))
	for i, p := range list {
		cards[i] = Card{Properties: p, ListTime: time.Since(start), Among: len(list)}
	}
	return cards, err
}

func find(item string, present func() ([]Card, error)) ([]Card, error) {
	if sim.IsSpec(item) {
		opts, err := sim.ParseSpec(item)
		return []Card{Simulated(opts)}, err
	}
	name := strings.ToLower(item)
	ordinal, notOrdinal := strconv.ParseUint(name, 10, 16)
	if strings.HasPrefix(name, "mig-") {
		return nil, results.BadInput.Errorf(
			"--device %s: put a MIG slice's UUID in CUDA_VISIBLE_DEVICES, and give --device 0", item)
	}
	if notOrdinal != nil && name != "all" && !strings.HasPrefix(name, "gpu-") {
		return nil, results.BadInput.Errorf("--device %q: give a CUDA ordinal such as 0, a UUID that starts with GPU-, a list of these, all, or sim", item)
	}
	cards, err := present()
	if err != nil || (name == "all" && len(cards) > 0) {
		return cards, err
	}
	var found []Card
	var names []string
	for _, card := range cards {
		p := card.Properties
		names = append(names, fmt.Sprintf("%d (%s)", p.Ordinal, p.UUID))
		if (notOrdinal == nil && p.Ordinal == int(ordinal)) || strings.HasPrefix(strings.ToLower(p.UUID), name) {
			found = append(found, card)
		}
	}
	switch {
	case len(found) == 0:
		return nil, results.Unsupported.Errorf("there is no card %s; CUDA shows [%s], after any CUDA_VISIBLE_DEVICES", item, strings.Join(names, ", "))
	case len(found) == 1:
		return found, nil
	case !slices.ContainsFunc(found, func(c Card) bool { return c.Properties.UUID != found[0].Properties.UUID }):
		return nil, results.BadInput.Errorf("--device %s is a card in MIG slices; give the ordinal of one of [%s]",
			item, strings.Join(names, ", "))
	default:
		return nil, results.BadInput.Errorf("--device %s fits several of [%s]; give more of the UUID", item, strings.Join(names, ", "))
	}
}
