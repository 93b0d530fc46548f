package analysis

import (
	"math"
	"slices"
)

func collect[T, V any](items []T, value func(T) V) []V {
	values := make([]V, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return values
}

// number gives each distinct key the next number, from 0.
func number[K comparable](numbers map[K]int, key K) int {
	n, ok := numbers[key]
	if !ok {
		n = len(numbers)
		numbers[key] = n
	}
	return n
}

// partition gathers the items that share a key, in order of first appearance.
func partition[T any, K comparable](items []T, key func(T) K) [][]T {
	numbers := map[K]int{}
	var parts [][]T
	for _, item := range items {
		n := number(numbers, key(item))
		if n == len(parts) {
			parts = append(parts, nil)
		}
		parts[n] = append(parts[n], item)
	}
	return parts
}

// known drops, in place, the values that are not finite.
func known(values []float64) []float64 {
	return slices.DeleteFunc(values, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
}
