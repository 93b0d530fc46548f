package results

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// pendingFile is where a file's next version grows. The directory's lock makes one name enough.
const pendingFile = ".pending"

// withFile opens a file for read, and closes it again. Failing to open it is BadInput.
func withFile(path string, read func(*os.File) error) error {
	f, err := os.Open(path)
	if err != nil {
		return BadInput.Errorf("%w", err)
	}
	defer f.Close() //nolint:errcheck // only read
	return read(f)
}

// replace gives a file of the directory the content that write produces, all of it or none.
func (w *Writer) replace(name string, write func(io.Writer) error) error {
	pending := filepath.Join(w.dir, pendingFile)
	f, err := os.Create(pending)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(f)
	if err = cmp.Or(write(buffered), buffered.Flush()); err == nil && w.durable {
		err = f.Sync()
	}
	if err = cmp.Or(err, f.Close()); err == nil {
		err = os.Rename(pending, filepath.Join(w.dir, name))
	}
	if err != nil {
		return errors.Join(err, os.Remove(pending))
	}
	w.syncDir(w.dir)
	return nil
}

// syncDir makes the names in dir durable where that is possible: Windows and some network file
// systems refuse.
func (w *Writer) syncDir(dir string) {
	if w.durable {
		_ = withFile(dir, (*os.File).Sync)
	}
}

// A table is a CSV file that grows by whole rows. It is made when it is first appended to.
type table struct {
	ends
	w            *Writer
	path, header string
	file         *os.File
	unsynced     bool
}

// append adds rows in one write. If that fails, it takes back what did reach the file.
func (t *table) append(rows any) (err error) {
	if t.file == nil {
		if t.file, err = os.OpenFile(t.path, os.O_CREATE|os.O_RDWR, 0o666); err != nil {
			return err
		}
		t.w.syncDir(t.w.dir)
		if t.size, err = t.file.Seek(0, io.SeekEnd); err != nil {
			return err
		}
	}
	var text bytes.Buffer
	if err := writeRows(&text, rows, t.size == 0); err != nil {
		return err
	}
	if _, err := t.file.WriteAt(text.Bytes(), t.size); err != nil {
		return errors.Join(err, t.file.Truncate(t.size))
	}
	t.size += int64(text.Len())
	t.unsynced = t.w.durable
	return nil
}

func (t *table) sync() error {
	if !t.unsynced {
		return nil
	}
	t.unsynced = false
	return t.file.Sync()
}

// close syncs and closes the file. A later append opens it again.
func (t *table) close() error {
	if t.file == nil {
		return nil
	}
	err := errors.Join(t.sync(), t.file.Close())
	t.file = nil
	return err
}
