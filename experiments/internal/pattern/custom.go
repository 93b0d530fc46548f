package pattern

import (
	"math"
	"regexp"
	"strings"

	"github.com/flipwatt/flipwatt/results"
)

var customName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)

// Register adds a pattern that the host computes, under the lower-case form of name.
func Register(name, summary string, word func(index, seed uint64) uint32) error {
	g := generator{name: strings.ToLower(name), element: plainWords, word: word, takesSeed: true, periodBytes: math.MaxUint64}
	switch {
	case !customName.MatchString(name):
		return results.BadInput.Errorf(
			"pattern name %q: use a letter and then up to 63 letters, digits, hyphens or underscores", name)
	case word == nil:
		return results.BadInput.Errorf("pattern %q: the word function is nil", name)
	case strings.EqualFold(name, results.ControlPattern) || !registerPlain(g, summary):
		return results.BadInput.Errorf("pattern name %q is taken: choose another", name)
	}
	return nil
}
