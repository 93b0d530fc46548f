package results

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gocarina/gocsv"
)

// pendingFile is where a file's next version grows. The directory's lock makes one name enough.
const pendingFile = ".pending"

// replaceFile gives path the content that write produces, all of it or none.
func replaceFile(path string, durable bool, write func(io.Writer) error) error {
	pending := filepath.Join(filepath.Dir(path), pendingFile)
	f, err := os.Create(pending)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(f)
	if err = cmp.Or(write(buffered), buffered.Flush()); err == nil && durable {
		err = f.Sync()
	}
	if err = cmp.Or(err, f.Close()); err == nil {
		err = os.Rename(pending, path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(pending))
	}
	if durable {
		syncDir(filepath.Dir(path))
	}
	return nil
}

// syncDir makes the names in dir durable where that is possible: Windows and some network file
// systems refuse.
func syncDir(dir string) {
	if d, err := os.Open(dir); err == nil {
		_ = d.Sync()
		_ = d.Close()
	}
}

// lineWriter keeps each row on one line, so that the last line break of a file always ends a row.
type lineWriter struct{ textWriter }

var lineBreaks = strings.NewReplacer("\r", " ", "\n", " ")

func (w lineWriter) Write(row []string) error {
	for i, cell := range row {
		row[i] = lineBreaks.Replace(cell)
	}
	return w.textWriter.Write(row)
}

// writeRows writes a slice of structs without a header.
func writeRows(w io.Writer, rows any) error {
	return gocsv.MarshalCSVWithoutHeaders(rows, lineWriter{textWriter{csv.NewWriter(w)}})
}

// A table is a CSV file that grows by whole rows. It is made when it is first appended to.
type table struct {
	path, header string
	oldHeader    string // what the file starts with instead, until it is migrated
	durable      bool
	file         *os.File
	size         int64 // up to the end of the last whole row
	torn         bool  // more follows
	unsynced     bool
	buffer       bytes.Buffer
}

// append adds rows in one write. If that fails, it takes back what did reach the file.
func (t *table) append(rows any) error {
	if t.file == nil {
		if err := t.open(); err != nil {
			return err
		}
	}
	t.buffer.Reset()
	if t.size == 0 {
		t.buffer.WriteString(t.header)
	}
	if err := writeRows(&t.buffer, rows); err != nil {
		return err
	}
	if _, err := t.file.WriteAt(t.buffer.Bytes(), t.size); err != nil {
		return errors.Join(err, t.file.Truncate(t.size))
	}
	t.size += int64(t.buffer.Len())
	t.unsynced = t.durable
	return nil
}

func (t *table) open() (err error) {
	if t.file, err = os.OpenFile(t.path, os.O_CREATE|os.O_RDWR, 0o666); err != nil {
		return err
	}
	if t.durable {
		syncDir(filepath.Dir(t.path))
	}
	t.size, err = t.file.Seek(0, io.SeekEnd)
	return err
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

// inspect checks, without changing it, that rows can be added to the file that an earlier process
// left, and notes what has to be done first.
func (t *table) inspect() error {
	f, err := os.Open(t.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return BadInput.Errorf("%w", err)
	}
	defer f.Close() //nolint:errcheck // only read
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if t.size, err = lineStart(f, size); err != nil {
		return err
	}
	head := firstBytes(f, len(t.header))
	t.oldHeader = t.olderHeader(head)
	if head != t.header && t.oldHeader == "" && (t.size > 0 || !holdsTornHeader(f, t.header)) {
		return BadInput.Errorf("%s:1: cannot add rows: this is not the header that flipwatt writes, "+
			"so a spreadsheet or another version saved the file; "+
			"put the original back or choose another --out (analyze still reads this one)", t.path)
	}
	t.torn = t.size < size
	return nil
}
