package results

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/flipwatt/flipwatt/results/internal/sheet"
)

var (
	colourCode = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)
	oddSpaces  = strings.NewReplacer("\u00a0", " ", "\x00", " ")

	errSecondRun = errors.New("a second run starts here; put each run in a file of its own")
)

// scanLog calls fn for each line of a program's output, without colour codes, and puts name and the
// line number before its error. A line is whole if a line break ends it. Lines of more than 64 KiB
// are other programs' progress bars, of which only the end can matter.
func scanLog(r io.Reader, name string, fn func(line string, whole bool) error) error {
	text := bufio.NewReaderSize(sheet.Text(r), 64<<10)
	for number := 1; ; number++ {
		chunk, err := text.ReadSlice('\n')
		for errors.Is(err, bufio.ErrBufferFull) {
			chunk, err = text.ReadSlice('\n')
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return BadInput.Errorf("%s: %w", name, err)
		}
		lines := strings.Split(strings.TrimSuffix(string(chunk), "\n"), "\r")
		for i, line := range lines {
			if err := fn(oddSpaces.Replace(colourCode.ReplaceAllString(line, "")), err == nil || i < len(lines)-1); err != nil {
				return BadInput.Errorf("%s:%d: %w", name, number, err)
			}
		}
		if err != nil {
			return nil
		}
	}
}
