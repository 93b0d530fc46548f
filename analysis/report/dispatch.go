package report

import (
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/figure"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/results"
)

// A dispatchTest is the samples of one row of the dispatch matrix.
type dispatchTest struct {
	test, params string
	keptUS       []float64
	outliers     int
}

func (r *run) readDispatches(path string) error {
	tests := map[[2]string]int{}
	return results.ScanDispatches(path, func(s results.DispatchSample) error {
		r.noteOrigin(s.Simulated)
		i := lists.Number(tests, [2]string{s.Test, s.Params})
		if i == len(r.dispatches) {
			r.dispatches = append(r.dispatches, &dispatchTest{test: s.Test, params: s.Params})
		}
		if t := r.dispatches[i]; s.Outlier {
			t.outliers++
		} else {
			t.keptUS = append(t.keptUS, lists.Finite([]float64{s.Seconds * 1e6})...)
		}
		return nil
	})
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
				edges, counts := t.histogram()
				h := &figure.Plot{XLabel: "Time per burst (µs)", YLabel: "Samples"}
				h.Histogram(edges, counts)
				chart = append(chart, figure.Tile{Title: t.test, Plot: h,
					Note: join("; ", t.params, lists.Count(len(t.keptUS), "sample")+", "+lists.Count(t.outliers, "outlier"))})
				for i, n := range counts {
					rows = append(rows, binRow{r.simulated, t.test, t.params, results.Some(edges[i]),
						results.Some(edges[i+1]), int(n)})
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

func (t *dispatchTest) histogram() (edges, counts []float64) {
	n := len(t.keptUS)
	low, high := slices.Min(t.keptUS), slices.Max(t.keptUS)
	// A bin is at least a nanosecond, and a thousandth of the time, so that equal samples make a visible bar.
	binUS := max(0.001, low/1000, (high-low)/min(30, math.Ceil(math.Sqrt(float64(n)))))
	bins := max(1, int(math.Ceil((high-low)/binUS-1e-6)))
	counts = make([]float64, bins)
	for i := range bins + 1 {
		edges = append(edges, low+float64(i)*binUS)
	}
	for _, us := range t.keptUS {
		counts[min(bins-1, int((us-low)/binUS))]++
	}
	return edges, counts
}
