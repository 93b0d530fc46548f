package campaign

import (
	"errors"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/units"
)

// A key is a setting of a campaign file.
type key struct {
	name string
	// flag is the flag that overrides it, if there is one.
	flag    string
	aliases []string
	// set stores a value. It is nil for a key that another one reads.
	set func(value) error
}

// keys are those of a campaign, which they set from s.
func (c *Campaign) keys(s settings) []key {
	return []key{
		{"workloads", "--workload", []string{"workload"}, func(v value) error { return c.setWorkloads(v, s["kernels"]) }},
		{"patterns", "--patterns", []string{"pattern"}, func(v value) error { return c.setPatterns(v, s["baseline"]) }},
		{"patterns_b", "--patterns-b", []string{"pattern_b"}, c.setPatternsB},
		{"sizes", "--size", []string{"size"}, listInto(&c.Sizes, parseSizes)},
		{"temperatures", "--temp", []string{"temperature", "temp", "temps"}, listInto(&c.Temperatures, parseTemperatures)},
		{"protocol", "--protocol", nil, scalarInto(&c.Protocol, parseProtocol)},
		{"window", "--window", nil, scalarInto(&c.Window, parseWindow)},
		{"rounds", "--rounds", nil, scalarInto(&c.Rounds, parseRounds)},
		{"precision", "--precision", nil, scalarInto(&c.PrecisionPct, parsePrecision)},
		{"max_time", "--max-time", nil, scalarInto(&c.MaxTime, parseMaxTime)},
		{"baseline", "--baseline", nil, nil},
		{"control", "--control", nil, scalarInto(&c.Control, units.Switch)},
		{"seed", "--seed", nil, scalarInto(&c.Seed, units.Whole)},
		{"perf", "--no-perf", nil, scalarInto(&c.Perf, units.Switch)},
		{"label", "--label", nil, c.setLabel},
		{"kernels", "", []string{"kernel"}, nil},
	}
}

var campaignKeys = new(Campaign).keys(nil)

// settings holds values by the name of their key.
type settings map[string]value

// apply sets the keys that have a value. It reports the first fault of each together, so that one pass through the file
// mends them.
func (s settings) apply(keys []key) (faults error) {
	for _, k := range keys {
		if v, given := s[k.name]; given && k.set != nil {
			faults = errors.Join(faults, k.set(v))
		}
	}
	return faults
}

// findKey ignores letter case, and takes a hyphen or a space for an underscore.
func findKey(keys []key, written string, at origin) (key, error) {
	name := strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(written))
	var names []string
	for _, k := range keys {
		if k.name == name || slices.Contains(k.aliases, name) {
			return k, nil
		}
		names = append(names, k.name)
	}
	if slices.Contains([]string{"device", "out", "shard", "dry_run"}, name) {
		return key{}, at.errorf("%s is not part of a campaign: give it on the command line, as --%s", written, strings.ReplaceAll(name, "_", "-"))
	}
	hint := units.Suggest(name, names)
	for _, k := range keys {
		if hint == "" && units.Suggest(name, k.aliases) != "" {
			hint = units.Suggest(k.name, names)
		}
	}
	return key{}, at.errorf("unknown key %q;%s the keys are %s", written, hint, strings.Join(names, ", "))
}

// keyed files the entries of a mapping under the given keys, each at most once.
func keyed(entries []entry, keys []key) (settings, error) {
	s := settings{}
	lines := map[string]int{}
	for _, e := range entries {
		k, err := findKey(keys, e.key, e.at)
		if err != nil {
			return nil, err
		}
		if first, repeated := lines[k.name]; repeated {
			return nil, e.at.errorf("%s is already set on line %d: keep one of the two", k.name, first)
		}
		s[k.name], lines[k.name] = e.value, e.at.line
	}
	return s, nil
}
