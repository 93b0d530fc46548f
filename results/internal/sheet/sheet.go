// Package sheet reads CSV files as spreadsheets, pandas and R save them: any of the usual
// separators and decimal marks, a byte order mark, title lines and empty rows. It streams, and it
// refuses what it cannot read in exactly one way.
package sheet

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// HeadBytes is how much of a file is searched for its header and decimal mark.
	HeadBytes = 64 << 10
	// maxRowBytes keeps a stray quote from pulling a whole file into memory.
	maxRowBytes = 1 << 20
)

// Text decodes r, which is UTF-8 unless a byte order mark says otherwise.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// A Schema says which columns a kind of file has, by their lower-case names.
type Schema struct {
	// Required lists what the header must hold; any one name of each entry will do.
	Required [][]string
	// IsNumeric lists the columns that are read, so must not appear twice. Numeric ones show the decimal mark.
	IsNumeric map[string]bool
}

// A Reader gives the rows below a file's header.
type Reader struct {
	// Header holds the column names as the file spells them.
	Header []string
	// Resaved is set if the separator or line ends show that flipwatt did not write the file.
	Resaved bool
	Numbers

	name  string
	keys  []string
	named int // columns up to the last one that has a name
	line  int
	skip  func(cells []string) bool
	src   *source
	csv   *csv.Reader
}

// Open finds the header in r. Errors start with name and the line.
func Open(r io.Reader, name string, schema Schema) (*Reader, error) {
	return open(r, name, func(text string) (header, []string, error) {
		h, err := findHeader(text, schema)
		return h, h.cellsIn(text[h.end:], schema), err
	})
}

// A Head is where the table in another program's log begins.
type Head struct {
	Names     []string
	Separator rune
	// Lines is the number of lines before the first row.
	Lines int
	// Skip reports a line among the rows that is not one.
	Skip func(cells []string) bool
}

// OpenAt is Open for a file whose header find looks for in its first lines.
func OpenAt(r io.Reader, name string, find func(lines []string) (Head, error)) (*Reader, error) {
	var head Head
	reader, err := open(r, name, func(text string) (_ header, numbers []string, err error) {
		lines := slices.Collect(strings.Lines(text))
		if head, err = find(lines); err != nil {
			return header{line: max(1, head.Lines)}, nil, err
		}
		for _, line := range lines[head.Lines:] {
			for _, cell := range Split(line, head.Separator) {
				number, _ := CutUnit(cell)
				numbers = append(numbers, number)
			}
		}
		end := len(strings.Join(lines[:head.Lines], ""))
		return header{cells: head.Names, keys: head.Names, separator: head.Separator, line: head.Lines, end: end}, numbers, nil
	})
	if err == nil {
		reader.skip = head.Skip
	}
	return reader, err
}

// open calls find with the head of the file, for its header and for cells that show its decimal mark.
func open(r io.Reader, name string, find func(text string) (header, []string, error)) (*Reader, error) {
	buffered := bufio.NewReaderSize(Text(r), HeadBytes)
	head, err := buffered.Peek(HeadBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(bytes.TrimSpace(head)) == 0 {
		return nil, fmt.Errorf("%s:1: the file is empty", name)
	}
	src := &source{r: buffered, macLines: !bytes.Contains(head, []byte("\n"))}
	text := string(head)
	if src.macLines {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	if len(head) == HeadBytes {
		text = text[:strings.LastIndexByte(text, '\n')+1]
	}
	h, numbers, err := find(text)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", name, h.line, err)
	}
	if _, err := buffered.Discard(h.end); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	src.skippedLines = h.line
	return &Reader{
		Header:  h.cells,
		Resaved: h.separator != ',' || bytes.HasSuffix(bytes.TrimSuffix(head[:h.end], []byte("\n")), []byte("\r")),
		Numbers: numbersOf(numbers, h.separator),
		name:    name, keys: h.keys, named: len(TrimEmpty(h.keys)), line: h.line,
		src: src, csv: newCSV(src, h.separator),
	}, nil
}

func newCSV(r io.Reader, separator rune) *csv.Reader {
	c := csv.NewReader(r)
	c.Comma = separator
	c.FieldsPerRecord = -1
	c.ReuseRecord = true
	c.TrimLeadingSpace = separator != '\t'
	return c
}

// Column returns the index of the column with this lower-case name, or -1.
func (s *Reader) Column(name string) int { return slices.Index(s.keys, name) }

// Errorf returns an error that starts with the file's name and the current line.
func (s *Reader) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", s.name, s.line, fmt.Errorf(format, args...))
}

// Unterminated reports whether the file ended, without a line break, in what Rows last yielded.
func (s *Reader) Unterminated() bool {
	return s.src.ended && s.src.last != '\n' && s.csv.InputOffset() == s.src.offset
}

// Rows yields each row, with one cell per column of Header, or an error that ends them. The slice is
// valid until the next row. It passes over empty rows, and the repeated headers of joined files.
func (s *Reader) Rows(yield func([]string, error) bool) {
	for {
		s.src.limit = s.csv.InputOffset() + maxRowBytes
		cells, err := s.csv.Read()
		if errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			yield(nil, s.explain(err))
			return
		}
		line, _ := s.csv.FieldPos(0)
		s.line = s.src.skippedLines + line
		filled := TrimEmpty(trimCells(cells))
		switch {
		case len(filled) == 0 || slices.Equal(filled, s.Header[:s.named]) || s.skip != nil && s.skip(filled):
		case len(cells) < s.named || len(filled) > len(s.Header):
			yield(nil, s.Errorf("the header has %d cells but this row has %d: it is cut short, is not data, "+
				"or holds a separator outside quotes; repair or delete it", s.named, len(cells)))
			return
		case !yield(append(filled, make([]string, len(s.Header)-len(filled))...), nil):
			return
		}
	}
}

func (s *Reader) explain(err error) error {
	if parse, ok := errors.AsType[*csv.ParseError](err); ok {
		s.line = s.src.skippedLines + parse.StartLine
		return s.Errorf("%w; put the cell in quotes and double the quotes inside it", parse.Err)
	}
	s.line++
	return s.Errorf("%w", err)
}

func trimCells(cells []string) []string {
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells
}

// TrimEmpty takes off the empty cells at the end.
func TrimEmpty(cells []string) []string {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// source feeds the CSV reader and remembers how the text ended. Once it has ended it stays so,
// even if a writer adds more: the rest of a half-written row must not pass for a row of its own.
type source struct {
	r             io.Reader
	macLines      bool // lines end in a bare carriage return
	skippedLines  int
	offset, limit int64
	last          byte
	ended         bool
}

func (s *source) Read(p []byte) (int, error) {
	if s.ended {
		return 0, io.EOF
	}
	if s.offset > s.limit {
		return 0, errors.New("a row is longer than 1 MiB; look for a quote that is never closed")
	}
	n, err := s.r.Read(p)
	if s.macLines {
		copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	}
	if n > 0 {
		s.offset += int64(n)
		s.last = p[n-1]
	}
	s.ended = errors.Is(err, io.EOF)
	return n, err
}
