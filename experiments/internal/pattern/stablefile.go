package pattern

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/flipwatt/flipwatt/results"
)

// A stableFile streams a file any number of times, and fails rather than give different bytes.
// It checks size and modification time and, since file systems keep those coarsely or late, each
// chunk against its checksum at the first reading.
type stableFile struct {
	path      string
	info      fs.FileInfo
	checksums sync.Map // by the chunk's offset
}

func statFile(path string) (*stableFile, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no file %s", path)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file: save the data in one", path)
	case info.Size() == 0:
		return nil, fmt.Errorf("%s is empty: there is nothing to fill a buffer with", path)
	}
	return &stableFile{path: path, info: info}, nil
}

func (f *stableFile) size() uint64 { return uint64(f.info.Size()) }

// copyTo writes a range of the file to w.
func (f *stableFile) copyTo(ctx context.Context, w io.Writer, offset, bytes uint64) error {
	r, err := os.Open(f.path)
	if err != nil {
		return results.BadInput.Errorf("a pattern's file can no longer be read: %w", err)
	}
	defer r.Close() //nolint:errcheck // only read
	buffer := make([]byte, min(f.size(), chunkBytes))
	for at, end := offset-offset%chunkBytes, offset+bytes; at < end; at += chunkBytes {
		if err := ctx.Err(); err != nil {
			return err
		}
		chunk := buffer[:min(f.size()-at, chunkBytes)]
		if err := f.readChunk(r, chunk, at); err != nil {
			return err
		}
		if _, err := w.Write(chunk[max(at, offset)-at : min(end-at, chunkBytes)]); err != nil {
			return err
		}
	}
	info, err := r.Stat()
	if err == nil && (info.Size() != f.info.Size() || !info.ModTime().Equal(f.info.ModTime())) {
		return f.changed()
	}
	return err
}

func (f *stableFile) readChunk(r io.ReaderAt, chunk []byte, at uint64) error {
	if _, err := r.ReadAt(chunk, int64(at)); errors.Is(err, io.EOF) {
		return f.changed()
	} else if err != nil {
		return err
	}
	sum := crc32.ChecksumIEEE(chunk)
	if first, _ := f.checksums.LoadOrStore(at, sum); first != sum {
		return f.changed()
	}
	return nil
}

func (f *stableFile) changed() error {
	return results.BadInput.Errorf("%s changed during the run: put it back as it was and resume, or start a new run on a copy that nothing writes to", f.path)
}
