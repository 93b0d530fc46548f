package campaign

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/experiments/internal/weights"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
)

// ownNormal stands for normal values of the type that each workload computes in.
const ownNormal = "normal:own"

// own is that pattern until the workload is known.
type own struct{ pattern.Pattern }

func (own) Name() string { return ownNormal }

func parsePattern(spec, dir string) (pattern.Pattern, error) {
	if strings.EqualFold(strings.TrimSpace(spec), ownNormal) {
		return own{PatternFor(workload.Workload{}, own{})}, nil
	}
	return pattern.Parse(spec, dir)
}

// DependsOnWorkload reports whether PatternFor changes a pattern.
func DependsOnWorkload(p pattern.Pattern) bool {
	_, is := p.(own)
	return is
}

// PatternFor returns what one of a campaign's patterns is in a workload. One that only moves data takes bf16.
func PatternFor(w workload.Workload, p pattern.Pattern) pattern.Pattern {
	if !DependsOnWorkload(p) {
		return p
	}
	return must(pattern.Parse("normal:"+cmp.Or(w.Type, tensor.BF16).Name, ""))
}

// Models returns the campaign's patterns as linear takes them at a size.
func (c *Campaign) Models(size uint64) ([]weights.Model, error) {
	var patterns []pattern.Pattern
	for _, p := range c.Patterns {
		patterns = append(patterns, PatternFor(workload.Workload{}, p))
	}
	return weights.Models(patterns, size, c.Seed)
}

// Activations returns what linear multiplies the weights a by, where b is the other of their Operands.
func (c *Campaign) Activations(a, b pattern.Pattern) pattern.Pattern {
	if b == nil && slices.ContainsFunc(c.PatternsB, func(p pattern.Pattern) bool { return p.Name() == a.Name() }) {
		return a
	} else if b == nil {
		return own{}
	}
	return b
}

// checkData refuses a pattern that a workload cannot take, and tells linear the memory that its models want.
func (c *Campaign) checkData() (err error) {
	for i, w := range c.Workloads {
		if isLinear(w) {
			if c.models == nil {
				if c.models, err = c.Models(slices.Max(c.Sizes)); err != nil {
					return err
				}
			}
			c.Workloads[i].DeviceBytes = func(size uint64) (total uint64) {
				for _, m := range c.models {
					total += max(size, m.Matrices.Bytes())
				}
				return total
			}
		}
		for _, p := range slices.Concat(c.Patterns, c.PatternsB) {
			if _, err := PatternFor(w, p).As(w.Type); err != nil {
				return fmt.Errorf("workload %s computes in %s, and cannot take %s: %w", w.Part(), w.Type, p.Name(), err)
			}
		}
	}
	return nil
}

func isLinear(w workload.Workload) bool { return w.Tokens > 0 }

// ownBaseline is the baseline of a campaign that names none, if that is not zeros: a model's encodings are held against
// the first of them.
func (c *Campaign) ownBaseline() []pattern.Pattern {
	isZeros := func(p pattern.Pattern) bool { return p.Name() == "zeros" }
	if !slices.ContainsFunc(c.Workloads, isLinear) || slices.ContainsFunc(c.Patterns, isZeros) || DependsOnWorkload(c.Patterns[0]) {
		return nil
	}
	return c.Patterns[:1]
}
