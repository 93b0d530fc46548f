package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/table"
	"github.com/flipwatt/flipwatt/results"
)

func sheetOf(title string, columns ...grid.Column) table.Sheet {
	return table.Sheet{Title: title, Tables: [][]grid.Column{columns}}
}

// notes are all that a sheet has to say, since a page has room for it.
func notes(s table.Sheet) []string { return lists.Distinct(slices.Concat(s.Notes, s.Caveats)) }

// maxMetricColumns is how many figures fit side by side.
const maxMetricColumns = 9

// metricTables has a table for each suite of each run: a row per test if the tests have few
// metrics between them, else a row per figure.
func metricTables(runs []*run) (tables []table.Sheet) {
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
			tables = append(tables, sheetOf(caption,
				grid.Words("Test", suite, func(m metric) string { return m.Test }),
				grid.Words("Parameters", suite, func(m metric) string { return m.Params }),
				grid.Words("Figure", suite, func(m metric) string { return m.Metric }),
				grid.Cells("Value", suite, metricValue),
				grid.Words("Unit", suite, unit),
			))
		}
	}
	return tables
}

func metricsByTest(caption string, tests, kinds [][]results.Metric) table.Sheet {
	type test = []results.Metric
	columns := []grid.Column{
		grid.Words("Test", tests, func(t test) string { return t[0].Test }),
		grid.Words("Parameters", tests, func(t test) string { return t[0].Params }),
	}
	for _, kind := range kinds {
		title := metricTitle(kind[0])
		columns = append(columns, grid.Cells(title, tests, func(t test) string {
			if i := slices.IndexFunc(t, func(m results.Metric) bool { return metricTitle(m) == title }); i >= 0 {
				return metricValue(t[i])
			}
			return ""
		}))
	}
	return sheetOf(caption, columns...)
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

func sourceTable(runs []*run, all bool) table.Sheet {
	title := "Sources"
	if len(runs) > mostSources && !all {
		title, runs = fmt.Sprintf("Sources: the first %d of %d", mostSources, len(runs)), runs[:mostSources]
	}
	type manifest = *results.Manifest
	manifests := lists.Map(runs, func(r *run) manifest { return cmp.Or(r.Manifest, &results.Manifest{}) })
	return sheetOf(title,
		grid.Words("Path", runs, (*run).name),
		grid.Words("Run", manifests, func(m manifest) string { return m.RunID }),
		grid.Words("Command", manifests, func(m manifest) string { return m.Command + around(", shard ", m.Shard, "") }),
		grid.Words("Status", manifests, func(m manifest) string { return m.Status + around(": ", m.Error, "") }),
		grid.Cells("Trials", runs, func(r *run) string { return strconv.Itoa(r.rows) }),
	)
}
