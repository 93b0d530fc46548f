package pattern

import (
	"errors"
	"unsafe"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

const (
	// vectorBytes divides the size of every buffer: the kernels move whole 16-byte vectors.
	vectorBytes = 16
	// chunkBytes is how much of a pattern the host holds at a time.
	chunkBytes = 4 << 20
	// Of a buffer larger than the first, the simulator holds only the second (see gpu.Memory).
	simulatedWholeBytes, simulatedHeldBytes = 16 << 20, 64 << 10
)

// Held is the part of an allocation whose contents the device keeps: all of it, except on the simulator.
func Held(dev gpu.Device, b gpu.Buffer) gpu.Buffer {
	if b.Bytes > simulatedWholeBytes && dev.Properties().Simulated {
		return b.Slice(0, simulatedHeldBytes)
	}
	return b
}

func checkSize(b gpu.Buffer) error {
	if b.Bytes == 0 || b.Bytes%vectorBytes != 0 {
		return results.BadInput.Errorf("a buffer of %d bytes cannot hold a pattern: use a positive multiple of %d",
			b.Bytes, vectorBytes)
	}
	return nil
}

func vectorsIn(b gpu.Buffer) uint64 { return b.Bytes / vectorBytes }

func divideUp(a, b uint64) uint64 { return (a + b - 1) / b }

// withTemporary lends use a device buffer.
func withTemporary(dev gpu.Device, bytes uint64, use func(gpu.Buffer) error) error {
	b, err := dev.Alloc(gpu.OnDevice, bytes)
	if err != nil {
		return err
	}
	return errors.Join(use(b), dev.Free(b))
}

// inPlace is the simulator's model of one pass over b that changes its words as apply does.
func inPlace(b gpu.Buffer, apply func(words []uint32)) gpu.Model {
	return gpu.Model{Bytes: float64(b.Bytes), Data: b, Apply: func(m gpu.Memory) { apply(m.Words(b)) }}
}

// asBytes views words as the device lays them out. Every host that CUDA runs on is little-endian too.
func asBytes(words []uint32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 4*len(words))
}

// withCopy lends use a device buffer that holds data.
func withCopy(dev gpu.Device, data []byte, use func(gpu.Buffer) error) error {
	return withTemporary(dev, uint64(len(data)), func(b gpu.Buffer) error {
		if err := dev.Write(b, data); err != nil {
			return err
		}
		return use(b)
	})
}
