package campaign

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/units"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

func resolve(s settings) (*Campaign, error) {
	c := &Campaign{settings: s, InputDirs: inputDirs(s)}
	if err := s.apply(c.keys(s)); err != nil {
		return nil, err
	}
	if c.Protocol == results.ProtocolGated && !c.WindowGiven() {
		c.Window = gatedWindow
	}
	if err := c.checkPlan(s); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Campaign) setWorkloads(v, declared value) error {
	known, err := parseKernels(declared)
	if err != nil {
		return err
	}
	if v.file == defaultsFile && len(known) > 0 {
		v = value{origin: declared.origin, text: strings.Join(workloadNames(known), ",")}
	}
	known = append(known, workload.All()...)
	expand := func(name string) ([]workload.Workload, error) { return expandWorkload(name, known) }
	c.Workloads, err = expandItems(v, expand, func(w workload.Workload) string { return w.Name })
	return err
}

func workloadNames(workloads []workload.Workload) (names []string) {
	for _, w := range workloads {
		names = append(names, w.Name)
	}
	return names
}

// ParsePatterns reads patterns as the flag --patterns takes them, with lists and ranges.
func ParsePatterns(text string) ([]pattern.Pattern, error) { return parsePatterns(value{text: text}) }

// parsePatterns keeps the first of the spellings that name one pattern.
func parsePatterns(v value) ([]pattern.Pattern, error) {
	return expandItems(v, func(text string) ([]pattern.Pattern, error) {
		specs, err := expandPattern(text)
		patterns := make([]pattern.Pattern, len(specs))
		for i, spec := range specs {
			if patterns[i], err = parsePattern(spec, v.dir); err != nil {
				return nil, explainPattern(err, spec)
			}
		}
		return patterns, err
	}, pattern.Pattern.Name)
}

func (c *Campaign) setPatterns(v, baseline value) (err error) {
	if c.Patterns, err = parsePatterns(v); err != nil {
		return err
	}
	base, err := parsePatterns(baseline)
	if err != nil {
		return err
	}
	if own := c.ownBaseline(); own != nil && baseline.file == defaultsFile {
		base = own
	}
	if len(base) > 1 {
		return baseline.errorf("takes one pattern, not %d", len(base))
	}
	if DependsOnWorkload(base[0]) {
		return baseline.errorf("must be one pattern for all workloads: name a type, as in normal:bf16")
	}
	c.Baseline = base[0].Name()
	if !slices.ContainsFunc(c.Patterns, func(p pattern.Pattern) bool { return p.Name() == c.Baseline }) {
		c.Patterns = append(base, c.Patterns...)
	}
	if len(c.Patterns) > maxValues {
		return v.wrap(errTooMany)
	}
	return nil
}

func (c *Campaign) setPatternsB(v value) (err error) {
	if items, err := v.items(); err == nil && len(items) == 1 && strings.EqualFold(items[0].text, "same") {
		return nil
	}
	c.PatternsB, err = parsePatterns(v)
	return err
}

var startsAsNumber = regexp.MustCompile(`^[\d.]`)

// explainPattern adds to err what the pattern package cannot know: that spec looks like a misspelled list or range.
func explainPattern(err error, spec string) error {
	const listHint = "a list of parameters is written like block:1//8//64"
	_, suffixes, _ := strings.Cut(spec, "+")
	switch {
	case namesFile(spec) && (strings.Contains(suffixes, alternative) || strings.Contains(suffixes, "..")):
		return fmt.Errorf("%w; no list or range is expanded in a file: pattern, so write each one out", err)
	case namesFile(spec):
		return err
	case strings.EqualFold(spec, "same"):
		return errors.New(`"same" is no pattern: it is the whole value of patterns_b, and cannot stand in a list`)
	case strings.HasPrefix(strings.ToLower(spec), ownNormal+"+"):
		return fmt.Errorf("%s takes no transforms: name the type, as in normal:bf16+%s", ownNormal, suffixes)
	case strings.Contains(spec, ".."):
		return fmt.Errorf("%w; %s", err, rangeHint)
	case startsAsNumber.MatchString(spec):
		return fmt.Errorf("%q is not a pattern, and a comma always starts a new one: %s, and decimals take a point", spec, listHint)
	case strings.ContainsAny(spec, "/|{["):
		return fmt.Errorf("%w; %s", err, listHint)
	}
	return err
}

func parseSizes(text string) ([]uint64, error) { return expandChecked(text, units.Bytes, checkSize) }

func parseTemperatures(text string) ([]Temperature, error) {
	switch {
	case strings.EqualFold(text, "auto"):
		return []Temperature{{Mode: TempAuto}}, nil
	case strings.EqualFold(text, "held"):
		return []Temperature{{Mode: TempHeld}}, nil
	case units.IsOff(text):
		return []Temperature{{Mode: TempOff}}, nil
	}
	return expandChecked(text, parseDegrees, checkTemperature)
}

// parseProtocol reads the campaigns of format version 2 too, whose interleaved trials have become the steady ones.
func parseProtocol(text string) (string, error) {
	switch name := strings.ToLower(text); name {
	case results.ProtocolSteady, results.ProtocolInterleaved:
		return results.ProtocolSteady, nil
	case results.ProtocolGated:
		return name, nil
	}
	return "", fmt.Errorf("%q is not a protocol: write %s or %s", text, results.ProtocolSteady, results.ProtocolGated)
}

var windowNames = map[time.Duration]string{AutoWindow: "auto", ShortWindow: "short"}

func parseWindow(text string) (time.Duration, error) {
	for window, name := range windowNames {
		if strings.EqualFold(text, name) {
			return window, nil
		}
	}
	window, err := units.Duration(text)
	switch {
	case err != nil:
		return 0, err
	case window < minWindow:
		return 0, fmt.Errorf("%s is too short to hold a few ticks of the energy counter: the minimum is %v", text, minWindow)
	case window > maxWindow:
		return 0, fmt.Errorf("%s is longer than the limit of an hour for one trial: use more rounds instead", text)
	}
	return window, nil
}

func parseRounds(text string) (int, error) {
	n, err := units.Whole(text)
	if err != nil || n < 1 || n > MaxTrials {
		return 0, fmt.Errorf("%q is not a whole number from 1 to %d, the limit on the trials in a plan", text, MaxTrials)
	}
	return int(n), nil
}

func parseMaxTime(text string) (time.Duration, error) {
	if units.IsOff(text) {
		return 0, nil
	}
	return units.Duration(text)
}

// checkPlan checks what no single key decides.
func (c *Campaign) checkPlan(s settings) error {
	for _, w := range c.Workloads {
		if c.PatternsB != nil && !w.Paired && w.Tokens == 0 {
			return s["patterns_b"].errorf("workload %s has no second operand: choose among fma-fp64, fma-fp16, imad, "+
				"fma@N%%, linear@TOKENS and those that start with mma or gemm", w.Name)
		}
	}
	if err := c.checkData(); err != nil {
		return s["patterns"].wrap(err)
	}
	patterns := c.slots()
	if c.PrecisionPct > 0 && patterns < 2 {
		return s["precision"].errorf("there is no difference to make precise: add a pattern besides the baseline, %s", c.Baseline)
	}
	factors := []struct {
		key   string
		count int
	}{{"workloads", len(c.Workloads)}, {"patterns", patterns}, {"sizes", len(c.Sizes)}, {"temperatures", len(c.Temperatures)}, {"rounds", c.Rounds}}
	trials, largest := 1.0, factors[0]
	var terms []string
	for _, f := range factors {
		trials *= float64(f.count)
		terms = append(terms, fmt.Sprintf("%s (%d)", f.key, f.count))
		if f.count > largest.count {
			largest = f
		}
	}
	if trials > MaxTrials {
		return s[largest.key].errorf("%s make %.0f trials, more than the limit of %d: shorten one of them or split the campaign", strings.Join(terms, " × "), trials, MaxTrials)
	}
	return nil
}
