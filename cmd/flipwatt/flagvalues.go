package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flipwatt/flipwatt/experiments"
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
