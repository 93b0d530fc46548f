package table

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
)

// Markdown is the Format of a comment on GitHub or GitLab. Caveats are left to the sheet of warnings.
func Markdown(sheets []Sheet) string {
	var blocks []string
	for _, s := range sheets {
		if s.Title != "" {
			blocks = append(blocks, "**"+markdownText(s.Title)+"**\n")
		}
		blocks = append(blocks, lists.Map(s.Tables, markdownTable)...)
		if s.Notes != nil {
			blocks = append(blocks, "- "+strings.Join(lists.Map(s.Notes, markdownText), "\n- ")+"\n")
		}
	}
	return strings.Join(blocks, "\n")
}

func markdownTable(columns []grid.Column) string {
	columns = Filled(columns)
	line := func(cells []string) string {
		return "| " + strings.Join(lists.Map(cells, markdownText), " | ") + " |\n"
	}
	alignments := lists.Map(columns, func(c grid.Column) string { return map[bool]string{true: "|:--", false: "|--:"}[c.Text] })
	return line(lists.Map(columns, Heading)) + strings.Join(alignments, "") + "|\n" + strings.Join(lists.Map(Rows(columns), line), "")
}

// Heading is a column's name and unit on one line.
func Heading(c grid.Column) string {
	if c.Unit == "" || strings.HasPrefix(c.Unit, "vs ") {
		return strings.TrimSpace(c.Name + " " + c.Unit)
	}
	return fmt.Sprintf("%s (%s)", c.Name, c.Unit)
}

var (
	markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&$]|^[-+#] ")
	// Hosts link addresses, and notify @names and #numbers, whatever is escaped. A word joiner keeps them text.
	linked = regexp.MustCompile(`[@#!]\w|:/|www\.`)
)

// markdownText makes text show as itself.
func markdownText(text string) string {
	text = markup.ReplaceAllString(strings.Join(strings.Fields(printable(text)), " "), `\$0`)
	return linked.ReplaceAllStringFunc(text, func(s string) string { return s[:1] + "&#8288;" + s[1:] })
}
