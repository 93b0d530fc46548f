package pattern

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// A Family is a kind of pattern, or a transform, as users see it listed.
type Family struct{ Syntax, Summary, Example string }

// name is the part of the syntax before any parameter.
func (f Family) name() string {
	name, _, _ := strings.Cut(strings.TrimPrefix(f.Syntax, "+"), ":")
	return name
}

// A family parses the text after its name and colon. dir resolves relative files.
type family struct {
	Family
	parse func(params, dir string) (source, error)
}

var (
	registryLock sync.RWMutex // programs that use the library may register patterns at any time
	registry     = map[string]family{}
)

// register adds a family and reports whether its name was free.
func register(f Family, parse func(params, dir string) (source, error)) bool {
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
	return register(Family{s.Name(), summary, s.Name()}, func(string, string) (source, error) { return s, nil })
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
	for _, name := range slices.Sorted(maps.Keys(transforms)) {
		list = append(list, transforms[name].Family)
	}
	return list
}
