// Package table lays results out as sheets, and writes those in each format for a person. It also writes their CSV.
package table

import (
	"cmp"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
)

// A Sheet is a title with some tables and sentences. The sentences have no full stop.
type Sheet struct {
	Title string
	// Tables have the names of their rows in their first column.
	Tables [][]grid.Column
	// Notes go with the tables wherever there is room. Caveats change what the numbers mean, and so go with them
	// on paper too. A terminal shows those as warnings instead.
	Notes, Caveats []string
}

// A Format sets sheets as text.
type Format func(sheets []Sheet) string

// Filled returns the columns that have something in them. The first of those names the rows.
func Filled(columns []grid.Column) []grid.Column {
	columns = lists.Filter(columns, isFilled)
	if len(columns) > 0 {
		columns[0].Text = true
	}
	return columns
}

func isFilled(c grid.Column) bool { return cmp.Or(c.Cells...) != "" }

// Rows returns the cells of some columns, with their intervals, row by row.
func Rows(columns []grid.Column) (rows [][]string) {
	cells := lists.Map(columns, grid.Column.Full)
	for i := 0; len(cells) > 0 && i < len(cells[0]); i++ {
		rows = append(rows, lists.Map(cells, func(column []string) string { return column[i] }))
	}
	return rows
}

func sentences(some ...string) []string {
	return slices.DeleteFunc(some, func(s string) bool { return s == "" })
}
