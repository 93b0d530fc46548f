package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/results"
)

// A condition is something that a repeat need not share with its original.
type condition struct {
	name string
	of   func(m *results.Manifest, s results.Session) any
}

var conditions = []condition{
	{"label", func(m *results.Manifest, _ results.Session) any { return m.Label }},
	{"simulated", func(m *results.Manifest, _ results.Session) any { return m.Simulated }},
	{"gpu_name", func(_ *results.Manifest, s results.Session) any { return s.Card.Name }},
	{"gpu_uuid", func(_ *results.Manifest, s results.Session) any { return s.Card.UUID }},
	{"power_limit_w", func(_ *results.Manifest, s results.Session) any { return s.Card.PowerLimitW }},
	{"driver", func(_ *results.Manifest, s results.Session) any { return s.Card.Driver }},
	{"vbios", func(_ *results.Manifest, s results.Session) any { return s.Card.VBIOS }},
	{"ecc", func(_ *results.Manifest, s results.Session) any { return s.Card.ECC }},
	{"max_sm_mhz", func(_ *results.Manifest, s results.Session) any { return s.Card.MaxSMMHz }},
	{"max_mem_mhz", func(_ *results.Manifest, s results.Session) any { return s.Card.MaxMemMHz }},
	{"energy method", func(_ *results.Manifest, s results.Session) any {
		return cmp.Or(s.SelfTest, &results.SelfTest{}).Method
	}},
	{"host", func(_ *results.Manifest, s results.Session) any { return s.Host }},
	{"flipwatt", func(_ *results.Manifest, s results.Session) any { return s.ToolVersion }},
}

// values lists what the condition was in the sessions of some runs.
func (c condition) values(runs []results.Run) string {
	var found []string
	for _, run := range runs {
		for _, s := range cmp.Or(run.Manifest, &results.Manifest{}).Sessions {
			found = append(found, cmp.Or(fmt.Sprint(c.of(run.Manifest, s)), "none"))
		}
	}
	slices.Sort(found)
	return strings.Join(slices.Compact(found), " and ")
}

// listChangedConditions sets a repeat against its original. It says nothing if the repeat did not begin.
func listChangedConditions(w io.Writer, original, repeat string) {
	was, wasErr := results.Find(original)
	now, nowErr := results.Find(repeat)
	if wasErr != nil || nowErr != nil {
		return
	}
	var changes string
	for _, c := range conditions {
		if before, after := c.values(was), c.values(now); before != after {
			changes += fmt.Sprintf("  %s: was %s, is now %s\n", c.name, before, after)
		}
	}
	if changes == "" {
		fmt.Fprintf(w, "The recorded conditions are those of %s.\n\n", original)
		return
	}
	fmt.Fprintf(w, "The conditions differ from those of %s:\n%s\n", original, changes)
}
