package pattern

import (
	"regexp"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/results"
)

// Format version 1 described a file as "2 KiB of KIND data, taken as TYPE". It took archives and indexes as raw
// bytes, and the tensors of a safetensors file all in one type.
var (
	version1Raw   = regexp.MustCompile(`^[\d.]+ \w+ of raw data, taken as `)
	version1Typed = regexp.MustCompile(`^[\d.]+ \w+ of \.safetensors \((\w+ and |F4\)|\w+FNUZ\))`)
	// usesType matches the description of a pattern whose bits depend on the type of its elements.
	usesType = regexp.MustCompile(`^with \S*\+(shuffle|sort|xor)`)
)

// Change says why an input of today is not the data that a run recorded among its inputs. It is empty if it is.
func Change(recorded []results.Input, now results.Input) string {
	same := func(was results.Input) bool { return was.Path == now.Path && was.SHA256 == now.SHA256 }
	if change := Reinterpreted(recorded, now); change != "" || slices.ContainsFunc(recorded, same) {
		return change
	}
	return now.Path + ": its contents have changed"
}

// Reinterpreted is Change for a run of format version 1, which made other data of some files than is made today.
func Reinterpreted(recorded []results.Input, now results.Input) string {
	i := slices.IndexFunc(recorded, func(was results.Input) bool { return was.Path == now.Path })
	switch {
	case i < 0:
	case version1Raw.MatchString(recorded[i].Use) && !strings.Contains(now.Use, " of plain bytes"):
		return now.Path + ": the run took this file's bytes, which is now written +raw, and not the tensors in it"
	case version1Typed.MatchString(recorded[i].Use) && usesType.MatchString(now.Use):
		return now.Path + ": the run transformed its tensors in one type, and each now keeps its own"
	}
	return ""
}
