package sim

import (
	"fmt"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

// The limits that gpu.Memory documents.
const (
	wholeBytes = 16 << 20
	heldBytes  = 64 << 10
)

type allocation struct {
	gpu.Buffer
	words []uint32
}

type memory struct {
	allocations []allocation
	lastAddr    uint64
	freeBytes   uint64
	version     int // counts the changes to the contents
}

// find returns the held words of the allocation that b lies in, and b's offset in it.
func (m *memory) find(b gpu.Buffer) (words []uint32, offset uint64) {
	for _, a := range m.allocations {
		if b.Addr >= a.Addr && b.Addr+b.Bytes <= a.Addr+a.Bytes {
			return a.words, b.Addr - a.Addr
		}
	}
	return nil, 0
}

// Words implements gpu.Memory.
func (m *memory) Words(b gpu.Buffer) []uint32 {
	words, offset := m.find(b)
	held := uint64(len(words))
	return words[min(held, offset/4):min(held, (offset+b.Bytes)/4)]
}

// FreeBytes implements gpu.Device.
func (c *Card) FreeBytes() (uint64, error) { return c.memory.freeBytes, c.lost() }

// Alloc implements gpu.Device.
func (c *Card) Alloc(space gpu.Space, bytes uint64) (gpu.Buffer, error) {
	m := &c.memory
	if space == gpu.OnDevice {
		if bytes > m.freeBytes {
			return gpu.Buffer{}, results.Unsupported.Errorf("out of memory on the simulated card: %s wanted, %s free",
				humanize.IBytes(bytes), humanize.IBytes(m.freeBytes))
		}
		m.freeBytes -= bytes
	}
	held := bytes
	if bytes > wholeBytes {
		held = heldBytes
	}
	const alignment = 256
	b := gpu.Buffer{Space: space, Addr: m.lastAddr + alignment, Bytes: bytes}
	m.lastAddr = b.Addr + bytes/alignment*alignment + alignment
	m.allocations = append(m.allocations, allocation{b, make([]uint32, (held+3)/4)})
	c.Sleep(allocLatency)
	return b, c.lost()
}

// Free implements gpu.Device.
func (c *Card) Free(b gpu.Buffer) error {
	m := &c.memory
	i := slices.IndexFunc(m.allocations, func(a allocation) bool { return a.Addr == b.Addr })
	if i < 0 {
		return fmt.Errorf("free of %#x, which is not allocated", b.Addr)
	}
	if b.Space == gpu.OnDevice {
		m.freeBytes += m.allocations[i].Bytes
	}
	large := len(m.allocations[i].words) == wholeBytes/4
	if m.allocations = slices.Delete(m.allocations, i, i+1); large {
		runtime.GC() // or the heap would go on growing to twice what these buffers took
	}
	c.Sleep(allocLatency)
	return nil
}

// Write implements gpu.Device.
func (c *Card) Write(dst gpu.Buffer, p []byte) error {
	held, offset, err := c.transfer(dst, p)
	copy(held[min(offset, uint64(len(held))):], p)
	c.memory.version++
	return err
}

// Read implements gpu.Device.
func (c *Card) Read(p []byte, src gpu.Buffer) error {
	held, offset, err := c.transfer(src, p)
	if len(held) > 0 {
		tile(p[copy(p, held[offset%uint64(len(held)):]):], held)
	}
	return err
}

// transfer spends the time that moving p takes, and returns the bytes of b's allocation.
func (c *Card) transfer(b gpu.Buffer, p []byte) (held []byte, offset uint64, err error) {
	words, offset := c.memory.find(b)
	if words == nil || uint64(len(p)) > b.Bytes {
		return nil, 0, fmt.Errorf("%d bytes at %#x are not allocated", len(p), b.Addr)
	}
	if b.Space == gpu.OnDevice {
		c.enqueue(syncLatency+time.Duration(float64(len(p))/pageableBytesPerS*float64(time.Second)), load{})
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 4*len(words)), offset, c.Sync()
}

// tile fills dst with copies of src.
func tile[T any](dst, src []T) {
	for len(dst) > 0 && len(src) > 0 {
		dst = dst[copy(dst, src):]
	}
}
