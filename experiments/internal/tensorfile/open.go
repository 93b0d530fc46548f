// Package tensorfile finds the tensors in the files that models ship in. It reads headers only, runs nothing that a
// file holds, and leaves the data to be streamed. Each format is one file.
package tensorfile

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

// The limits bound the time and memory that a file can take before its data is read. docs/patterns.md states them.
const (
	maxHeaderBytes   = 64 << 20
	maxTensors       = 500_000
	maxUnpackedBytes = 64 << 30
	maxDepth         = 64
)

var (
	errTooManyTensors = fmt.Errorf("it has more than the limit of %d tensors", maxTensors)
	errLongHeader     = fmt.Errorf("its header is longer than the limit of %d MiB", maxHeaderBytes>>20)
	errTooDeep        = fmt.Errorf("its header nests deeper than the limit of %d levels", maxDepth)
)

// Plain is the Format of a file that is taken byte for byte.
const Plain = "plain bytes"

var plainWords = tensor.NewOpaque("untyped words", 32)

// Contents are what a file, or the files of a checkpoint, hold.
type Contents struct {
	// Format is for people to read, such as "safetensors".
	Format string
	// Omissions say, for people too, which tensors a user may expect and does not get. There is usually none.
	Omissions []string

	entries []entry
	files   []*stableFile
}

func (c *Contents) omit(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.Omissions, text) {
		c.Omissions = append(c.Omissions, text)
	}
}

func (c *Contents) join(part *Contents) {
	c.Format, c.entries, c.files = part.Format, append(c.entries, part.entries...), append(c.files, part.files...)
	for _, omission := range part.Omissions {
		c.omit("%s", omission)
	}
}

// An entry is a tensor, and how it is stored.
type entry struct {
	tensor.Tensor
	// in, if set, is a storage that other entries may share, and view the part of it.
	in   *storage
	view view
	// verify, if set, finds damage that shows only when the data is unpacked.
	verify func(context.Context) error
	// omissions are among the file's Omissions.
	omissions []string
	// err says why the tensor cannot be read. That matters only once it is chosen.
	err error
}

func (e entry) isEmpty() bool { return e.Bytes == 0 && e.err == nil }

// An opener is the Open of a tensor.
type opener = func(context.Context) tensor.Reader

// Open reads the headers of a file, of a checkpoint's index and its shards, or of the checkpoint in a folder.
func Open(path string) (*Contents, error) {
	open := openNamed
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		open = openFolder
	}
	c, err := open(path)
	if err != nil {
		return nil, err
	}
	c.entries = slices.DeleteFunc(c.entries, entry.isEmpty)
	if len(c.entries) == 0 {
		return nil, fmt.Errorf("%s holds no tensor but empty arrays: there is nothing to fill a buffer with", path)
	}
	c.entries, err = joinQuantised(c.entries)
	return c, err
}

// openNamed takes the first file of a split GGUF model for the whole, as llama.cpp does, and any other shard alone.
func openNamed(path string) (*Contents, error) {
	c, err := openFile(path)
	folder, name := filepath.Split(path)
	shards := siblings(folder, name)
	if err != nil || len(shards) < 2 || c.Format == Plain {
		return c, err
	}
	if _, missing := os.Stat(folder + shards[1]); c.Format == ggufFormat.name && name == shards[0] &&
		(missing == nil || c.entries == nil) {
		return openTogether(folder, shards)
	}
	c.omit("only one of %d shards: name their folder for the whole model", len(shards))
	return c, nil
}

// OpenPlain takes every byte of a file, whatever it is.
func OpenPlain(path string) (*Contents, error) {
	f, err := statFile(path)
	if err != nil {
		return nil, err
	}
	return plain(f), nil
}

func plain(f *stableFile) *Contents {
	whole := tensor.New(filepath.Base(f.path), plainWords, f.size(), f.section(0, f.size()))
	whole.Original.Elements = 0
	return &Contents{Format: Plain, entries: []entry{{Tensor: whole}}, files: []*stableFile{f}}
}

func openFile(path string) (*Contents, error) {
	f, err := statFile(path)
	if err != nil {
		return nil, err
	}
	if shards, err := readIndex(f); err != nil {
		return nil, err
	} else if shards != nil {
		return openIndexed(f, shards)
	}
	return readTensors(f)
}

// readTensors reads one file that is no index.
func readTensors(f *stableFile) (*Contents, error) {
	format, err := identify(f)
	if err != nil {
		return nil, err
	}
	if format == nil {
		return plain(f), nil
	}
	entries, err := format.read(f)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it is cut short inside its header; " + fetchAgain)
	}
	if err == nil && len(entries) > maxTensors {
		err = errTooManyTensors
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read as %s: %w. %s", f.path, format.name, err, plainRemedy)
	}
	c := &Contents{Format: format.name, entries: entries, files: []*stableFile{f}}
	for _, e := range entries {
		for _, omission := range e.omissions {
			c.omit("%s", omission)
		}
	}
	return c, nil
}

const (
	fetchAgain  = "download or save it again"
	plainRemedy = "To take the file's bytes as they are, add +raw"
)

// Names are those of all tensors, in the order stored.
func (c *Contents) Names() (names []string) {
	for _, e := range c.entries {
		names = append(names, e.Name)
	}
	return names
}

// Tensors returns those whose names keep accepts, in the order stored. Data that has several names, as tied weights
// and overlapping views do, comes once: merged counts the names that go for that.
func (c *Contents) Tensors(keep func(name string) bool) (list tensor.List, merged int, err error) {
	chosen := slices.DeleteFunc(slices.Clone(c.entries), func(e entry) bool { return !keep(e.Name) })
	for _, e := range mergeOverlaps(chosen) {
		if e.err != nil {
			return nil, 0, e.err
		}
		list = append(list, e.Tensor)
	}
	return list, len(chosen) - len(list), nil
}

// Files is the number of files, with any index.
func (c *Contents) Files() int { return len(c.files) }

// A Progress hears, on one goroutine at a time, how many bytes are done. It may be nil.
type Progress func(done, total uint64)

// Counting returns a function that any goroutine tells of more bytes done.
func (p Progress) Counting(total uint64) (advance func(bytes uint64)) {
	var lock sync.Mutex
	var done uint64
	return func(bytes uint64) {
		lock.Lock()
		defer lock.Unlock()
		if done += bytes; p != nil {
			p(done, total)
		}
	}
}

// Hash reads the files whole, and returns their size and SHA-256. For several files that is the hash of what
// sha256sum prints for their base names. From then on, reading a tensor fails rather than give other bytes.
func (c *Contents) Hash(ctx context.Context, progress Progress) (bytes uint64, sum string, err error) {
	for _, f := range c.files {
		bytes += f.size()
	}
	advance := progress.Counting(bytes)
	sums := make([]string, len(c.files))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, f := range c.files {
		group.Go(func() (err error) {
			sums[i], err = f.hash(groupCtx, advance)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return 0, "", err
	}
	listing := sha256.New()
	for i, f := range c.files {
		sum = sums[i]
		fmt.Fprintf(listing, "%s  %s\n", sum, filepath.Base(f.path))
	}
	if len(c.files) > 1 {
		sum = hex.EncodeToString(listing.Sum(nil))
	}
	for _, e := range c.entries {
		if e.verify != nil && err == nil {
			err = e.verify(ctx)
		}
	}
	return bytes, sum, err
}

// stem names the one tensor of a file that gives it no name.
func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// product multiplies the lengths of a shape. It leaves room to count the bits of the result.
func product(shape ...uint64) (uint64, error) {
	if slices.Contains(shape, 0) {
		return 0, nil
	}
	total := uint64(1)
	for _, length := range shape {
		var overflow uint64
		if overflow, total = bits.Mul64(total, length); overflow != 0 || total > 1<<56 {
			return 0, fmt.Errorf("its header gives an impossible shape; %s", fetchAgain)
		}
	}
	return total, nil
}

// within checks that so many bytes at an offset lie inside the size of a file, or of a part of one.
func within(name string, offset, bytes, size uint64) error {
	if offset > size || bytes > size-offset {
		return fmt.Errorf("it is cut short: tensor %q needs %d bytes from byte %d on, and there are only %d in all; %s",
			name, bytes, offset, size, fetchAgain)
	}
	return nil
}
