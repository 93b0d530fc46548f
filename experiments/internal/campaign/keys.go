package campaign

import (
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
}

var campaignKeys = []key{
	{"workloads", "--workload", []string{"workload"}},
	{"patterns", "--patterns", []string{"pattern"}},
	{"patterns_b", "--patterns-b", []string{"pattern_b"}},
	{"sizes", "--size", []string{"size"}},
	{"temperatures", "--temp", []string{"temperature", "temp", "temps"}},
	{"protocol", "--protocol", nil},
	{"window", "--window", nil},
	{"rounds", "--rounds", nil},
	{"precision", "--precision", nil},
	{"max_time", "--max-time", nil},
	{"baseline", "--baseline", nil},
	{"control", "--control", nil},
	{"seed", "--seed", nil},
	{"perf", "--no-perf", nil},
	{"label", "--label", nil},
	{"kernels", "", []string{"kernel"}},
}

// settings holds values by the name of their key.
type settings map[string]value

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
