package sheet

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

var (
	colourCode = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)
	oddSpaces  = strings.NewReplacer("\u00a0", " ", "\x00", " ")
)

// ScanLines calls fn for each line of a program's output, without colour codes, and puts name and the
// line number before its error. A line is whole if a line break ends it. Lines of more than 64 KiB
// are other programs' progress bars, of which only the end can matter.
func ScanLines(r io.Reader, name string, fn func(line string, whole bool) error) error {
	text := bufio.NewReaderSize(Text(r), 64<<10)
	for number := 1; ; number++ {
		chunk, err := text.ReadSlice('\n')
		for errors.Is(err, bufio.ErrBufferFull) {
			chunk, err = text.ReadSlice('\n')
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("%s: %w", name, err)
		}
		lines := strings.Split(strings.TrimSuffix(string(chunk), "\n"), "\r")
		for i, line := range lines {
			if err := fn(oddSpaces.Replace(colourCode.ReplaceAllString(line, "")), err == nil || i < len(lines)-1); err != nil {
				return fmt.Errorf("%s:%d: %w", name, number, err)
			}
		}
		if err != nil {
			return nil
		}
	}
}
