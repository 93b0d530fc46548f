package campaign

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/tensorfile"
	"github.com/flipwatt/flipwatt/experiments/internal/weights"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

// HashInputs hashes the users' files that the campaign reads, which takes as long as reading them. It refuses to repeat
// a run with other data.
func (c *Campaign) HashInputs(ctx context.Context, hashing tensorfile.Progress) ([]results.Input, error) {
	var all []results.Input
	for _, p := range slices.Concat(c.Patterns, c.PatternsB) {
		inputs, err := c.inputsOf(ctx, p, hashing)
		if err != nil {
			return nil, err
		}
		for _, input := range inputs {
			all = appendNew(all, input)
		}
	}
	for _, w := range c.Workloads {
		if w.Input != nil {
			all = append(all, *w.Input)
		}
	}
	if c.Original != nil {
		if changes := c.DataChanges(&c.Original.Manifest, all); changes != nil {
			return nil, results.BadInput.Errorf("%s cannot be repeated:\n  %s\nRestore the original, or measure the new "+
				"data as a campaign of its own", c.Original.Path, strings.Join(changes, "\n  "))
		}
	}
	return all, nil
}

// DataChanges says, in a line each, where the campaign with these inputs would move other data than a stored run did.
func (c *Campaign) DataChanges(m *results.Manifest, inputs []results.Input) (changes []string) {
	for _, now := range inputs {
		if slices.ContainsFunc(m.Inputs, func(was results.Input) bool { return was.Path == now.Path && was.SHA256 != now.SHA256 }) {
			changes = appendNew(changes, "the contents (the SHA-256 hash) of "+now.Path+" have changed")
		}
	}
	var was stored
	_ = json.Unmarshal(m.Campaign, &was) // Differences reports a damaged one
	for _, p := range slices.Concat(c.Patterns, c.PatternsB) {
		if !slices.Contains(was.Patterns, p.Name()) && !slices.Contains(was.PatternsB, p.Name()) {
			continue
		}
		for _, w := range c.Workloads {
			for _, size := range c.Sizes {
				revision := PatternFor(w, p).Revision(m.FormatVersion, pattern.Use{Size: size, Type: w.Type, Part: w.TakesPart})
				if revision != "" && slices.Contains(was.Workloads, w.Name) && slices.Contains(was.Sizes, formatSize(size)) {
					changes = appendNew(changes, p.Name()+": "+revision)
				}
			}
		}
	}
	return changes
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// inputsOf hashes a pattern's files, and says what the workloads take of them.
func (c *Campaign) inputsOf(ctx context.Context, p pattern.Pattern, hashing tensorfile.Progress) ([]results.Input, error) {
	if !slices.ContainsFunc(c.Workloads, isLinear) {
		return p.Inputs(ctx, c.Sizes, hashing)
	}
	var sizes []uint64
	if slices.ContainsFunc(c.Workloads, func(w workload.Workload) bool { return !isLinear(w) }) {
		sizes = c.Sizes
	}
	inputs, err := p.Inputs(ctx, sizes, hashing)
	if inputs == nil || err != nil {
		return inputs, err
	}
	// What is multiplied is said once for each file.
	for i, m := range c.models {
		if m.Name() == p.Name() && !slices.ContainsFunc(c.models[:i], func(earlier weights.Model) bool { return earlier.File == m.File }) {
			inputs[0].Use += "; " + m.String()
		}
	}
	return inputs, nil
}
