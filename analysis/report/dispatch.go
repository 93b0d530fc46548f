package report

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/figure"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/results"
)

const dispatchFile = "dispatch.csv"

// A dispatchTest is the samples of one row of the dispatch matrix.
type dispatchTest struct {
	test, params string
	keptUS       []float64
	outliers     int
}

func (r *run) readDispatches(path string) error {
	f, err := results.OpenInput(path)
	if err != nil {
		return results.BadInput.Errorf("%w", err)
	}
	defer f.Close() //nolint:errcheck // only read
	if err := r.scanDispatches(csv.NewReader(f)); err != nil {
		return results.BadInput.Errorf("%s: %w; restore the file that `flipwatt dispatch` wrote, or move it away", path,
			err)
	}
	return nil
}

func (r *run) scanDispatches(rows *csv.Reader) error {
	const header = "run_id,simulated,test,params,index,seconds,outlier"
	if cells, err := rows.Read(); err != nil || strings.Join(cells, ",") != header {
		return errors.New("line 1 is not the header " + header)
	}
	tests := map[[2]string]*dispatchTest{}
	for {
		cells, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		simulated, err1 := strconv.ParseBool(cells[1])
		seconds, err2 := strconv.ParseFloat(cells[5], 64)
		outlier, err3 := strconv.ParseBool(cells[6])
		if errors.Join(err1, err2, err3) != nil || !results.Some(seconds*1e6).Known {
			line, _ := rows.FieldPos(0)
			return fmt.Errorf("line %d needs a number in seconds, and true or false in simulated and outlier", line)
		}
		r.noteOrigin(simulated)
		key := [2]string{cells[2], cells[3]}
		if tests[key] == nil {
			tests[key] = &dispatchTest{test: key[0], params: key[1]}
			r.dispatches = append(r.dispatches, tests[key])
		}
		if t := tests[key]; outlier {
			t.outliers++
		} else {
			t.keptUS = append(t.keptUS, seconds*1e6)
		}
	}
}

// A binRow is one bar of a dispatch histogram.
type binRow struct {
	Simulated bool          `csv:"simulated"`
	Test      string        `csv:"test"`
	Params    string        `csv:"params"`
	LowUS     results.Float `csv:"bin_low_us"`
	HighUS    results.Float `csv:"bin_high_us"`
	Count     int           `csv:"count"`
}

func dispatchPlots(runs []*run) (plots []plot) {
	for _, r := range runs {
		tests := slices.DeleteFunc(slices.Clone(r.dispatches), func(t *dispatchTest) bool { return len(t.keptUS) == 0 })
		for some := range slices.Chunk(tests, figure.MaxTiles) {
			var chart figure.Tiles
			var rows []binRow
			for _, t := range some {
				h := t.histogram()
				chart = append(chart, figure.Tile{Title: t.test, Plot: h,
					Note: join("; ", t.params, lists.Count(len(t.keptUS), "sample")+", "+lists.Count(t.outliers, "outlier"))})
				for i, n := range h.Counts {
					rows = append(rows, binRow{r.simulated, t.test, t.params, results.Some(h.Edges[i]),
						results.Some(h.Edges[i+1]), int(n)})
				}
			}
			plots = append(plots, plot{
				Heading: r.heading("Empty-kernel dispatch", runs), Figure: figure.Figure{Chart: chart},
				Name: "dispatch-histogram",
				Caption: "Time to dispatch one burst of empty kernels and wait for it; each test has its own scale. " +
					"Outliers (beyond 1.5 × IQR) are counted but not drawn.",
				rows: rows,
			})
		}
	}
	return plots
}

func (t *dispatchTest) histogram() figure.Histogram {
	n := len(t.keptUS)
	low, high := slices.Min(t.keptUS), slices.Max(t.keptUS)
	// A bin is at least a nanosecond, and a thousandth of the time, so that equal samples make a visible bar.
	binUS := max(0.001, low/1000, (high-low)/min(30, math.Ceil(math.Sqrt(float64(n)))))
	bins := max(1, int(math.Ceil((high-low)/binUS-1e-6)))
	h := figure.Histogram{XLabel: "Time per burst (µs)", YLabel: "Samples", Counts: make([]float64, bins)}
	for i := range bins + 1 {
		h.Edges = append(h.Edges, low+float64(i)*binUS)
	}
	for _, us := range t.keptUS {
		h.Counts[min(bins-1, int((us-low)/binUS))]++
	}
	return h
}
