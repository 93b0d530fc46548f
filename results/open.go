package results

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

const (
	// maxWholeBytes limits what is held whole: a log or a manifest. It is far more than any job's output.
	maxWholeBytes = 64 << 20
	// maxPipeBytes limits a table that comes from a pipe or a device, which may never end.
	maxPipeBytes = 256 << 20
	// pipeWait is how long a named pipe may be without a writer.
	pipeWait = 2 * time.Second
)

// A Source is input that is known to end.
type Source interface {
	io.ReadSeeker
	io.ReaderAt
}

// An opener is OpenInput, or the Open of the directory that a Writer holds.
type opener func(name string) (*os.File, error)

// OpenInput is os.Open, except that it gives up on a named pipe that nothing writes to.
func OpenInput(path string) (*os.File, error) {
	if info, err := os.Stat(path); err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return os.Open(path)
	}
	var f *os.File
	opened := make(chan error, 1)
	go func() {
		var err error
		f, err = os.Open(path)
		opened <- err
	}()
	select {
	case err := <-opened:
		return f, err
	case <-time.After(pipeWait):
		return nil, fmt.Errorf("%s is a pipe that nothing writes to; start its writer first, or give a file", path)
	}
}

// WithInput opens a user's file for read, and closes it again. A pipe is first read whole, up to 256 MiB.
// Failing to open it is BadInput.
func WithInput(path string, read func(Source) error) error { return withFile(OpenInput, path, read) }

// withFile opens a file for read, and closes it again. Failing to open it is BadInput.
func withFile(open opener, name string, read func(Source) error) error {
	f, err := open(name)
	if err != nil {
		return BadInput.Errorf("%w", err)
	}
	defer f.Close() //nolint:errcheck // only read
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		return read(f)
	}
	data, err := readAtMost(f, name, maxPipeBytes, "if it does end, save it to a file and give that")
	if err != nil {
		return err
	}
	return read(bytes.NewReader(data))
}

// readAtMost returns all of r, or a BadInput error that ends in remedy if there is more than limit.
func readAtMost(r io.Reader, name string, limit int, remedy string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err // the name comes once
	}
	if err != nil {
		return nil, BadInput.Errorf("%s: %w", name, err)
	}
	if len(data) > limit {
		return nil, BadInput.Errorf("%s is larger than %d MiB; %s", name, limit>>20, remedy)
	}
	return data, nil
}

// ReadWhole returns a file of up to 64 MiB. Errors are BadInput, and that for a larger file ends in remedy.
func ReadWhole(path, remedy string) ([]byte, error) {
	f, err := OpenInput(path)
	if err != nil {
		return nil, BadInput.Errorf("%w", err)
	}
	defer f.Close() //nolint:errcheck // only read
	return readAtMost(f, path, maxWholeBytes, remedy)
}
