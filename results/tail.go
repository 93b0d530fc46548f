package results

import (
	"bytes"
	"io"
	"os"
	"strings"

	"github.com/flipwatt/flipwatt/results/internal/sheet"
)

// lineStart returns the offset after the last line break that lies before end, or 0.
func lineStart(f io.ReaderAt, end int64) (int64, error) {
	block := make([]byte, 4096)
	for end > 0 {
		start := max(0, end-int64(len(block)))
		n, err := f.ReadAt(block[:end-start], start)
		if err != nil {
			return 0, err
		}
		if i := bytes.LastIndexByte(block[:n], '\n'); i >= 0 {
			return start + int64(i) + 1, nil
		}
		end = start
	}
	return 0, nil
}

// firstBytes returns up to n bytes from the start of f. A failed read gives fewer.
func firstBytes(f io.ReaderAt, n int) string {
	head := make([]byte, n)
	n, _ = f.ReadAt(head, 0)
	return string(head[:n])
}

// holdsTornHeader reports whether f holds nothing but the start of header. After a power failure,
// zero bytes may stand for what was never written.
func holdsTornHeader(f io.ReaderAt, header string) bool {
	head := strings.TrimRight(firstBytes(f, len(header)), "\x00")
	return head != header && strings.HasPrefix(header, head)
}

// endsTorn reports whether scanning path leaves out a half-written last row.
// It leaves errors to whoever reads the rows.
func endsTorn(path string) bool {
	if !inUnfinishedRun(path) {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close() //nolint:errcheck // only read
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return false
	}
	whole, err := lineStart(f, size)
	if err != nil || whole == 0 || whole == size {
		return false
	}
	s, err := sheet.Open(io.NewSectionReader(f, 0, size), path, sheet.Schema{Required: [][]string{{"run_id", "call_start_s"}}})
	return err == nil && !s.Resaved
}
