package tensorfile

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/results"
)

const (
	// blockBytes is what one checksum covers.
	blockBytes = 64 << 10
	// spanBytes is how much is read at a time.
	spanBytes = 16 * blockBytes
)

// A stableFile is read any number of times, and fails rather than give different bytes. It checks size and
// modification time and, since file systems keep those coarsely or late, each block against its checksum from when
// the file was hashed. It is open only during a read, so a checkpoint may have any number of shards.
type stableFile struct {
	path      string
	info      fs.FileInfo
	checksums atomic.Pointer[[]uint32]
}

func statFile(path string) (*stableFile, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if target, err := os.Readlink(path); err == nil {
			return nil, fmt.Errorf("%s is a link to %s, which is missing: fetch the data itself", path, target)
		}
		return nil, fmt.Errorf("there is no file %s", path)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file: name one that holds the data", path)
	case info.Size() == 0:
		return nil, fmt.Errorf("%s is empty: there is nothing to fill a buffer with", path)
	}
	return &stableFile{path: path, info: info}, nil
}

func (f *stableFile) size() uint64 { return uint64(f.info.Size()) }

// ReadAt implements io.ReaderAt. It checks size and time only.
func (f *stableFile) ReadAt(p []byte, offset int64) (int, error) {
	r, err := os.Open(f.path)
	if err != nil {
		return 0, results.BadInput.Errorf("a pattern's file cannot be read: %w", err)
	}
	defer r.Close() //nolint:errcheck // only read
	n, err := r.ReadAt(p, offset)
	if now, err := r.Stat(); err == nil && !unchanged(f.info, now) {
		return 0, f.changed()
	}
	return n, err
}

// stream reads from the start, for a header.
func (f *stableFile) stream() *bufio.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(f, 0, f.info.Size()), blockBytes)
}

// section is a tensor's Open for a range that lies inside the file.
func (f *stableFile) section(start, bytes uint64) opener {
	end := min((start+bytes+blockBytes-1)/blockBytes*blockBytes, f.size())
	return func(ctx context.Context) tensor.Reader {
		var held []byte
		var heldAt, next uint64
		return func(p []byte, offset uint64) error {
			for offset += start; len(p) > 0; {
				if offset < heldAt || offset >= heldAt+uint64(len(held)) {
					heldAt = offset / blockBytes * blockBytes
					wanted := (offset + uint64(len(p)) + blockBytes - 1) / blockBytes * blockBytes
					if offset == next { // a pass in order reads ahead, and a sample does not
						wanted = heldAt + spanBytes
					}
					held = tensor.Resized(held, min(spanBytes, wanted-heldAt, end-heldAt))
					if err := f.readBlocks(ctx, held, heldAt); err != nil {
						held = nil
						return err
					}
				}
				n := copy(p, held[offset-heldAt:])
				p, offset = p[n:], offset+uint64(n)
				next = offset
			}
			return nil
		}
	}
}

func (f *stableFile) readBlocks(ctx context.Context, p []byte, offset uint64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if _, err := f.ReadAt(p, int64(offset)); errors.Is(err, io.EOF) {
		return f.changed()
	} else if err != nil {
		return err
	}
	if known := f.checksums.Load(); known != nil {
		for i, sum := range appendChecksums(nil, p) {
			if sum != (*known)[offset/blockBytes+uint64(i)] {
				return f.changed()
			}
		}
	}
	return nil
}

func appendChecksums(sums []uint32, blocks []byte) []uint32 {
	for ; len(blocks) > 0; blocks = blocks[min(blockBytes, len(blocks)):] {
		sums = append(sums, crc32.ChecksumIEEE(blocks[:min(blockBytes, len(blocks))]))
	}
	return sums
}

// A large file is hashed once for all the patterns that name it. Were it to change unnoticed, its checksums would fail.
const largeBytes = 256 << 20

var largeFiles sync.Map // of hashed, by path

type hashed struct {
	info      fs.FileInfo
	sum       string
	checksums *[]uint32
}

func unchanged(was, now fs.FileInfo) bool {
	return was.Size() == now.Size() && was.ModTime().Equal(now.ModTime())
}

func (f *stableFile) hash(ctx context.Context, advance func(bytes uint64)) (string, error) {
	stored, _ := largeFiles.Load(f.path)
	if known, ok := stored.(hashed); ok && unchanged(known.info, f.info) && os.SameFile(known.info, f.info) {
		f.checksums.Store(known.checksums)
		return known.sum, nil
	}
	var span []byte
	hash, sums := sha256.New(), make([]uint32, 0, f.size()/blockBytes+1)
	for offset := uint64(0); offset < f.size(); offset += spanBytes {
		span = tensor.Resized(span, min(spanBytes, f.size()-offset))
		if err := f.readBlocks(ctx, span, offset); err != nil {
			return "", err
		}
		hash.Write(span)
		advance(uint64(len(span)))
		sums = appendChecksums(sums, span)
	}
	f.checksums.Store(&sums)
	sum := hex.EncodeToString(hash.Sum(nil))
	if f.size() >= largeBytes {
		largeFiles.Store(f.path, hashed{f.info, sum, &sums})
	}
	return sum, nil
}

func (f *stableFile) changed() error {
	return results.BadInput.Errorf("%s changed while it was in use: put it back as it was and resume, "+
		"or start again on a copy that nothing writes to", f.path)
}

// A readerAt lets io.NewSectionReader stream a tensor.Reader.
type readerAt tensor.Reader

func (read readerAt) ReadAt(p []byte, offset int64) (int, error) {
	if err := read(p, uint64(offset)); err != nil {
		return 0, err
	}
	return len(p), nil
}
