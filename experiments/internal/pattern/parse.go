package pattern

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/spelling"
	"github.com/flipwatt/flipwatt/results"
)

// Parse reads a pattern's name: a family, its parameters after colons, and any transforms after
// plus signs. dir resolves relative files. Every error is a results.BadInput.
func Parse(spec, dir string) (Pattern, error) {
	p, err := parse(strings.TrimSpace(spec), dir)
	if err != nil {
		return nil, results.BadInput.Errorf("pattern %q: %w", spec, err)
	}
	return p, nil
}

// parse takes transforms from the end for as long as it knows them, since a path may hold plus signs.
func parse(spec, dir string) (p chain, err error) {
	for {
		plus := strings.LastIndex(spec, "+")
		if plus < 0 {
			break
		}
		name := strings.TrimSpace(spec[plus+1:])
		t, known := transforms[strings.ToLower(name)]
		if known {
			p.transforms, spec = slices.Insert(p.transforms, 0, t), strings.TrimSpace(spec[:plus])
			continue
		}
		if p.source, err = parseSource(spec, dir); err != nil {
			names := slices.Sorted(maps.Keys(transforms))
			if _, near := nearest(name, names); near || !strings.HasPrefix(strings.ToLower(spec), "file:") {
				err = unknown("transform", name, names)
			}
		}
		return p, err
	}
	p.source, err = parseSource(spec, dir)
	return p, err
}

func parseSource(spec, dir string) (source, error) {
	name, params, hasParams := strings.Cut(spec, ":")
	all := families()
	f, ok := all[strings.ToLower(name)]
	switch {
	case name == "":
		return nil, errors.New("it must start with a pattern's name, as in random or random+sort")
	case !ok:
		return nil, unknown("pattern", name, slices.Sorted(maps.Keys(all)))
	case hasParams && f.Syntax == f.name():
		return nil, errors.New(f.Syntax + " takes no parameters")
	case params == "" && f.Syntax != f.name():
		return nil, fmt.Errorf("write it as %s, such as %s", f.Syntax, f.Example)
	}
	return f.parse(params, dir)
}

// unknown reports a word that is none of the choices, with the nearest one if it is near.
func unknown(kind, word string, choices []string) error {
	hint := ""
	if near, ok := nearest(word, choices); ok {
		hint = fmt.Sprintf("did you mean %s? ", near)
	}
	return fmt.Errorf("unknown %s %q; %sthe choices are %s", kind, word, hint, strings.Join(choices, ", "))
}

// nearest finds the choice that is fewest edits from word, or that word extends or abbreviates.
func nearest(word string, choices []string) (best string, ok bool) {
	word = strings.ToLower(word)
	limit := 3
	for _, choice := range choices {
		edits := spelling.Distance(word, choice)
		if len(word) >= 3 && (strings.HasPrefix(word, choice) || strings.HasPrefix(choice, word)) {
			edits = min(edits, 2)
		}
		if edits < limit && edits < len(word) {
			best, limit = choice, edits
		}
	}
	return best, best != ""
}
