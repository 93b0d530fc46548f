package plan

import "math/rand/v2"

// Order returns the order in which a round runs n things.
//
// The rounds are the rows of a Williams design: over n rounds (2n if n is odd) each thing takes
// each position, and follows each other thing, equally often. The rows are chained so that a round
// tends to start with what the last one ended with. For odd n, and for 2, each thing then follows
// every thing, itself included, equally often, so carry-over drops out of the differences; and the
// second half mirrors the first, so linear drift does too. The seed assigns things to the design.
func Order(n, round int, seed uint64) []int {
	// The first row is 0, 1, n-1, 2, n-2, …, and every other row adds a constant to it.
	first := func(position int) int {
		if position%2 == 1 {
			return (position + 1) / 2
		}
		return n - position/2
	}
	var shift int
	mirrored := n%2 == 1 && round/n%2 == 1
	switch row := round % n; {
	case mirrored:
		shift = (n - 1 - row) * first(n-1)
	case n%2 == 1:
		shift = row * first(n-1)
	default:
		shift = row/2 + row%2*n/2
	}
	things := rand.New(rand.NewPCG(seed, uint64(n))).Perm(n)
	order := make([]int, n)
	for position := range order {
		from := position
		if mirrored {
			from = n - 1 - position
		}
		order[position] = things[(first(from)+shift)%n]
	}
	return order
}
