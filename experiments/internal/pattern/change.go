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
	// Up to format version 2, a run took the start of a file unless told to sample it, and could reorder its copies.
	version2Cut       = regexp.MustCompile(`; cut to |; tiled (\d|1[0-5])\.\d+ times to [\d.]+ \w+(;|$)`)
	version2Reordered = regexp.MustCompile(`^with \S*\+(shuffle|sort)(\+(invert|xor))*, .*; tiled `)
)

// Change says why an input of today is not the data that a run recorded among its inputs. It is empty if it is.
func Change(recorded []results.Input, now results.Input) string {
	same := func(was results.Input) bool { return was.Path == now.Path && was.SHA256 == now.SHA256 }
	if change := Reinterpreted(recorded, now); change != "" || slices.ContainsFunc(recorded, same) {
		return change
	}
	return now.Path + ": its contents have changed"
}

// Reinterpreted is Change for a run of an earlier format version, which made other data of some files than is made today.
func Reinterpreted(recorded []results.Input, now results.Input) string {
	for _, was := range recorded {
		switch {
		case was.Path != now.Path:
		case version1Raw.MatchString(was.Use) && !strings.Contains(now.Use, " of plain bytes"):
			return now.Path + ": the run took this file's bytes, which is now written +raw, and not the tensors in it"
		case version1Typed.MatchString(was.Use) && usesType.MatchString(now.Use):
			return now.Path + ": the run transformed its tensors in one type, and each now keeps its own"
		case version2Cut.MatchString(was.Use):
			return now.Path + ": the run cut this file short to fit the buffer, and it is now sampled evenly"
		case version2Reordered.MatchString(was.Use) && !strings.Contains(was.Use, eachReordered):
			return now.Path + ": the run reordered this file's tiled copies, and now each tensor is reordered on its own"
		}
	}
	return ""
}
