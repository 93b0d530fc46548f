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

func (e *ends) read(f Source) error {
	end, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if e.size, err = lineStart(f, end); err != nil {
		return err
	}
	start, err := lineStart(f, e.size-1)
	e.head, e.lastLine, e.torn = textAt(f, 0, sheet.HeadBytes), textAt(f, start, e.size-start), e.size < end
	return err
}

var errLongLine = errors.New("it ends in a line of more than 64 MiB, which flipwatt did not write")

// lineStart returns the offset after the last line break that lies before end, or 0.
func lineStart(f io.ReaderAt, end int64) (int64, error) {
	block := make([]byte, 4096)
	for limit := end - maxWholeBytes; end > 0; {
		if end < limit {
			return 0, errLongLine
		}
		start := max(0, end-int64(len(block)))
		n, err := f.ReadAt(block[:end-start], start)
		if i := bytes.LastIndexByte(block[:n], '\n'); i >= 0 || err != nil {
			return start + int64(i) + 1, err
		}
		end = start
	}
	return 0, nil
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
		sheet.Schema{Required: [][]string{{"run_id", "call_start_s"}}})
	return err == nil && !s.Resaved
}
