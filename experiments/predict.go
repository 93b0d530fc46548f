package experiments

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/predict"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

// Prediction is the result of Predict: its ranked Rows, its Notes and Warnings, and the patterns that would Check it.
type Prediction = predict.Prediction

// PredictionRow is one pattern or tensor, with a field for each column of docs/predict.md.
type PredictionRow = predict.Row

// PredictOptions choose a model, and what it is applied to.
type PredictOptions struct {
	// Card names a shipped model: "h100", which is the default, or "h200".
	Card string
	// Runs, in place of Card, are the run directories to fit a model to.
	Runs []string
	// Workload is "copy", which is the default, "read" or "linear@TOKENS".
	Workload string
	// Baseline is the pattern that savings are counted against. It is added if it is not among the patterns. The default
	// is the first that has no transform, or else the first.
	Baseline string
	// PerTensor asks for a row for each tensor of a file.
	PerTensor bool
	// Observe, if set, hears how many bytes of the patterns' data are done, and must return at once.
	Observe func(doneBytes, totalBytes uint64)
}

// Predict says what a workload would cost with each pattern's data, and what it would save against a baseline.
// It needs no GPU, and its figures are no measurements. Each of the patterns may be a list or a range, as in a
// campaign.
func Predict(ctx context.Context, patterns []string, opts PredictOptions) (*Prediction, error) {
	request, err := opts.request(patterns)
	if err != nil {
		return nil, err
	}
	model, warnings, err := opts.model(ctx)
	if err != nil {
		return nil, err
	}
	prediction, err := model.Predict(ctx, request)
	if err == nil {
		prediction.Warnings = append(warnings, prediction.Warnings...)
	}
	return prediction, err
}

func (opts PredictOptions) request(patterns []string) (r predict.Request, err error) {
	r.PerTensor, r.Observe = opts.PerTensor, opts.Observe
	if len(patterns) == 0 {
		return r, results.BadInput.Errorf("there is nothing to predict: give a pattern, such as file:weights.npy")
	}
	if r.Workload, err = campaign.ParseWorkload(cmp.Or(opts.Workload, "copy")); err != nil {
		return r, results.BadInput.Errorf("--workload: %w", err)
	}
	var all []pattern.Pattern
	if opts.Baseline != "" {
		if all, err = parsePatterns(opts.Baseline); err != nil {
			return r, fmt.Errorf("--baseline: %w", err)
		} else if len(all) > 1 {
			return r, results.BadInput.Errorf("--baseline takes one pattern, not %d", len(all))
		}
		r.Baseline = all[0].Name()
	}
	for _, text := range patterns {
		more, err := parsePatterns(text)
		if err != nil {
			return r, err
		}
		all = append(all, more...)
	}
	for _, p := range all {
		if !slices.ContainsFunc(r.Patterns, func(q pattern.Pattern) bool { return q.Name() == p.Name() }) {
			r.Patterns = append(r.Patterns, p)
		}
	}
	return r, nil
}

// campaignSyntax finds what only a campaign reads: lists, ranges and normal:own.
var campaignSyntax = regexp.MustCompile(`(?i),|\.\.|//|:own`)

// parsePatterns takes text as one pattern if it can, since a path may hold commas.
func parsePatterns(text string) ([]pattern.Pattern, error) {
	if p, err := pattern.Parse(text, ""); err == nil || !campaignSyntax.MatchString(text) {
		return []pattern.Pattern{p}, err
	}
	patterns, err := campaign.ParsePatterns(text)
	for i, p := range patterns {
		patterns[i] = campaign.PatternFor(workload.Workload{}, p)
	}
	return patterns, err
}

func (opts PredictOptions) model(ctx context.Context) (model *predict.Model, warnings []string, err error) {
	if len(opts.Runs) == 0 {
		if model, err = predict.Shipped(cmp.Or(opts.Card, predict.Cards[0])); err != nil {
			return nil, nil, fmt.Errorf("--card: %w", err)
		}
		return model, nil, nil
	}
	if opts.Card != "" {
		return nil, nil, results.BadInput.Errorf("--card and --model each choose a model: give one of them")
	}
	evidence, warnings, err := predict.Gather(ctx, opts.Runs)
	if err == nil {
		model, err = predict.Fit(evidence)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("--model: %w%s", err, strings.Join(append([]string{""}, warnings...), "\n  "))
	}
	return model, warnings, nil
}
