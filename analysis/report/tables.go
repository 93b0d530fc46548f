package report

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	layout "github.com/flipwatt/flipwatt/analysis/internal/table"
	"github.com/flipwatt/flipwatt/results"
)

type table struct {
	Caption string
	Columns []column
	Rows    [][]string
	Notes   []string
}

type column struct {
	Title string
	// Text is set for words, which align left and may wrap.
	Text bool
}

// A field is a column and how to fill it.
type field[T any] struct {
	column
	cell func(T) string
}

func words[T any](title string, cell func(T) string) field[T] {
	return field[T]{column{title, true}, cell}
}

func numbers[T any](title string, cell func(T) string) field[T] {
	return field[T]{column{title, false}, cell}
}

// tabulate makes a row of each item, and leaves out the columns that stay empty.
func tabulate[T any](caption string, items []T, fields ...field[T]) table {
	t := table{Caption: caption, Rows: make([][]string, len(items))}
	for _, f := range fields {
		if !slices.ContainsFunc(items, func(item T) bool { return f.cell(item) != "" }) {
			continue
		}
		t.Columns = append(t.Columns, f.column)
		for i, item := range items {
			t.Rows[i] = append(t.Rows[i], f.cell(item))
		}
	}
	return t
}

// tablesOf sets the sheets that analyze prints.
func tablesOf(sheets ...layout.Sheet) (tables []table) {
	for _, sheet := range sheets {
		for _, columns := range sheet.Tables {
			t := table{Caption: sheet.Title, Rows: make([][]string, len(columns[0].Cells)),
				Notes: lists.Distinct(slices.Concat(sheet.Notes, sheet.Caveats))}
			for i, c := range layout.Filled(columns) {
				t.Columns = append(t.Columns, column{layout.Heading(c), i == 0 || c.Text})
				for row, cell := range c.Full() {
					t.Rows[row] = append(t.Rows[row], cell)
				}
			}
			tables = append(tables, t)
		}
	}
	return tables
}

// groupTables spell the patterns out as well.
func groupTables(groups []analysis.Group) []table {
	return tablesOf(lists.Map(groups, func(g analysis.Group) layout.Sheet {
		sheet := layout.OfGroup(g)
		data := grid.Column{Name: "data", Text: true, Cells: lists.Map(g.Rows, meaning)}
		sheet.Tables[0] = slices.Insert(sheet.Tables[0], 1, data)
		return sheet
	})...)
}

// maxMetricColumns is how many figures fit side by side.
const maxMetricColumns = 9

// metricTables has a table for each suite of each run: a row per test if the tests have few
// metrics between them, else a row per figure.
func metricTables(runs []*run) (tables []table) {
	type metric = results.Metric
	for _, r := range runs {
		suites := lists.Partition(r.metrics, func(m metric) [2]string { return [2]string{m.Suite, m.GPUUUID} })
		for _, suite := range suites {
			caption := when(suite[0].Simulated, "SIMULATED ") + r.heading(suite[0].Suite, runs)
			caption += around(": ", takeSharedParams(suite), "")
			tests := lists.Partition(suite, func(m metric) [2]string { return [2]string{m.Test, m.Params} })
			kinds := lists.Partition(suite, metricTitle)
			repeats := slices.ContainsFunc(tests,
				func(t []metric) bool { return len(lists.Partition(t, metricTitle)) < len(t) })
			if len(kinds) <= maxMetricColumns && !repeats {
				tables = append(tables, metricsByTest(caption, tests, kinds))
				continue
			}
			tables = append(tables, tabulate(caption, suite,
				words("Test", func(m metric) string { return m.Test }),
				words("Parameters", func(m metric) string { return m.Params }),
				words("Figure", func(m metric) string { return m.Metric }),
				numbers("Value", metricValue),
				words("Unit", unit),
			))
		}
	}
	return tables
}

func metricsByTest(caption string, tests, kinds [][]results.Metric) table {
	type test = []results.Metric
	fields := []field[test]{
		words("Test", func(t test) string { return t[0].Test }),
		words("Parameters", func(t test) string { return t[0].Params }),
	}
	for _, kind := range kinds {
		title := metricTitle(kind[0])
		fields = append(fields, numbers(title, func(t test) string {
			if i := slices.IndexFunc(t, func(m results.Metric) bool { return metricTitle(m) == title }); i >= 0 {
				return metricValue(t[i])
			}
			return ""
		}))
	}
	return tabulate(caption, tests, fields...)
}

// takeSharedParams removes the parameters that every figure has, and returns them.
func takeSharedParams(suite []results.Metric) string {
	shared := strings.Fields(suite[0].Params)
	for _, m := range suite {
		own := strings.Fields(m.Params)
		shared = slices.DeleteFunc(shared, func(p string) bool { return !slices.Contains(own, p) })
	}
	for i, m := range suite {
		suite[i].Params = join(" ", slices.DeleteFunc(strings.Fields(m.Params),
			func(p string) bool { return slices.Contains(shared, p) })...)
	}
	return join(" ", shared...)
}

func unit(m results.Metric) string {
	if m.Unit == "us" {
		return "µs"
	}
	return when(m.Unit != "count", m.Unit)
}

func metricTitle(m results.Metric) string {
	return m.Metric + around(" (", when(unit(m) != m.Metric, unit(m)), ")")
}

// metricValue keeps counts and checksums whole.
func metricValue(m results.Metric) string {
	if m.Value.Value == math.Trunc(m.Value.Value) || m.Unit == "" {
		return m.Value.String()
	}
	return digits(m.Value, 4)
}

func sourceTable(runs []*run) table {
	manifest := func(cell func(*results.Manifest) string) func(*run) string {
		return func(r *run) string {
			if r.Manifest == nil {
				return ""
			}
			return cell(r.Manifest)
		}
	}
	return tabulate("Sources", runs,
		words("Path", (*run).name),
		words("Run", manifest(func(m *results.Manifest) string { return m.RunID })),
		words("Command", manifest(func(m *results.Manifest) string {
			return m.Command + around(", shard ", m.Shard, "")
		})),
		words("Status", manifest(func(m *results.Manifest) string { return m.Status + around(": ", m.Error, "") })),
		numbers("Trials", func(r *run) string { return strconv.Itoa(r.rows) }),
	)
}
