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

// replace gives a file of the directory the content that write produces, all of it or none.
func (w *Writer) replace(name string, write func(io.Writer) error) error {
	f, err := w.dir.Create(pendingFile)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(f)
	if err = cmp.Or(write(buffered), buffered.Flush()); err == nil && w.durable {
		err = f.Sync()
	}
	if err = cmp.Or(err, f.Close()); err == nil {
		err = w.dir.Rename(pendingFile, name)
	}
	if err != nil {
		return errors.Join(err, w.dir.Remove(pendingFile))
	}
	w.syncDir(w.dir.Open, ".")
	return nil
}

// syncDir makes the names in dir durable where that is possible: Windows and some network file
// systems refuse.
func (w *Writer) syncDir(open opener, dir string) {
	if !w.durable {
		return
	}
	if d, err := open(dir); err == nil {
		_ = d.Sync()
		_ = d.Close()
	}
}

// A table is a CSV file that grows by whole rows. It is made when it is first appended to.
type table struct {
	ends
	w            *Writer
	name, header string
	file         *os.File
	unsynced     bool
}

// path names the file in messages.
func (t *table) path() string { return filepath.Join(t.w.Dir(), t.name) }

// scanTable reads the rows that t has so far.
func scanTable[T any](t *table, fn func(T) error) error {
	err := withFile(t.w.dir.Open, t.name, func(f Source) error { return scanSource(f, t.path(), true, nil, fn) })
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}

// append adds rows in one write. If that fails, it takes back what did reach the file.
func (t *table) append(rows any) (err error) {
	if t.file == nil {
		if t.file, err = t.w.dir.OpenFile(t.name, os.O_CREATE|os.O_RDWR, 0o666); err != nil {
			return err
		}
		t.w.syncDir(t.w.dir.Open, ".")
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
