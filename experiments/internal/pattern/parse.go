package pattern

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/units"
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

// A recipe is what a pattern's name asks for after its source, and where relative paths start.
type recipe struct {
	dir          string
	raw, sampled bool
	only         []glob
	transforms   []transform
	// on is for the transforms to come. unusedOn spells it until one has come.
	on       glob
	unusedOn string
}

func parse(spec, dir string) (chain, error) {
	sourceText, suffixTexts := split(spec, dir)
	r := &recipe{dir: dir}
	for _, text := range suffixTexts {
		if err := r.add(text); err != nil {
			return chain{}, err
		}
	}
	s, err := parseSource(sourceText, r)
	if err != nil {
		return chain{}, err
	}
	f, isFile := s.(file)
	if !isFile && (r.raw || r.sampled || r.only != nil || r.on != "") {
		return chain{}, errors.New("+on, +only, +raw and +sample choose among the data of a file, so they need file:PATH")
	}
	if r.unusedOn != "" {
		return chain{}, errOnAlone
	}
	for _, t := range r.transforms {
		if t.on != "" && !slices.ContainsFunc(f.list.Names(), t.on.matches) {
			return chain{}, t.on.unmatched(onSuffix, f.list.Names())
		}
	}
	return newChain(s, r.transforms, r.sampled)
}

// neverInPath are the suffixes that end a path even if a file has the longer name. Others do not, so that a stored
// name keeps its meaning when a transform is added.
var neverInPath = []string{"invert", "shuffle", "sort", "xor"}

// split parts a name at its plus signs. A path may hold some too: it is the longest that exists or, if none does,
// what comes before all that resembles a transform.
func split(spec, dir string) (sourceText string, suffixTexts []string) {
	parts := strings.Split(spec, "+")
	joined := func(n int) string { return strings.TrimSpace(strings.Join(parts[:n], "+")) }
	family, _, hasPath := strings.Cut(parts[0], ":")
	if !hasPath || !strings.EqualFold(family, "file") {
		return joined(1), parts[1:]
	}
	end := len(parts)
	for end > 1 && slices.Contains(neverInPath, strings.ToLower(strings.TrimSpace(parts[end-1]))) {
		end--
	}
	for n := end; n > 0; n-- {
		if location, err := locate(joined(n)[len("file:"):], dir); err == nil {
			if _, err := os.Lstat(location); err == nil {
				return joined(n), parts[n:]
			}
		}
	}
	for ; end > 1; end-- {
		name, _, _ := strings.Cut(parts[end-1], ":")
		if units.Nearest(strings.TrimSpace(name), slices.Sorted(maps.Keys(suffixes))) == "" || strings.ContainsAny(name, "./") {
			break
		}
	}
	return joined(end), parts[end:]
}

func (r *recipe) add(text string) error {
	name, params, hasParams := strings.Cut(strings.TrimSpace(text), ":")
	s, known := suffixes[strings.ToLower(name)]
	if !known {
		return unknown("transform", name, slices.Sorted(maps.Keys(suffixes)))
	}
	if err := s.checkParameters(params, hasParams); err != nil {
		return err
	}
	return s.parse(params, r)
}

func parseSource(spec string, r *recipe) (source, error) {
	name, params, hasParams := strings.Cut(spec, ":")
	all := families()
	f, ok := all[strings.ToLower(name)]
	switch {
	case name == "":
		return nil, errors.New("it must start with a pattern's name, as in random or random+sort")
	case !ok && strings.ContainsAny(name, "./"):
		return nil, fmt.Errorf("unknown pattern %q; if that is a path, write file:%s", name, spec)
	case !ok:
		return nil, unknown("pattern", name, slices.Sorted(maps.Keys(all)))
	}
	if err := f.checkParameters(params, hasParams); err != nil {
		return nil, err
	}
	return f.parse(params, r)
}

// unknown reports a word that is none of the choices, with the nearest one if it is near.
func unknown(kind, word string, choices []string) error {
	return fmt.Errorf("unknown %s %q;%s the choices are %s", kind, word, units.Suggest(word, choices), strings.Join(choices, ", "))
}
