package pattern

import (
	"bytes"
	"context"
	"fmt"
	"math/bits"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

const sampleSuffix = "+sample"

func init() {
	registerSuffix(Family{
		sampleSuffix, "of a file larger than the buffer, take an even sample in place of the start",
		"file:weights.npy+sample",
	}, func(_ string, into *recipe) error {
		into.sampled = true
		return nil
	})
}

const (
	// A sample has about samplePieces pieces. They are long, so that few bytes get a new neighbour.
	samplePieces    = 1024
	leastPieceBytes = 4 << 10
	// Data of up to shortBytes is tiled from memory.
	shortBytes = 64 << 10
)

// A fit makes tensors of so many bytes fill a buffer of some size: it tiles them, cuts them or samples them.
type fit struct {
	list        tensor.List
	bytes, size uint64
	sampled     bool
}

func (f fit) samples() bool { return f.sampled && f.bytes > f.size }

func (f fit) pieceBytes() uint64 {
	return min(f.size, max(leastPieceBytes, f.size/samplePieces/leastPieceBytes*leastPieceBytes))
}

// locate finds a byte of the buffer in the data, and says for how many bytes the two go on together.
func (f fit) locate(offset uint64) (from, run uint64) {
	if !f.samples() {
		return offset % f.bytes, min(f.bytes-offset%f.bytes, f.size-offset)
	}
	// Each piece comes from a stretch of the data in proportion to it. Its place there is random, so that it cannot
	// fall in step with a model's layers, but the same for every seed. It moves by whole sectors.
	first := offset / f.pieceBytes() * f.pieceBytes()
	end := min(first+f.pieceBytes(), f.size)
	skippedBefore := func(offset uint64) uint64 {
		high, low := bits.Mul64(offset, (f.bytes-f.size)/sectorBytes)
		sectors, _ := bits.Div64(high, low, f.size)
		return sectors
	}
	least, most := skippedBefore(first), skippedBefore(end)
	return offset + sectorBytes*(least+draw(first, 0)%(most-least+1)), end - offset
}

// open starts a pass over the buffer.
func (f fit) open(ctx context.Context) tensor.Reader {
	read := f.list.Open(ctx)
	if f.bytes <= shortBytes && f.bytes < f.size {
		data := make([]byte, f.bytes)
		if err := read(data, 0); err != nil {
			return func([]byte, uint64) error { return err }
		}
		tiles := tensor.InMemory(tensor.Uint8, bytes.Repeat(data, int(shortBytes/f.bytes)))
		f.bytes, read = tiles.Bytes, tiles.Open(ctx)
		f.sampled = false
	}
	return func(p []byte, offset uint64) error {
		for len(p) > 0 {
			from, run := f.locate(offset)
			n := min(run, uint64(len(p)))
			if err := read(p[:n], from); err != nil {
				return err
			}
			p, offset = p[n:], offset+n
		}
		return nil
	}
}

// upload sends copies of the data until they end on a whole vector. The device doubles that from there.
func (f fit) upload(ctx context.Context, dev gpu.Device, dst gpu.Buffer) error {
	sent := f.bytes
	for sent%vectorBytes != 0 {
		sent += f.bytes
	}
	sent = min(sent, f.size)
	read, chunk := f.open(ctx), make([]byte, min(sent, chunkBytes))
	for offset := uint64(0); offset < sent; offset += chunkBytes {
		chunk = chunk[:min(chunkBytes, sent-offset)]
		if err := read(chunk, offset); err != nil {
			return err
		}
		if err := dev.Write(dst.Slice(offset, uint64(len(chunk))), chunk); err != nil {
			return err
		}
	}
	var copies []gpu.Step
	for done := sent; done < f.size; done *= 2 {
		n := min(done, f.size-done)
		copies = append(copies, gpu.Copy(dst.Slice(done, n), dst.Slice(0, n)))
	}
	if copies == nil {
		return nil
	}
	return gpu.Do(dev, copies...)
}

// bytesTaken says how many of the buffer's bytes, up to an end, come from each tensor.
func (f fit) bytesTaken(end uint64) []uint64 {
	taken, ends := make([]uint64, len(f.list)), f.list.Ends()
	for i, t := range f.list {
		taken[i] = end / f.bytes * t.Bytes
	}
	for offset := end / f.bytes * f.bytes; offset < end; {
		from, run := f.locate(offset)
		i, _ := slices.BinarySearch(ends, from+1)
		n := min(run, ends[i]-from, end-offset)
		taken[i], offset = taken[i]+n, offset+n
	}
	return taken
}

// reached lists the tensors that have bytes in the buffer, up to an end.
func (f fit) reached(end uint64) (list tensor.List) {
	for i, bytes := range f.bytesTaken(end) {
		if bytes > 0 {
			list = append(list, f.list[i])
		}
	}
	return list
}

// String says what becomes of the data.
func (f fit) String() string {
	size := humanize.IBytes(f.size)
	if f.size == f.bytes {
		return "used whole at " + size
	}
	times := float64(f.size) / float64(f.bytes)
	if times > 1 {
		return fmt.Sprintf("tiled %s times to %s", humanize.FtoaWithDigits(times, 3), size)
	}
	share := fmt.Sprintf("%s, %.3g%% of it", size, 100*times)
	if len(f.list) > 1 {
		share += ", from " + describeTensors(f.reached(f.size), len(f.list))
	}
	if f.samples() {
		return fmt.Sprintf("sampled evenly, in pieces of %s, to %s", humanize.IBytes(f.pieceBytes()), share)
	}
	return "cut to the first " + share + " (" + sampleSuffix + " takes from all of it)"
}
