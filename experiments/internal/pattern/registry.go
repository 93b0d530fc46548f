package pattern

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// A Family is a kind of pattern, or a transform, as users see it listed.
type Family struct {
	Syntax  string `csv:"syntax" json:"syntax"`
	Summary string `csv:"summary" json:"summary"`
	// Example is a complete pattern that a campaign can use.
	Example string `csv:"example" json:"example"`
}

// name is the part of the syntax before any parameter.
func (f Family) name() string {
	name, _, _ := strings.Cut(strings.TrimPrefix(f.Syntax, "+"), ":")
	return name
}

// checkParameters checks that parameters are given if, and only if, the syntax has some.
func (f Family) checkParameters(params string, given bool) error {
	switch takes := strings.Contains(f.Syntax, ":"); {
	case given && !takes:
		return errors.New(f.Syntax + " takes no parameters")
	case params == "" && takes:
		return fmt.Errorf("write it as %s, such as %s", f.Syntax, f.Example)
	}
	return nil
}

// A family parses the text after its name and colon.
type family struct {
	Family
	parse func(params string, r *recipe) (source, error)
}

var (
	registryLock sync.RWMutex // programs that use the library may register patterns at any time
	registry     = map[string]family{}
)

// register adds a family and reports whether its name was free.
func register(f Family, parse func(params string, r *recipe) (source, error)) bool {
	registryLock.Lock()
	defer registryLock.Unlock()
	if _, taken := registry[f.name()]; taken {
		return false
	}
	registry[f.name()] = family{f, parse}
	return true
}

// registerPlain adds a family that has one member and no parameters.
func registerPlain(s source, summary string) bool {
	return register(Family{s.Name(), summary, s.Name()}, func(string, *recipe) (source, error) { return s, nil })
}

func families() map[string]family {
	registryLock.RLock()
	defer registryLock.RUnlock()
	return maps.Clone(registry)
}

// Families lists the families and then the transforms, whose syntax starts with a plus sign, in order of name.
func Families() []Family {
	var list []Family
	all := families()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		list = append(list, all[name].Family)
	}
	for _, name := range slices.Sorted(maps.Keys(suffixes)) {
		list = append(list, suffixes[name].Family)
	}
	return list
}
