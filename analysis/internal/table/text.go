package table

import (
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
)

// Text is the Format of a terminal of 100 columns.
func Text(sheets []Sheet) string {
	return strings.Join(lists.Map(sheets, func(s Sheet) string {
		var page grid.Page
		page.Heading(s.Title)
		for i, columns := range s.Tables {
			if i > 0 {
				page.WriteString("\n")
			}
			page.Table(columns...)
		}
		for _, note := range s.Notes {
			page.Note(note)
		}
		return page.String()
	}), "\n")
}
