package report

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/atlas"
	"github.com/flipwatt/flipwatt/analysis/internal/between"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/results"
)

// notebookSource is the notebook as a script, in which a line "# %%" starts a cell.
//
//go:embed notebook.py
var notebookSource string

// notebook makes the file at path. Users' text enters it only as Python string literals.
func notebook(s *analysis.Summary, path string) (file, error) {
	if len(s.Groups) == 0 {
		return file{}, results.BadInput.Errorf("these results hold no usable trial for a notebook to load: " +
			"leave out --notebook")
	}
	var trials strings.Builder
	for _, run := range s.Runs {
		if run.TrialsPath != "" {
			// A Go string literal of UTF-8 text is also one in Python.
			fmt.Fprintf(&trials, "    %q,\n", relative(path, run.TrialsPath))
		}
	}
	var faulty, rates, perElement set
	for _, c := range s.Cards {
		faulty.add(when(c.Faulty, strconv.Quote(c.UUID)))
	}
	for _, g := range s.Groups {
		rates.add(when(atlas.Covers(s.Atlas, g.Setup), strconv.Quote(g.Workload)))
		perElement.add(lists.Map(g.Rows, func(r analysis.Row) string { return when(r.Lead.PerElement, strconv.Quote(r.Pattern)) })...)
	}
	source, costCSV := notebookSource, &strings.Builder{}
	if len(s.Atlas) == 0 {
		source = source[:strings.LastIndex(source, "# %% [markdown]")]
	} else if err := results.WriteCSV(costCSV, costs(s)); err != nil {
		return file{}, err
	}
	fill := strings.NewReplacer(
		"FAULTY: list[str] = []", "FAULTY: list[str] = ["+join(", ", faulty...)+"]",
		"RATES: list[str] = []", "RATES: list[str] = ["+join(", ", rates...)+"]",
		"PER_ELEMENT: list[str] = []", "PER_ELEMENT: list[str] = ["+join(", ", perElement...)+"]",
		`COSTS: str = ""`, "COSTS: str = "+strconv.Quote(costCSV.String()),
		"TRIALS: list[str] = []", "TRIALS: list[str] = [\n"+trials.String()+"]",
		`BASELINE: str = ""`, "BASELINE: str = "+strconv.Quote(s.Options.Baseline),
		"LONGEST_SHORT_TRIAL_S = 0.0", fmt.Sprint("LONGEST_SHORT_TRIAL_S = ", between.LongestShortTrialS),
		"TERMS: dict[str, Term] = {}", "TERMS: dict[str, Term] = {\n"+terms(s)+"}",
	)
	data, err := json.MarshalIndent(map[string]any{
		"nbformat": 4, "nbformat_minor": 5, "cells": cells(source, fill),
		"metadata": map[string]any{"kernelspec": map[string]string{"name": "python3", "display_name": "Python 3",
			"language": "python"}},
	}, "", " ")
	if err != nil {
		return file{}, err
	}
	data = append(data, '\n')
	return file{path, data, func(old []byte) bool { return bytes.Equal(old, data) }}, nil
}

func cells(script string, fill *strings.Replacer) (all []map[string]any) {
	script = "\n" + strings.ReplaceAll(script, "\r\n", "\n")
	for i, text := range strings.Split(script, "\n# %%")[1:] {
		kind, source, _ := strings.Cut(text, "\n")
		cell := map[string]any{"id": fmt.Sprint("cell-", i), "metadata": struct{}{}}
		if kind == " [markdown]" {
			cell["cell_type"], source = "markdown", strings.NewReplacer("\n# ", "\n", "\n#", "\n").Replace("\n"+source)
		} else {
			cell["cell_type"], cell["execution_count"], cell["outputs"] = "code", nil, []any{}
			source = fill.Replace(source)
		}
		cell["source"] = strings.TrimSpace(source)
		all = append(all, cell)
	}
	return all
}

// terms gives the variation between runs of each protocol, as the entries of a Python dict.
func terms(s *analysis.Summary) string {
	var entries strings.Builder
	for _, protocol := range []string{results.ProtocolGated, results.ProtocolInterleaved, results.ProtocolSteady} {
		t := between.For(protocol, 0, s.Options.BetweenRuns)
		fmt.Fprintf(&entries, "    %q: Term(share_pct=%g, floor_pct=%g, level_pct=%g, df=%g, memory_s=%g),\n",
			protocol, t.Percent.SharePct, t.Percent.FloorPct, t.LevelPct, t.DF, t.MemoryS)
	}
	return entries.String()
}

// relative gives the path of target from the notebook's directory, so that the two can move together.
func relative(notebook, target string) string {
	target = resolve(target)
	if rel, err := filepath.Rel(resolve(filepath.Dir(notebook)), target); err == nil {
		target = rel
	}
	return filepath.ToSlash(target)
}
