package results

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/flipwatt/flipwatt/results/internal/sheet"
)

// ends is what the start and the end of a growing file tell about it.
type ends struct {
	head     string // enough to hold the header
	lastLine string // the last one that is whole
	size     int64  // up to the end of that line
	torn     bool   // more follows
}

// tailBytes is more than any row, and than what a power failure can leave unwritten.
const tailBytes = 1 << 20

func (e *ends) read(f Source) error {
	end, err := f.Seek(0, io.SeekEnd)
	start := max(0, end-tailBytes)
	tail := make([]byte, end-start)
	if err == nil {
		_, err = f.ReadAt(tail, start)
	}
	whole := tail[:bytes.LastIndexByte(tail, '\n')+1]
	lastLine := whole[bytes.LastIndexByte(whole[:max(0, len(whole)-1)], '\n')+1:]
	if err == nil && start > 0 && len(lastLine) == len(whole) {
		return errors.New("it ends in a line of more than 1 MiB, which flipwatt did not write")
	}
	*e = ends{textAt(f, 0, sheet.HeadBytes), string(lastLine), start + int64(len(whole)), len(whole) < len(tail)}
	return err
}

// textAt returns up to n bytes of f. A failed read gives fewer.
func textAt(f io.ReaderAt, offset, n int64) string {
	text, _ := io.ReadAll(io.NewSectionReader(f, offset, n))
	return string(text)
}

// isTornHeader reports whether a file that starts with head holds nothing but the start of header.
// After a power failure, zero bytes may stand for what was never written.
func isTornHeader(head, header string) bool {
	head = strings.TrimRight(head[:min(len(head), len(header))], "\x00")
	return head != header && strings.HasPrefix(header, head)
}

// endsTorn reports whether scanning path leaves out a half-written last row.
// It leaves errors to whoever reads the rows.
func endsTorn(path string) bool {
	var e ends
	if !inUnfinishedRun(path) || withFile(OpenInput, path, e.read) != nil || !e.torn || e.size == 0 {
		return false
	}
	s, err := sheet.Open(strings.NewReader(e.head), path,
		sheet.Schema{Required: [][]string{{"run_id", "call_start_s"}}}.FindHead)
	return err == nil && !s.Resaved
}
