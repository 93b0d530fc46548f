package analysis

import (
	"runtime/debug"
	"testing"
)

// TestMain spares the thousands of small campaigns a collection every few megabytes.
func TestMain(m *testing.M) {
	debug.SetGCPercent(1000)
	m.Run()
}
