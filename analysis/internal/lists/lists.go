// Package lists has the helpers for slices, and for putting them into words, that all of the analysis shares.
package lists

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// Map returns the value of each item.
func Map[T, V any](items []T, value func(T) V) []V {
	values := make([]V, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return values
}

// Filter returns the items to keep, in a new slice.
func Filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// Indices returns the numbers from 0 to n-1.
func Indices(n int) []int {
	indices := make([]int, n)
	for i := range indices {
		indices[i] = i
	}
	return indices
}

// Number gives each distinct key the next number, from 0.
func Number[K comparable](numbers map[K]int, key K) int {
	n, ok := numbers[key]
	if !ok {
		n = len(numbers)
		numbers[key] = n
	}
	return n
}

// Partition gathers the items that share a key, in order of first appearance.
func Partition[T any, K comparable](items []T, key func(T) K) [][]T {
	numbers := map[K]int{}
	var parts [][]T
	for _, item := range items {
		n := Number(numbers, key(item))
		if n == len(parts) {
			parts = append(parts, nil)
		}
		parts[n] = append(parts[n], item)
	}
	return parts
}

// Distinct returns each value once, in order of first appearance.
func Distinct[T comparable](values []T) []T {
	return Map(Partition(values, func(v T) T { return v }), func(same []T) T { return same[0] })
}

// Finite drops, in place, the values that are not finite.
func Finite(values []float64) []float64 {
	return slices.DeleteFunc(values, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
}

// Count gives "1 round" or "2 rounds".
func Count(n int, noun string) string { return english.Plural(n, noun, "") }

// Abridge lists the first few items and says how many more there are.
func Abridge(items []string) string {
	const shown = 6
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}
