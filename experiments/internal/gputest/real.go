//go:build gpu

package gputest

import (
	"sync"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/driver"
)

// Real reports whether Open gives a real card.
const Real = true

// holdContext opens the card once and for good, which saves every test the time to create a context.
var holdContext = sync.OnceValue(func() error {
	opened := make(chan error)
	go func() {
		_, err := driver.Open(0)
		opened <- err
		select {}
	}()
	return <-opened
})

func setUp(t testing.TB) {
	t.Helper()
	if err := holdContext(); err != nil {
		t.Fatal(err)
	}
}
