package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flipwatt/flipwatt/experiments"
	"github.com/flipwatt/flipwatt/results"
)

// readLikeCampaigns makes a command's flags follow the rules of a campaign file: names in any letter case with
// hyphens or underscores, and the same spellings of numbers and switches.
func readLikeCampaigns(cmd *cobra.Command) {
	fold := func(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }
	names := map[string]string{}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		names[fold(f.Name)] = f.Name
		if respell := respellers[f.Value.Type()]; respell != nil {
			f.Value = respelled{f.Value, respell}
		}
	})
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(names[fold(name)], fold(name)))
	})
}

// respellers turn what a user wrote into what pflag's own value of that type reads without fail.
var respellers = map[string]func(string) (string, error){
	"bool": func(text string) (string, error) {
		on, err := experiments.ParseSwitch(text)
		return strconv.FormatBool(on), err
	},
	"uint64": func(text string) (string, error) {
		n, err := experiments.ParseWhole(text)
		return strconv.FormatUint(n, 10), err
	},
	"int": respellInt,
}

// respellInt lets a negative number through, because each flag's own limit gives the better message.
func respellInt(text string) (string, error) {
	digits, negative := strings.CutPrefix(strings.TrimSpace(text), "-")
	n, err := experiments.ParseWhole(digits)
	switch {
	case err != nil:
		return "", fmt.Errorf("%q is not a whole number: write, for example, 10 or 1000, with no separator", text)
	case n > math.MaxInt:
		return "", fmt.Errorf("%s is far past the limit", text)
	case negative:
		return fmt.Sprint("-", n), nil
	}
	return fmt.Sprint(n), nil
}

type respelled struct {
	pflag.Value
	respell func(string) (string, error)
}

func (r respelled) Set(text string) error {
	plain, err := r.respell(text)
	if err != nil {
		return err
	}
	return r.Value.Set(plain)
}

// explainFlag words a bad value as a campaign does: the flag, a colon and what is wrong.
func explainFlag(_ *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("--%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
	}
	return err
}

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

// addDurationFlag adds a flag for a time above 0, spelled as in a campaign.
func addDurationFlag(cmd *cobra.Command, d *time.Duration, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		*d, err = parseLimit(text)
		return err
	})
}

func parseLimit(text string) (time.Duration, error) {
	d, err := experiments.ParseDuration(text)
	if err == nil && d <= 0 {
		err = errors.New("give a time above 0, such as 1s or 10min")
	}
	return d, err
}
