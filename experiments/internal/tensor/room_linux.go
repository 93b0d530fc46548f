package tensor

import "golang.org/x/sys/unix"

// hasRoom asks the kernel for the memory, with some for Go's own rounding, and hands it back untouched.
func hasRoom(bytes uint64) bool {
	const spare = 128 << 20
	memory, err := unix.Mmap(-1, 0, int(bytes+spare), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return err == nil && unix.Munmap(memory) == nil
}
