package table

import (
	"fmt"
	"io"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/atlas"
	"github.com/flipwatt/flipwatt/analysis/internal/grid"
)

// WriteAtlas prints costs for a person, and an empty line if other tables follow.
func WriteAtlas(w io.Writer, costs []atlas.Cost, followed bool) error {
	var blocks []string
	for _, sheet := range atlas.Sheets(costs) {
		var page grid.Page
		page.Heading(sheet.Title)
		page.Table(sheet.Columns()...)
		for _, note := range sheet.Notes() {
			page.Note(note)
		}
		blocks = append(blocks, page.String())
	}
	if followed {
		blocks = append(blocks, "")
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

// atlasLaTeX adds the tables of WriteAtlas.
func atlasLaTeX(out *strings.Builder, costs []atlas.Cost) {
	for _, sheet := range atlas.Sheets(costs) {
		latexTable(out, fmt.Sprintf("%s. %s.", sheet.Title, strings.Join(sheet.Notes(), ". ")), sheet.Columns())
	}
}
