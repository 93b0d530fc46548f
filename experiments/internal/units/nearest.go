package units

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest finds the choice that is fewest edits from a mistyped word, or that the word extends or abbreviates. It is
// empty if none is near.
func Nearest(word string, choices []string) (best string) {
	const longestWord = 100
	word = strings.ToLower(word[:min(len(word), longestWord)])
	within := min(len(word)/3+1, 3, len(word)-1)
	for _, choice := range choices {
		lower := strings.ToLower(choice)
		edits := levenshtein.ComputeDistance(word, lower)
		if len(word) >= 3 && (strings.HasPrefix(word, lower) || strings.HasPrefix(lower, word)) {
			edits = min(edits, 2)
		}
		if len(word) > 3 && slices.Equal(slices.Sorted(slices.Values([]byte(word))), slices.Sorted(slices.Values([]byte(lower)))) {
			edits = min(edits, 1) // letters that changed places
		}
		if edits <= within {
			best, within = choice, edits-1
		}
	}
	return best
}

// Suggest is " did you mean X?" for the Nearest choice, or nothing.
func Suggest(word string, choices []string) string {
	if near := Nearest(word, choices); near != "" {
		return " did you mean " + near + "?"
	}
	return ""
}
