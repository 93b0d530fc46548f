package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// On returns the plan without the parts of an atlas that a card cannot run, and says which those are and why.
// Other workloads stay, to be refused, and so do all if none would be left.
func (p *Plan) On(card gpu.Properties) (fitted *Plan, leftOut string) {
	var reasons []string
	parts := map[string][]string{}
	fitted = new(*p)
	fitted.Cells = slices.DeleteFunc(slices.Clone(p.Cells), func(c Cell) bool {
		refusal := c.Workload.Refusal(card)
		if refusal == nil || c.Workload.SharePct == 0 {
			return false
		}
		reason := errors.Unwrap(refusal).Error()
		if parts[reason] == nil {
			reasons = append(reasons, reason)
		}
		if part := c.Workload.Part(); !slices.Contains(parts[reason], part) {
			parts[reason] = append(parts[reason], part)
		}
		return true
	})
	if len(fitted.Cells) == 0 {
		return p, ""
	}
	for i, reason := range reasons {
		reasons[i] = fmt.Sprintf("%s (%s)", strings.Join(parts[reason], ", "), reason)
	}
	return fitted, strings.Join(reasons, "; ")
}
