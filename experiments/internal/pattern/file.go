package pattern

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

func init() {
	register(Family{"file:PATH", "your data: .npy, .safetensors or raw bytes, tiled or cut to the size", "file:weights.npy"}, parseFile)
}

// maxHeaderBytes bounds the memory that a header takes. It has room for some 200,000 tensors.
const maxHeaderBytes = 25 << 20

// A file is a source that a user's file holds.
type file struct {
	path string // as the user wrote it
	layout
	content *stableFile
}

// A layout says where in a file the data is, and what it is.
type layout struct {
	kind          string
	offset, bytes uint64
	dtype         dtype
}

func parseFile(path, dir string) (source, error) {
	location, err := locate(path, dir)
	if err != nil {
		return nil, err
	}
	content, err := statFile(location)
	if err != nil {
		return nil, err
	}
	l, err := readLayout(location, content.size())
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", location, err)
	case l.bytes == 0:
		return nil, fmt.Errorf("%s holds an empty array: there is nothing to fill a buffer with", location)
	case l.offset > content.size() || l.bytes > content.size()-l.offset:
		return nil, fmt.Errorf("%s is cut short: its header promises %d bytes of data and the whole file has %d; copy or save it again",
			location, l.bytes, content.size())
	}
	return file{path, l, content}, nil
}

// locate makes a path absolute. It expands ~/ because shells do not in the middle of a word.
func locate(path, dir string) (string, error) {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	if filepath.IsAbs(path) {
		return path, nil
	}
	return filepath.Abs(filepath.Join(dir, path))
}

func readLayout(path string, size uint64) (layout, error) {
	r, err := os.Open(path)
	if err != nil {
		return layout{}, err
	}
	defer r.Close() //nolint:errcheck // only read
	switch strings.ToLower(filepath.Ext(path)) {
	case ".npy":
		return npyLayout(r)
	case ".safetensors":
		return safetensorsLayout(r)
	default:
		return layout{"raw", 0, size, plainWords}, nil
	}
}

func (f file) Name() string   { return "file:" + f.path }
func (f file) Costly() bool   { return true }
func (f file) element() dtype { return f.dtype }

func (f file) Inputs(ctx context.Context, sizes []uint64) ([]results.Input, error) {
	hash := sha256.New()
	if err := f.content.copyTo(ctx, hash, 0, f.content.size()); err != nil {
		return nil, err
	}
	use := []string{fmt.Sprintf("%s of %s data, taken as %s", humanize.IBytes(f.bytes), f.kind, f.dtype)}
	for _, size := range sizes {
		use = append(use, f.fit(size))
	}
	return []results.Input{{
		Path: f.path, Bytes: int64(f.content.size()), SHA256: hex.EncodeToString(hash.Sum(nil)), Use: strings.Join(use, "; "),
	}}, nil
}

func (f file) fit(size uint64) string {
	switch {
	case size < f.bytes:
		return "cut to the first " + humanize.IBytes(size)
	case size > f.bytes:
		return fmt.Sprintf("tiled %s times to %s", humanize.FtoaWithDigits(float64(size)/float64(f.bytes), 3), humanize.IBytes(size))
	default:
		return "used whole at " + humanize.IBytes(size)
	}
}

// fill uploads copies of the data until they end on a whole vector. The device doubles that from there.
func (f file) fill(ctx context.Context, dev gpu.Device, dst gpu.Buffer, _ uint64) error {
	up := &uploader{dev: dev, dst: dst}
	for up.done == 0 || up.done%vectorBytes != 0 {
		if err := f.content.copyTo(ctx, up, f.offset, min(f.bytes, dst.Bytes-up.done)); err != nil {
			return err
		}
	}
	var copies []gpu.Step
	for done := up.done; done < dst.Bytes; done *= 2 {
		n := min(done, dst.Bytes-done)
		copies = append(copies, gpu.Copy(dst.Slice(done, n), dst.Slice(0, n)))
	}
	if copies == nil {
		return nil
	}
	return gpu.Do(dev, copies...)
}

// An uploader is an io.Writer that appends to a device buffer.
type uploader struct {
	dev  gpu.Device
	dst  gpu.Buffer
	done uint64
}

func (u *uploader) Write(p []byte) (int, error) {
	if err := u.dev.Write(u.dst.Slice(u.done, uint64(len(p))), p); err != nil {
		return 0, err
	}
	u.done += uint64(len(p))
	return len(p), nil
}
