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

// A Head is where the table in a file begins.
type Head struct {
	// Names are those of the columns, as the file spells them.
	Names     []string
	Separator rune
	// Lines is the number of lines before the first row. With an error, it is the line to blame.
	Lines int
	// Skip, if it is set, reports a line among the rows that is not one.
	Skip func(cells []string) bool

	// These follow from a Schema. Without one, any column may show the decimal mark.
	keys      []string
	isNumeric map[string]bool
}

// cellsIn returns the cells of some lines that lie in numeric columns.
func (h Head) cellsIn(lines ...string) (picked []string) {
	for _, line := range lines {
		for i, cell := range Split(line, h.Separator) {
			if h.keys == nil || i < len(h.keys) && h.isNumeric[h.keys[i]] {
				picked = append(picked, cell)
			}
		}
	}
	return picked
}

// A Reader gives the rows below a file's header.
type Reader struct {
	Head
	// Resaved is set if the separator or line ends show that flipwatt did not write the file.
	Resaved bool
	Numbers

	name  string
	named int // columns up to the last one that has a name
	line  int
	src   *source
	csv   *csv.Reader
}

// Open reads the table whose head find has found in the first lines of r. Errors start with name and the line.
func Open(r io.Reader, name string, find func(lines []string) (Head, error)) (*Reader, error) {
	buffered := bufio.NewReaderSize(Text(r), HeadBytes)
	start, err := buffered.Peek(HeadBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(bytes.TrimSpace(start)) == 0 {
		return nil, fmt.Errorf("%s:1: the file is empty", name)
	}
	src := &source{r: buffered, macLines: !bytes.Contains(start, []byte("\n"))}
	text := string(start)
	if src.macLines {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	if len(start) == HeadBytes {
		text = text[:strings.LastIndexByte(text, '\n')+1]
	}
	lines := slices.Collect(strings.Lines(text))
	h, err := find(lines)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", name, max(1, h.Lines), err)
	}
	above := start[:len(strings.Join(lines[:h.Lines], ""))]
	resaved := h.Separator != ',' || bytes.HasSuffix(bytes.TrimSuffix(above, []byte("\n")), []byte("\r"))
	_, _ = buffered.Discard(len(above)) // it has been peeked at
	return &Reader{
		Head: h, Resaved: resaved, Numbers: numbersOf(h.cellsIn(lines[h.Lines:]...), h.Separator),
		name: name, named: len(TrimEmpty(h.Names)), line: h.Lines, src: src, csv: newCSV(src, h.Separator),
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

// Rows yields each row, with one cell per column of Names, or an error that ends them. The slice is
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
		s.line = s.Lines + line
		filled := TrimEmpty(trimCells(cells))
		switch {
		case len(filled) == 0 || slices.Equal(filled, s.Names[:s.named]) || s.Skip != nil && s.Skip(filled):
		case len(cells) < s.named || len(filled) > len(s.Names):
			yield(nil, s.Errorf("the header has %d cells but this row has %d: it is cut short, is not data, "+
				"or holds a separator outside quotes; repair or delete it", s.named, len(cells)))
			return
		case !yield(append(filled, make([]string, len(s.Names)-len(filled))...), nil):
			return
		}
	}
}

func (s *Reader) explain(err error) error {
	if parse, ok := errors.AsType[*csv.ParseError](err); ok {
		s.line = s.Lines + parse.StartLine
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
