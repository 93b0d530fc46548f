//go:build !linux

package tensor

// hasRoom cannot tell here.
func hasRoom(uint64) bool { return true }
