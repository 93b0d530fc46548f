//go:build !gpu && (!linux || !cgo)

package gputest

import "testing"

// Real reports whether Open gives a real card.
const Real = false

func setUp(t testing.TB) { t.Skip("the fake CUDA driver needs Linux and cgo") }
