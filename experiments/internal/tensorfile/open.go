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
	"slices"
	"strconv"
	"strings"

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
	// Omission says, for people too, which tensors a user may expect and does not get. It is usually empty.
	Omission string

	entries []entry
	files   []*stableFile
}

// An entry is a tensor, and how it is stored.
type entry struct {
	tensor.Tensor
	// place is the same for entries that are one piece of data under several names, and otherwise empty or unique.
	place string
	// verify, if set, finds damage that shows only when the data is unpacked.
	verify func(context.Context) error
	// followed reports a further array after the one of an .npy file.
	followed bool
}

// An opener is the Open of a tensor.
type opener = func(context.Context) tensor.Reader

// Open reads the headers of a file, of a checkpoint's index and its shards, or of the checkpoint in a folder.
func Open(path string) (*Contents, error) {
	open := openFile
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		open = openFolder
	}
	c, err := open(path)
	if err != nil {
		return nil, err
	}
	if c.entries = slices.DeleteFunc(c.entries, func(e entry) bool { return e.Bytes == 0 }); len(c.entries) == 0 {
		return nil, fmt.Errorf("%s holds no tensor but empty arrays: there is nothing to fill a buffer with", path)
	}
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
	return &Contents{format.name, omission(f.path, entries), entries, []*stableFile{f}}, nil
}

// omission is that of a file that is read alone.
func omission(path string, entries []entry) string {
	if len(entries) == 1 && entries[0].followed {
		return "only the first of the arrays that were saved to this file: numpy.savez keeps several"
	}
	if parts := shardNumber.FindStringSubmatch(filepath.Base(path)); parts != nil {
		if shards, _ := strconv.Atoi(parts[4]); shards > 1 {
			return fmt.Sprintf("only one of %d shards: name their folder for the whole model", shards)
		}
	}
	return ""
}

const (
	fetchAgain  = "download or save it again"
	plainRemedy = "To take the file's bytes as they are, add +raw"
)

// Tensors returns those whose names keep accepts, in the order stored. Data that has several names, as tied weights
// do, comes once.
func (c *Contents) Tensors(keep func(name string) bool) (list tensor.List) {
	seen := map[string]bool{}
	for _, e := range c.entries {
		if keep(e.Name) && !seen[e.place] {
			list, seen[e.place] = append(list, e.Tensor), e.place != ""
		}
	}
	return list
}

// Files is the number of files, with any index.
func (c *Contents) Files() int { return len(c.files) }

// Hash reads the files whole, and returns their size and SHA-256. For several files that is the hash of what
// sha256sum prints for their base names. From then on, reading a tensor fails rather than give other bytes.
func (c *Contents) Hash(ctx context.Context) (bytes uint64, sum string, err error) {
	listing := sha256.New()
	for _, f := range c.files {
		if sum, err = f.hash(ctx); err != nil {
			return 0, "", err
		}
		bytes += f.size()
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
