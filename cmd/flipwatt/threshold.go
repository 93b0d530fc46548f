package main

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flipwatt/flipwatt/results"
)

// threshold is the value of --threshold.
type threshold struct{ pct *results.Float }

func addThresholdFlag(cmd *cobra.Command, pct *results.Float, usage string) {
	cmd.Flags().Var(threshold{pct}, "threshold", usage+", such as 2%: exit 0 if within, 1 if past, 4 if unclear")
}

func (t threshold) Type() string   { return "percent" }
func (t threshold) String() string { return cmp.Or(t.pct.String(), "off") }

// Set wants the percent sign below 1, where 0.05 may mean 5% or 0.05%.
func (t threshold) Set(text string) error {
	number, hasSign := strings.CutSuffix(strings.TrimSpace(text), "%")
	pct, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	switch {
	case strings.EqualFold(text, "off"):
		*t.pct = results.Float{}
	case err != nil || pct < 0 || math.IsNaN(pct) || math.IsInf(pct, 0):
		return fmt.Errorf("%q is not a percentage; write it like 5%% or 2.5%%", text)
	case !hasSign && pct > 0 && pct < 1:
		return fmt.Errorf("%s is ambiguous; write %.6g%% or %.6g%%", text, 100*pct, pct)
	default:
		*t.pct = results.Some(pct)
	}
	return nil
}
