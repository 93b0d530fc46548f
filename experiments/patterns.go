package experiments

import "github.com/flipwatt/flipwatt/experiments/internal/pattern"

// A PatternInfo describes a family of patterns or, if its syntax starts with a plus sign, a transform
// that can follow any pattern.
type PatternInfo = pattern.Family

// Patterns lists the built-in and registered patterns in order of name, and then the transforms.
func Patterns() []PatternInfo { return pattern.Families() }

// RegisterPattern adds a pattern that this program's campaigns can then use by name, with transforms too.
//
// word returns the 4-byte word at an index of the buffer. It must depend on its arguments alone, and
// runs on several goroutines when several cards are measured. The host computes the pattern and uploads
// it in chunks, outside the measured window.
//
// A name is a letter and then up to 63 letters, digits, hyphens or underscores; results show it in
// lower case. A name that is malformed or taken gives a [results.BadInput] error.
func RegisterPattern(name, summary string, word func(index, seed uint64) uint32) error {
	return pattern.Register(name, summary, word)
}
