package report

import (
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/figure"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/results"
)

func plotNames(p *page) (names []string) {
	for _, sec := range p.Sections {
		for _, plot := range sec.Plots {
			names = append(names, plot.Name)
		}
	}
	return names
}

func wantText(t *testing.T, text string, wanted, unwanted []string) {
	t.Helper()
	for _, s := range wanted {
		if !strings.Contains(text, s) {
			t.Errorf("%q is missing from: %s", s, text)
		}
	}
	for _, s := range unwanted {
		if strings.Contains(text, s) {
			t.Errorf("%q should not be in: %s", s, text)
		}
	}
}

// readCSV returns each row by column name.
func readCSV(t *testing.T, path ...string) (rows []map[string]string) {
	t.Helper()
	cells, err := csv.NewReader(strings.NewReader(read(t, path...))).ReadAll()
	must(t, err)
	for _, line := range cells[1:] {
		row := map[string]string{}
		for i, name := range cells[0] {
			row[name] = line[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestEachKindOfResultGetsItsFindingAndFigures(t *testing.T) {
	command := func(t *results.Trial) {
		t.Workload, t.Bytes, t.PJPerBit = "phase:train", results.Int{}, results.Float{}
	}
	for name, tc := range map[string]struct {
		fixture
		finding, plots string
	}{
		"default":   {fixture{}, "random used 37.9", "differences pj-per-bit trace"},
		"one round": {fixture{rounds: 1}, "1 round, so no interval", "differences pj-per-bit trace"},
		"a saving": {fixture{patterns: []string{"random", "zeros"}}, "% less energy than random",
			"differences pj-per-bit trace"},
		"no effect": {fixture{patterns: []string{"zeros", "density:0"}}, "no difference stands out from chance",
			"differences pj-per-bit trace"},
		"control only": {fixture{patterns: []string{"zeros", "control"}}, "nothing to compare it with",
			"differences pj-per-bit trace"},
		"one command": {fixture{patterns: []string{"a"}, edit: command}, "a used 358.", "trace"},
		"two commands": {fixture{patterns: []string{"a", "bb"}, edit: command},
			"more energy than a (Made-up GPU, phase:train;", "differences trace"},
		"no energy": {fixture{edit: func(t *results.Trial) { t.EnergyJ = results.Float{} }}, "no usable trial",
			"trace"},
		"sizes": {fixture{sizes: []int64{3 << 20, 7 << 19}}, "3.5 MiB",
			"differences pj-per-bit sweep-size sweep-size-power trace"},
		"temperatures": {fixture{temps: []string{"48C", "52C"}}, "52 °C",
			"differences pj-per-bit sweep-temperature sweep-temperature-power trace"},
		"not a sweep": {fixture{patterns: []string{"zeros", "file:1", "file:2", "file:3", "normal:fp16",
			"normal:fp32"}}, "largest of 5", "differences pj-per-bit trace"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := tc.write(t, t.TempDir())
			p := pageOf(t, dir)
			wantText(t, fmt.Sprint(p.Findings), []string{tc.finding}, nil)
			if got := strings.Join(plotNames(p), " "); got != tc.plots {
				t.Errorf("figures are %q, want %q", got, tc.plots)
			}
			var html strings.Builder
			must(t, pageTemplate.Execute(&html, p))
			if strings.Contains(html.String(), "NaN") || strings.Contains(html.String(), "Inf") {
				t.Error("the page holds a number that is not finite")
			}
		})
	}
}

func svgTexts(t *testing.T, svg string) (texts []string) {
	t.Helper()
	if !strings.HasPrefix(svg, "<svg ") {
		t.Fatalf("an SVG starts with %.40q", svg)
	}
	for decoder := xml.NewDecoder(strings.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return texts
		}
		must(t, err)
		if text, ok := token.(xml.CharData); ok {
			texts = append(texts, string(text))
		}
	}
}

func TestFiguresAreWellFormedLabelledAndBackedByTheSummary(t *testing.T) {
	root, out := t.TempDir(), t.TempDir()
	patterns := []string{"zeros", awkward, "bell\a", "block:16", "block:2", "toggle:0.5:4", "toggle:0.5",
		"toggle:0.5:64", "toggle:0.25"}
	for card := range 2 {
		addPerformance(t, fixture{patterns: patterns, card: card}.write(t, filepath.Join(root, strconv.Itoa(card))),
			awkward)
	}
	s := analyze(t, root)
	written, err := Write(s, Outputs{Figures: out})
	must(t, err)
	stems := []string{"differences", "pj-per-bit", "sweep-block", "sweep-toggle", "sweep-toggle-distance", "trace",
		"trace-2", "cards", "dispatch-histogram", "dispatch-histogram-2"}
	if len(written) != 3*len(stems) {
		t.Errorf("wrote %v, want three files for each of %v", written, stems)
	}
	for _, stem := range stems {
		texts := svgTexts(t, read(t, out, stem+".svg"))
		if !slices.Contains(texts, figure.SimulatedNote) || readCSV(t, out, stem+".csv")[0]["simulated"] != "true" {
			t.Errorf("%s does not say that it is simulated", stem)
		}
		if stem == "differences" && !slices.Contains(texts, awkward) {
			t.Errorf("the name %s did not stay text: %q", awkward, texts)
		}
		if pdf := read(t, out, stem+".pdf"); !strings.HasPrefix(pdf, "%PDF-") || !strings.Contains(pdf, "/FontFile2") {
			t.Errorf("%s.pdf is not a PDF with embedded fonts", stem)
		}
	}
	for i, row := range readCSV(t, out, "differences.csv") {
		want := s.AcrossCards[0].Rows[i+1]
		if row["pattern"] != when(want.Pattern == awkward, "'")+want.Pattern ||
			row["diff_pct"] != want.DiffPct.String() {
			t.Errorf("differences.csv has %v, want %v", row, want)
		}
	}
	var curve []string
	for _, row := range readCSV(t, out, "sweep-toggle-distance.csv") {
		curve = append(curve, row["curve"]+"@"+row["x"])
	}
	if want := []string{"toggle:0.5:x@4", "toggle:0.5:x@32", "toggle:0.5:x@64"}; !slices.Equal(curve, want) {
		t.Errorf("the distance sweep is %v, want %v", curve, want)
	}
	if got, want := len(readCSV(t, out, "cards.csv")), 2*len(patterns); got != want {
		t.Errorf("cards.csv has %d rows, want %d: one for each card and pattern", got, want)
	}
}

func TestNoCurveJoinsTwoCards(t *testing.T) {
	small, large := fixture{sizes: []int64{1 << 20}}, fixture{sizes: []int64{1 << 30}, card: 1}
	if names := plotNames(pageOf(t, small.write(t, t.TempDir()), large.write(t, t.TempDir()))); slices.Contains(names,
		"sweep-size-power") {
		t.Errorf("figures are %v: the difference between the cards would pass for an effect of size", names)
	}
}

func TestOriginIsStatedTruly(t *testing.T) {
	dir := fixture{edit: func(t *results.Trial) { t.Simulated = false }}.write(t, t.TempDir())
	must(t, os.Remove(filepath.Join(dir, results.ManifestFile)))
	var html strings.Builder
	must(t, pageTemplate.Execute(&html, pageOf(t, dir)))
	if strings.Contains(strings.ToLower(html.String()), "simulat") {
		t.Error("the page of real rows speaks of simulation")
	}
	addPerformance(t, dir, "launch")
	if _, err := newPage(analyze(t, dir)); !errors.Is(err, results.BadInput) {
		t.Errorf("simulated metrics beside real trials: got %v, want a refusal", err)
	}
}

func TestMethodsSayOnlyWhatHappened(t *testing.T) {
	methodsOf := func(paths ...string) string { return strings.Join(pageOf(t, paths...).Methods, "\n") }
	dir := fixture{}.write(t, t.TempDir())
	wantText(t, methodsOf(dir, fixture{}.write(t, t.TempDir())), // the second is a copy
		[]string{"flipwatt 1.2.3", "driver 580.1", "700 W", "simulated", "12 trials of 3 patterns", "window of 1s",
			"seed 7", "asked for 4 rounds", "48 °C", "verified in 12 of 12"},
		[]string{"throttl", "resumed", "incomplete", "across cards", "control"})

	troubled := fixture{rounds: 2, temps: []string{"off"}, edit: func(t *results.Trial) {
		t.TempTargetC, t.Flags = results.Float{}, results.Flags{results.FlagUnverified, results.FlagThrottled}
		if t.Round == 1 {
			t.Flags = results.Flags{results.FlagAbandoned}
		}
	}}.write(t, t.TempDir())
	m, err := results.ReadManifest(troubled)
	must(t, err)
	m.Status, m.Sessions = results.StatusStopped, append(m.Sessions, m.Sessions...)
	writeManifest(t, troubled, m)
	wantText(t, methodsOf(troubled),
		[]string{"not controlled", "No verification", "throttled in 3 trials", "resumed", "a further 3 trials",
			"status: stopped", "no interval"},
		[]string{"steered", "Student"})

	m.Status, m.Error = results.StatusFailed, "checksum differs"
	writeManifest(t, troubled, m)
	wantText(t, fmt.Sprint(pageOf(t, troubled).Warnings), []string{"failed: checksum differs"}, nil)

	lone := filepath.Join(dir, "saved.csv")
	must(t, os.Rename(filepath.Join(dir, results.TrialsFile), lone))
	wantText(t, methodsOf(lone), []string{"without a manifest", "simulated"}, []string{"seed", "driver", "balanced"})
	if names := plotNames(pageOf(t, lone)); slices.Contains(names, "trace") {
		t.Error("a lone file was given the trace of the samples beside it")
	}
}

func TestNothingIsWrittenOverResults(t *testing.T) {
	dir, other := fixture{}.write(t, t.TempDir()), fixture{}.write(t, t.TempDir())
	before := read(t, dir, results.TrialsFile)
	link, notes, figures := filepath.Join(other, "link.html"), filepath.Join(other, "mine.ipynb"), filepath.Join(other,
		"figures")
	must(t, os.Link(filepath.Join(dir, results.TrialsFile), link))
	must(t, os.WriteFile(notes, []byte("my work"), 0o666))
	for _, out := range []Outputs{
		{Page: filepath.Join(dir, results.TrialsFile)},
		{Page: filepath.Join(other, results.ManifestFile)},
		{Page: link},
		{Page: dir},
		{Notebook: notes},
		{Page: filepath.Join(other, "both"), Notebook: filepath.Join(other, "both")},
	} {
		out.Figures = figures
		if _, err := Write(analyze(t, dir), out); !errors.Is(err, results.BadInput) {
			t.Errorf("%+v: got %v, want a refusal", out, err)
		}
	}
	if _, err := os.Stat(figures); err == nil || read(t, dir, results.TrialsFile) != before ||
		read(t, notes) != "my work" {
		t.Error("a refused report wrote something")
	}
	for range 2 {
		_, err := Write(analyze(t, dir),
			Outputs{Page: filepath.Join(dir, "report.html"), Figures: dir, Notebook: filepath.Join(dir, "n.ipynb")})
		must(t, err)
	}
}

func TestThinningKeepsExtremesAndGaps(t *testing.T) {
	var signal thinned
	const dayS, spikeS, dipS = 86400, 12345.5, 70000.25
	for timeS := 0.0; timeS < dayS; timeS += 0.25 {
		if timeS < 40000 || timeS > 40500 {
			signal.add(timeS, 400+math.Sin(timeS)+map[float64]float64{spikeS: 300, dipS: -300}[timeS])
		}
	}
	lines := signal.lines()
	kept := slices.Concat(lines...)
	if len(lines) != 2 || len(kept) < maxBuckets/2 || len(kept) > maxBuckets {
		t.Errorf("got %d lines of %d points, want two lines and a point for each bucket", len(lines), len(kept))
	}
	var extremes []float64
	for i, r := range kept {
		if i > 0 && r.X <= kept[i-1].X {
			t.Fatalf("point %d is out of order", i)
		}
		if math.Abs(r.Y-400) > 1 {
			t.Errorf("the mean at %g s is %g, want about 400", r.X, r.Y)
		}
		if r.High > 600 && math.Abs(r.X-spikeS) < signal.slotS ||
			r.Low < 200 && math.Abs(r.X-dipS) < signal.slotS {
			extremes = append(extremes, r.X)
		}
	}
	if len(extremes) != 2 {
		t.Errorf("extremes at %v, want the spike and the dip", extremes)
	}
}

func TestSamplesOutOfOrderAreRefused(t *testing.T) {
	dir := fixture{}.write(t, t.TempDir())
	writeRows(t, dir, results.SamplesFile, slices.Concat(madeUpSamples(10, 400, 50), madeUpSamples(0, 400, 50)))
	if _, err := newPage(analyze(t, dir)); !errors.Is(err, results.BadInput) {
		t.Errorf("got %v, want a refusal rather than a wrong trace", err)
	}
}

func TestHistogramCountsEverySampleButTheOutliers(t *testing.T) {
	dir, out := fixture{}.write(t, t.TempDir()), t.TempDir()
	addPerformance(t, dir, "launch")
	_, err := Write(analyze(t, dir), Outputs{Figures: out})
	must(t, err)
	total := 0
	for _, bin := range readCSV(t, out, "dispatch-histogram.csv") {
		n, err := strconv.Atoi(bin["count"])
		must(t, err)
		total += n
	}
	if total != 200 || !slices.Contains(svgTexts(t, read(t, out, "dispatch-histogram.svg")),
		"wait=active; 200 samples, 1 outlier") {
		t.Errorf("the bins hold %d samples, want 200 and a note of the outlier", total)
	}
	if edges, counts := (&dispatchTest{keptUS: []float64{7, 7, 7}}).histogram(); !slices.Equal(counts, []float64{3}) ||
		edges[0] >= edges[1] {
		t.Errorf("equal samples gave %v in %v, want one bar with a width", counts, edges)
	}
}

// BenchmarkDayOfSamples reports on a 24-hour trace with a poll every 20 ms.
func BenchmarkDayOfSamples(b *testing.B) {
	dir := fixture{}.write(b, b.TempDir())
	samples := []byte("call_start_s,call_end_s,energy_mj,power_instant_mw,temp_c\n")
	for i := range 86400 * 50 {
		samples = fmt.Appendf(samples, "%.3f,%.3f,%d,%d,%d\n", float64(i)/50, float64(i)/50+0.003, 8000*i,
			400000+i%1000, 48+i%3)
	}
	must(b, os.WriteFile(filepath.Join(dir, results.SamplesFile), samples, 0o666))
	for b.Loop() {
		_, err := Write(analyze(b, dir), Outputs{Page: filepath.Join(dir, "report.html")})
		must(b, err)
	}
}

func TestOverviewKeepsWhatOneCardRanApart(t *testing.T) {
	var got []string
	other := fixture{card: 1, patterns: []string{"zeros", "random"}}
	for _, g := range overview(analyze(t, fixture{}.write(t, t.TempDir()), other.write(t, t.TempDir()))) {
		got = append(got, fmt.Sprint(g.Cards, " ", g.Rows[len(g.Rows)-1].Pattern, " ", len(g.Rows)))
	}
	if want := []string{"2 random 2", "1 ones 2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPoolingTakesNoPointFromACurve(t *testing.T) {
	three := []string{"zeros", "density:0.25", "density:0.5", "density:0.75"}
	two := []string{"zeros", "random"}
	for name, c := range map[string]struct {
		cards []fixture
		// want has a letter for each point of each curve of differences: P if pooled, C if of one card.
		want string
	}{
		"all shared":  {[]fixture{{patterns: three}, {patterns: three}}, "PPP"},
		"peak shared": {[]fixture{{patterns: three}, {patterns: []string{"zeros", "density:0.5"}}}, "CCC"},
		"most shared": {[]fixture{{patterns: three}, {patterns: three[:3]}}, "PP CCC"},
		"a size shared": {[]fixture{{patterns: two, sizes: []int64{1 << 20, 1 << 25, 1 << 30}}, {patterns: two}},
			"CCC"},
		"sizes shared by two and by three": {[]fixture{
			{patterns: two, sizes: []int64{1 << 20, 1 << 30}}, {patterns: two,
				sizes: []int64{1 << 20, 1 << 30}}, {patterns: two},
		}, "CC CC"},
	} {
		var dirs, got []string
		for i, f := range c.cards {
			f.card = i
			dirs = append(dirs, f.write(t, t.TempDir()))
		}
		points := sweepPlots(analyze(t, dirs...), newColours(nil))[0].rows.([]sweepPoint)
		for _, curve := range lists.Partition(points, func(p sweepPoint) string { return p.Curve }) {
			got = append(got, strings.Repeat(map[bool]string{true: "P",
				false: "C"}[curve[0].GPUUUID == analysis.AllCards], len(curve)))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: curves %q, want %q", name, got, c.want)
		}
	}
}
