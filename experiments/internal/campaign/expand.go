package campaign

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/units"
)

// alternative separates the members of a list inside a pattern, where a comma would end the
// pattern and one slash would make a fraction.
const alternative = "//"

const rangeHint = "a range is FROM..TO+STEP or FROM..TOxFACTOR, such as 0..1+1/8 or 1..256x2"

var (
	rangeSyntax = regexp.MustCompile(`(?i)^(.+?)\.\.(.+?)([+x])(.+)$`)
	// A pattern's fields end at a colon, or at the plus sign before a transform.
	fieldEnd   = regexp.MustCompile(`:|\+ *[A-Za-z]`)
	errTooMany = fmt.Errorf("more than the limit of %d values: take larger steps or split the campaign", maxValues)
)

// expandNumbers returns the one number in text, or those of a range, computed exactly. A range
// holds its start and goes up to its end, never beyond. parse reads the ends and the step.
func expandNumbers(text string, parse func(string) (*big.Rat, error)) ([]*big.Rat, error) {
	if !strings.Contains(text, "..") {
		n, err := parse(text)
		return []*big.Rat{n}, err
	}
	m := rangeSyntax.FindStringSubmatch(text)
	if m == nil {
		return nil, fmt.Errorf("%s has no step: %s", text, rangeHint)
	}
	from, err := parse(m[1])
	if err != nil {
		return nil, err
	}
	to, err := parse(m[2])
	if err != nil {
		return nil, err
	}
	next, err := stepper(m[3], m[4], parse)
	switch {
	case err != nil:
		return nil, err
	case from.Cmp(to) > 0:
		return nil, fmt.Errorf("%s runs backwards: put the lower end first", text)
	case next(from).Cmp(from) == 0:
		return nil, fmt.Errorf("%s never advances: add more than 0, or multiply from above 0", text)
	case from.Cmp(to) < 0 && next(from).Cmp(to) > 0:
		return nil, fmt.Errorf("the step of %s is larger than the range: %s", text, rangeHint)
	}
	var numbers []*big.Rat
	for n := from; n.Cmp(to) <= 0; n = next(n) {
		if numbers = append(numbers, n); len(numbers) > maxValues {
			return nil, errTooMany
		}
	}
	return numbers, nil
}

// expandChecked is expandNumbers with each number passed through check.
func expandChecked[T any](text string, parse func(string) (*big.Rat, error), check func(*big.Rat) (T, error)) ([]T, error) {
	numbers, err := expandNumbers(text, parse)
	if err != nil {
		return nil, err
	}
	values := make([]T, len(numbers))
	for i, n := range numbers {
		if values[i], err = check(n); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func stepper(operator, text string, parse func(string) (*big.Rat, error)) (func(*big.Rat) *big.Rat, error) {
	if operator == "+" {
		step, err := parse(text)
		return func(n *big.Rat) *big.Rat { return new(big.Rat).Add(n, step) }, err
	}
	factor, err := units.Whole(text)
	if err != nil || factor < 2 {
		return nil, errors.New("the factor of a range must be a whole number of at least 2, as in 1..256x2")
	}
	return func(n *big.Rat) *big.Rat { return units.Times(n, factor) }, nil
}

// expandPattern returns every combination of the lists and ranges in the fields of spec, the last
// field changing fastest.
func expandPattern(spec string) ([]string, error) {
	if namesFile(spec) {
		return []string{spec}, nil
	}
	if len(spec) > maxPatternBytes {
		return nil, fmt.Errorf("a pattern is longer than the limit of %d characters; commas go between patterns", maxPatternBytes)
	}
	specs := []string{""}
	for rest, more := spec, true; more; {
		field, separator := rest, ""
		at := fieldEnd.FindStringIndex(rest)
		if more = at != nil; more {
			field, separator, rest = rest[:at[0]], rest[at[0]:at[0]+1], rest[at[0]+1:]
		}
		choices, err := expandField(field)
		if err != nil {
			return nil, err
		}
		if len(specs)*len(choices) > maxValues {
			return nil, errTooMany
		}
		var longer []string
		for _, start := range specs {
			for _, choice := range choices {
				longer = append(longer, start+choice+separator)
			}
		}
		specs = longer
	}
	return specs, nil
}

func expandField(field string) ([]string, error) {
	var choices []string
	for member := range strings.SplitSeq(field, alternative) {
		if member = strings.TrimSpace(member); !rangeSyntax.MatchString(member) {
			choices = append(choices, member)
			continue
		}
		numbers, err := expandNumbers(member, parseParameter)
		if err != nil {
			return nil, err
		}
		for _, n := range numbers {
			choices = append(choices, units.Decimal(n))
		}
	}
	return choices, nil
}

func parseParameter(text string) (*big.Rat, error) {
	n, unit, ok := units.Quantity(text)
	switch {
	case ok && unit == "":
		return n, nil
	case ok && unit == "%":
		return n.Quo(n, big.NewRat(100, 1)), nil
	}
	return nil, fmt.Errorf("%q is not a number: %s", text, rangeHint)
}
