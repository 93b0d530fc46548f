package campaign

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

// stored is a campaign in a manifest. The zero value of a key that is added later must mean what
// campaigns did without it, because older manifests lack it.
type stored struct {
	Workloads    []string              `json:"workloads"`
	Patterns     []string              `json:"patterns"`
	PatternsB    []string              `json:"patterns_b,omitempty"`
	Sizes        []string              `json:"sizes"`
	Temperatures []string              `json:"temperatures"`
	Protocol     string                `json:"protocol,omitempty"`
	Window       string                `json:"window"`
	Rounds       int                   `json:"rounds"`
	Precision    string                `json:"precision,omitempty"`
	MaxTime      string                `json:"max_time,omitempty"`
	Baseline     string                `json:"baseline"`
	Control      bool                  `json:"control"`
	Seed         uint64                `json:"seed"`
	Perf         bool                  `json:"perf"`
	Label        string                `json:"label,omitempty"`
	Kernels      []workload.KernelSpec `json:"kernels,omitempty"`
}

// storedProtocol is that of a stored campaign which names none.
const storedProtocol = results.ProtocolGated

// parseStored reads the campaign of a manifest.
func parseStored(storedJSON json.RawMessage, file origin) (settings, error) {
	s, err := parseFile(string(storedJSON), file)
	if _, named := s["protocol"]; err == nil && !named {
		s["protocol"] = value{origin: file, text: storedProtocol}
	}
	return s, err
}

// Resuming returns the campaign that c stands for in a directory that another release began with the given one.
// Each release has its own ideas of how to measure, so what c leaves to flipwatt of that is as stored.
func (c *Campaign) Resuming(storedJSON json.RawMessage) *Campaign {
	was, err := parseStored(storedJSON, origin{file: results.ManifestFile})
	if err != nil {
		return c
	}
	s := maps.Clone(c.settings)
	for _, key := range []string{"protocol", "window", "rounds", "temperatures", "workloads"} {
		if file := s[key].file; file == defaultsFile || strings.HasPrefix(file, builtinPrefix) {
			s[key] = was[key]
		}
	}
	resumed, err := resolve(s)
	if err != nil || !slices.Equal(partNames(resumed.Workloads), partNames(c.Workloads)) { // only their shares are a way to measure
		return c
	}
	resumed.Original = c.Original
	return resumed
}

func partNames(workloads []workload.Workload) (names []string) {
	for _, w := range workloads {
		names = append(names, w.Part())
	}
	return slices.Compact(names)
}

func (c *Campaign) stored() stored {
	s := stored{
		Workloads: workloadNames(c.Workloads), Window: cmp.Or(windowNames[c.Window], c.Window.String()), Rounds: c.Rounds, Baseline: c.Baseline,
		Control: c.Control, Seed: c.Seed, Perf: c.Perf, Protocol: c.Protocol, Label: c.Label,
	}
	for _, w := range c.Workloads {
		if w.Spec != nil {
			s.Kernels = append(s.Kernels, *w.Spec)
		}
	}
	for _, p := range c.Patterns {
		s.Patterns = append(s.Patterns, p.Name())
	}
	for _, p := range c.PatternsB {
		s.PatternsB = append(s.PatternsB, p.Name())
	}
	for _, size := range c.Sizes {
		s.Sizes = append(s.Sizes, formatSize(size))
	}
	for _, t := range c.Temperatures {
		s.Temperatures = append(s.Temperatures, t.String())
	}
	if c.PrecisionPct > 0 {
		s.Precision = strconv.FormatFloat(c.PrecisionPct, 'f', -1, 64) + "%"
	}
	if c.MaxTime > 0 {
		s.MaxTime = c.MaxTime.String()
	}
	return s
}

// MarshalJSON writes the campaign with every range expanded and every default filled in. The result
// is a campaign file that loads to the same campaign; paths stay as they were written.
func (c *Campaign) MarshalJSON() ([]byte, error) { return json.Marshal(c.stored()) }

// Differences says, in a line for each key, how c differs from a campaign that MarshalJSON wrote.
// If there is none, the two have the same plan. MaxTime is not compared, nor are the contents of
// files: see Inputs.
func (c *Campaign) Differences(storedJSON json.RawMessage) []string {
	var was stored
	decoder := json.NewDecoder(strings.NewReader(string(storedJSON)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&was); err != nil {
		return []string{fmt.Sprintf("the stored campaign is damaged or comes from a newer flipwatt: %v", err)}
	}
	now := c.stored()
	now.MaxTime = was.MaxTime
	was.Protocol, _ = parseProtocol(cmp.Or(was.Protocol, storedProtocol)) // one that is unknown differs
	var differences []string
	for field, before := range reflect.ValueOf(was).Fields() {
		after := reflect.ValueOf(now).FieldByIndex(field.Index)
		if !reflect.DeepEqual(before.Interface(), after.Interface()) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			change := describeChange(before.Interface(), after.Interface())
			if name == "label" {
				change = fmt.Sprintf("was %q, is now %q", was.Label, now.Label)
			}
			differences = append(differences, name+": "+change)
		}
	}
	return differences
}

func describeChange(was, now any) string {
	before, isList := was.([]string)
	if !isList {
		return fmt.Sprintf("was %s, is now %s", describe(was), describe(now))
	}
	after := now.([]string)
	var changes []string
	if added := without(after, before); len(added) > 0 {
		changes = append(changes, "adds "+abridge(added))
	}
	if dropped := without(before, after); len(dropped) > 0 {
		changes = append(changes, "drops "+abridge(dropped))
	}
	if changes == nil {
		return "the order was " + abridge(before) + "; it is now " + abridge(after)
	}
	return strings.Join(changes, "; ")
}

func describe(v any) string {
	switch v := v.(type) {
	case []workload.KernelSpec:
		text, _ := json.Marshal(v)
		return string(text)
	case string:
		if v == "" {
			return "off"
		}
	}
	return fmt.Sprint(v)
}

func without(list, others []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(s string) bool { return slices.Contains(others, s) })
}

func abridge(list []string) string {
	const shown = 8
	if len(list) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(list[:shown], ", "), len(list)-shown)
	}
	return strings.Join(list, ", ")
}
