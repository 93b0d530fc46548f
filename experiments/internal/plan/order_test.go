package plan

import (
	"slices"
	"testing"
)

func TestOrderIsBalanced(t *testing.T) {
	for n := 1; n <= 9; n++ {
		rounds := n * (1 + n%2)
		positions, follows := map[[2]int]int{}, map[[2]int]int{}
		for round := range rounds {
			order := Order(n, round, 7)
			if sorted := slices.Compact(slices.Sorted(slices.Values(order))); len(sorted) != n || sorted[n-1] != n-1 {
				t.Fatalf("n=%d, round %d: %v", n, round, order)
			}
			for position, thing := range order {
				positions[[2]int{thing, position}]++
				if position > 0 {
					follows[[2]int{order[position-1], thing}]++
				}
			}
		}
		for _, counts := range []map[[2]int]int{positions, follows} {
			for pair, count := range counts {
				if count != rounds/n {
					t.Errorf("n=%d: %v comes %d times in %d rounds", n, pair, count, rounds)
				}
			}
		}
	}
}

func TestSeedFixesTheOrder(t *testing.T) {
	if !slices.Equal(Order(9, 3, 1), Order(9, 3, 1)) || slices.Equal(Order(9, 3, 1), Order(9, 3, 2)) {
		t.Error("the order must depend on the seed and on nothing else")
	}
}
