package pattern

import (
	"bytes"
	"context"
	"fmt"
	"math/bits"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

const sampleSuffix = "+sample"

func init() {
	// Stored campaigns and results have it in their names.
	registerSuffix(Family{
		sampleSuffix, "changes nothing: a file larger than the buffer is always sampled evenly", "file:weights.npy+sample",
	}, func(_ string, into *recipe) error {
		into.sampled = true
		return nil
	})
}

const (
	// A sample has about samplePieces pieces. They are pages where it has room, so that few bytes get a new neighbour.
	samplePieces, leastPieces  = 1024, 128
	pageBytes, leastPieceBytes = 4 << 10, 256
	// Beside so many whole copies of the data, it does not matter where the last is cut.
	manyCopies = 16
	// Data of up to shortBytes is tiled from memory.
	shortBytes = 64 << 10
)

// A fit makes tensors of so many bytes fill a buffer of some size: with copies of them up to tiled, and from there on
// with an even sample.
type fit struct {
	list               tensor.List
	bytes, size, tiled uint64
}

func newFit(list tensor.List, size uint64) fit {
	f := fit{list, list.Bytes(), size, size}
	if copies := size / f.bytes; copies < manyCopies {
		f.tiled = copies * f.bytes
	}
	return f
}

// Sample returns all of the tensors' bytes or, if they are more than so many, an even sample of that size.
func Sample(list tensor.List, bytes uint64) tensor.Tensor {
	bytes = min(bytes, list.Bytes())
	return tensor.New("", tensor.Uint8, bytes, newFit(list, bytes).open)
}

func (f fit) pieceBytes() uint64 {
	sampled := f.size - f.tiled
	return max(sampled/samplePieces/pageBytes*pageBytes,
		min(pageBytes, max(1, sampled/leastPieces/leastPieceBytes)*leastPieceBytes))
}

// locate finds a byte of the buffer in the data, and says for how many bytes the two go on together.
func (f fit) locate(offset uint64) (from, run uint64) {
	if offset < f.tiled {
		return offset % f.bytes, min(f.bytes-offset%f.bytes, f.tiled-offset)
	}
	// Each piece comes from a stretch of the data in proportion to it. Its place there is random, so that it cannot
	// fall in step with a model's layers, but the same for every seed. It moves by whole sectors.
	offset, sampled := offset-f.tiled, f.size-f.tiled
	first := offset / f.pieceBytes() * f.pieceBytes()
	end := min(first+f.pieceBytes(), sampled)
	skippedBefore := func(offset uint64) uint64 {
		high, low := bits.Mul64(offset, (f.bytes-sampled)/sectorBytes)
		sectors, _ := bits.Div64(high, low, sampled)
		return sectors
	}
	least, most := skippedBefore(first), skippedBefore(end)
	return offset + sectorBytes*(least+draw(first, 0)%(most-least+1)), end - offset
}

// open starts a pass over the buffer.
func (f fit) open(ctx context.Context) tensor.Reader {
	read := f.list.Open(ctx)
	if f.bytes <= shortBytes && f.tiled == f.size && f.bytes < f.size {
		data := make([]byte, f.bytes)
		if err := read(data, 0); err != nil {
			return func([]byte, uint64) error { return err }
		}
		tiles := tensor.InMemory(tensor.Uint8, bytes.Repeat(data, int(shortBytes/f.bytes)))
		f.bytes, read = tiles.Bytes, tiles.Open(ctx)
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

// upload sends the first copy of the data and the sample. The device makes the other copies.
func (f fit) upload(ctx context.Context, dev gpu.Device, dst gpu.Buffer) error {
	sent := f.bytes
	for sent%vectorBytes != 0 {
		sent += f.bytes
	}
	sent = min(sent, f.tiled)
	read, chunk := f.open(ctx), make([]byte, min(f.size, chunkBytes))
	for _, part := range [][2]uint64{{0, sent}, {f.tiled, f.size}} {
		for offset := part[0]; offset < part[1]; offset += chunkBytes {
			chunk := chunk[:min(chunkBytes, part[1]-offset)]
			if err := read(chunk, offset); err != nil {
				return err
			}
			if err := dev.Write(dst.Slice(offset, uint64(len(chunk))), chunk); err != nil {
				return err
			}
		}
	}
	copies := gpu.Tile(dst.Slice(0, f.tiled), sent)
	if copies == nil {
		return nil
	}
	return gpu.Do(dev, copies...)
}

// String says what becomes of the data.
func (f fit) String() string {
	size, times := humanize.IBytes(f.size), float64(f.size)/float64(f.bytes)
	tiled := fmt.Sprintf("tiled %s times to %s", humanize.FtoaWithDigits(times, 3), size)
	switch {
	case f.size == f.bytes:
		return "used whole at " + size
	case f.tiled == f.size:
		return tiled
	case f.tiled > 0:
		return tiled + ", the last time as an even sample"
	}
	return fmt.Sprintf("sampled evenly, in pieces of %s, to %s, %.3g%% of it", humanize.IBytes(f.pieceBytes()), size, 100*times)
}
