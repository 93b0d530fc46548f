package campaign

import (
	"cmp"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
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
