package report

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/figure"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/results"
)

func names(t *testing.T, dir string) []string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	return lists.Map(entries, os.DirEntry.Name)
}

func TestOnlyAnEarlierReportIsReplaced(t *testing.T) {
	s := analyze(t, fixture{}.write(t, t.TempDir()))
	for name, mine := range map[string]string{
		"report.html":     "<!DOCTYPE html>\n<title>Thesis</title><p>My flipwatt report",
		"differences.svg": `<?xml version="1.0"?><svg width="468pt" ><text textLength="1">edited</text></svg>`,
		"differences.pdf": "%PDF-1.5 /MediaBox [0 0 468.00 100]",
		"trace.csv":       "time,power\n",
	} {
		out := t.TempDir()
		must(t, os.WriteFile(filepath.Join(out, name), []byte(mine), 0o666))
		_, err := Write(s, Outputs{Page: filepath.Join(out, "report.html"), Figures: out})
		if !errors.Is(err, results.BadInput) || read(t, out, name) != mine || len(names(t, out)) != 1 {
			t.Errorf("%s: %v, leaving %v", name, err, names(t, out))
		}
	}
}

func TestStaleFiguresGoAndOtherFilesStay(t *testing.T) {
	out := t.TempDir()
	sweep := fixture{sizes: []int64{1 << 20, 1 << 30}}.write(t, t.TempDir())
	addPerformance(t, sweep, "launch")
	_, err := Write(analyze(t, sweep, fixture{card: 1}.write(t, t.TempDir())), Outputs{Figures: out})
	must(t, err)
	mine := map[string]string{"kept.svg": read(t, out, "trace.svg"), "sweep-mine.svg": "<svg/>",
		"levels.csv": read(t, out, "cards.csv")}
	for name, text := range mine {
		must(t, os.WriteFile(filepath.Join(out, name), []byte(text), 0o666))
	}
	written, err := Write(analyze(t, fixture{}.write(t, t.TempDir())), Outputs{Figures: out})
	must(t, err)
	want := slices.Sorted(slices.Values(slices.AppendSeq(lists.Map(written, filepath.Base), maps.Keys(mine))))
	if got := names(t, out); !slices.Equal(got, want) {
		t.Errorf("the folder holds %v, want %v", got, want)
	}
}

func TestAStaleAtlasGoes(t *testing.T) {
	out := t.TempDir()
	for _, c := range []struct {
		run   string
		files int
	}{{"atlas", 3}, {"default", 0}} {
		_, err := Write(analyze(t, "../../docs/data/h100/"+c.run), Outputs{Figures: out})
		must(t, err)
		if left, _ := filepath.Glob(filepath.Join(out, "atlas.*")); len(left) != c.files {
			t.Errorf("after %s: %v", c.run, left)
		}
	}
}

func TestAFailedReportLeavesTheEarlierOne(t *testing.T) {
	out := t.TempDir()
	page, blocked := filepath.Join(out, "report.html"), filepath.Join(out, "file")
	must(t, os.WriteFile(blocked, nil, 0o666))
	_, err := Write(analyze(t, fixture{}.write(t, t.TempDir())), Outputs{Page: page})
	must(t, err)
	before := read(t, page)
	_, err = Write(analyze(t, fixture{card: 1}.write(t, t.TempDir())), Outputs{Page: page, Figures: blocked})
	if err == nil || read(t, page) != before || len(names(t, out)) != 2 {
		t.Errorf("%v, leaving %v", err, names(t, out))
	}
}

func TestFindingSaysWhenItRestsOnThrottledTrials(t *testing.T) {
	for pattern, says := range map[string]bool{"random": true, "zeros": true, "ones": false} {
		p := pageOf(t, fixture{edit: func(t *results.Trial) {
			if t.Pattern == pattern && t.Round > 0 {
				t.Flags = results.Flags{results.FlagThrottled}
			}
		}}.write(t, t.TempDir()))
		if strings.Contains(fmt.Sprint(p.Findings), "throttled in 3 of the 8 trials") != says {
			t.Errorf("%s was throttled: %s", pattern, p.Findings)
		}
	}
}

func TestAbandonedRoundsHideNoMismatch(t *testing.T) {
	p := pageOf(t, fixture{edit: func(t *results.Trial) {
		if t.Trial == 0 {
			t.Flags, t.Mismatches = results.Flags{results.FlagAbandoned}, results.Some[int64](1)
		}
	}}.write(t, t.TempDir()))
	wantText(t, fmt.Sprint(p.Methods, p.Warnings), []string{"was wrong in 1", "left out as mismatch"},
		[]string{"no mismatch"})
}

func TestLevelsLeadThePage(t *testing.T) {
	root, out := t.TempDir(), t.TempDir()
	for i, label := range []string{"before", awkward} {
		fixture{repeat: i, patterns: []string{"zeros", "int:4"}, edit: func(t *results.Trial) {
			t.Label, t.EnergyJ.Value = label, t.EnergyJ.Value*(1+0.1*float64(i))
		}}.write(t, filepath.Join(root, fmt.Sprint(i)))
	}
	s, err := analysis.Analyze([]string{root}, analysis.Options{By: "label"})
	must(t, err)
	_, err = Write(s, Outputs{Page: filepath.Join(out, "report.html"), Figures: out})
	must(t, err)
	wantText(t, read(t, out, "report.html"), []string{"more energy than at before", "without pairing"},
		[]string{awkward})
	wantText(t, strings.Join(svgTexts(t, read(t, out, "levels.svg")), ""),
		[]string{"Energy against before", "4-bit signed integers"}, nil)
	if rows := readCSV(t, out, "levels.csv"); len(rows) != 2 || rows[1]["diff_pct"] != s.Rows()[3].DiffPct.String() {
		t.Errorf("levels.csv has %v", rows)
	}
	for _, problem := range inChromium(t, filepath.Join(out, "report.html")).Problems {
		t.Error(problem)
	}
}

func TestAPatternKeepsItsColour(t *testing.T) {
	// The curves of power have the baseline and those of differences do not; the trace sorts its names.
	p := pageOf(t, fixture{sizes: []int64{1 << 20, 1 << 30}}.write(t, t.TempDir()))
	var seen []figure.Key
	for _, sec := range p.Sections {
		for _, plot := range sec.Plots {
			switch chart := plot.Chart.(type) {
			case *figure.Plot:
				seen = append(seen, chart.Legend...)
			case figure.Stack:
				seen = append(seen, chart[0].Legend...)
			}
		}
	}
	pairs := lists.Partition(seen, func(k figure.Key) string { return fmt.Sprint(k.Name, k.Colour) })
	if len(seen) != 8 || len(pairs) != 3 ||
		len(lists.Partition(seen, func(k figure.Key) figure.Colour { return k.Colour })) != 3 {
		t.Errorf("got %v", seen)
	}
}

func TestPowerIsDrawnAgainstTheMeasuredTemperature(t *testing.T) {
	p := pageOf(t, fixture{temps: []string{"48", "52", "56"}, edit: func(t *results.Trial) {
		t.TempMeanC = results.Some(t.TempStartC.Value + 0.5)
	}}.write(t, t.TempDir()))
	sweeps := p.Sections[slices.IndexFunc(p.Sections, func(sec section) bool { return sec.ID == "sweeps" })].Plots
	if first := sweeps[1].rows.([]sweepPoint)[0]; first.X != 48.5 ||
		!strings.Contains(sweeps[1].Caption, "Slopes in W/°C") {
		t.Errorf("the first point is at %v °C, and the caption is %q", first.X, sweeps[1].Caption)
	}
}

func TestALargeStudyHasASmallPage(t *testing.T) {
	root := t.TempDir()
	size := func(from, to int, all bool) int {
		for card := from; card < to; card++ {
			addPerformance(t, fixture{card: card, rounds: 2}.write(t, filepath.Join(root, fmt.Sprint(card))), "launch")
		}
		s, err := analysis.Analyze([]string{root}, analysis.Options{All: all})
		must(t, err)
		files, err := pageAndFigures(s, Outputs{Page: "page"})
		must(t, err)
		if traces := bytes.Count(files[0].data, []byte(`id="figure-trace`)); all && traces != to {
			t.Errorf("%d traces of %d runs", traces, to)
		} else if !all {
			wantText(t, string(files[0].data), []string{fmt.Sprint(to-mostRuns, " further runs")}, nil)
		}
		return len(files[0].data)
	}
	size(0, 5, true)
	if fewer, more := size(5, 110, false), size(110, 150, false); more > fewer+40*600 { // a dot for each card in each panel
		t.Errorf("110 runs take %d bytes, and 150 take %d", fewer, more)
	}
}

func TestEachExperimentHasALineAndTheDetailIsFolded(t *testing.T) {
	p := pageOf(t, "../../docs/data/h100")
	wantText(t, fmt.Sprint(p.Findings), []string{"{density density:0.5 used 37.34", "{repeats random used 38.20",
		"{example-copy an element took from 85.5", "the data mattered most in mma-fp16",
		"{steady-atlas the data mattered most in mma-fp16: one more operation cost 1.11 ± 0.02", // not the older atlases' 1.15
		"at 589.3 W, or 0.01438 J per unit",
		"{gate-same no difference stands out from chance: the largest is −0.06 ± 0.39%", // of the counted phase, not the command
		"{steady-fitted and steady-repeats random", "{toggle toggle:"},
		[]string{"24 rounds in 8 runs"}) // as if steady-long-windows had the rounds of its card's other campaign
	if slices.ContainsFunc(p.Sections, func(sec section) bool { return sec.Open }) {
		t.Error("a section of a large study starts open")
	}
}

func TestMethodsFollowTheKindOfRun(t *testing.T) {
	steady := fixture{temps: []string{"auto"}, edit: func(t *results.Trial) {
		t.Protocol, t.SettleS, t.TempTargetC = results.ProtocolSteady, results.Some(0.5), results.Float{}
	}}.write(t, t.TempDir())
	for dir, c := range map[string][2][]string{
		steady:                         {{"true clock were steady, which took 0.5 s", "heated once"}, {"same work", "slope"}},
		"../../docs/data/h100/atlas-1": {{"slope of power", "in no slope"}, {"mean over rounds"}},
		"../../docs/data/h100/steady-atlas/atlas-1": {{"window of 0.2", "one die temperature"}, {"window of short"}},
		"../../docs/data/h100/matmul":               {{"one whole run of a program"}, {"calibrated"}},
	} {
		wantText(t, fmt.Sprint(pageOf(t, dir).Methods), c[0], c[1])
	}
}

func TestPatternsAreSpeltOutPlainly(t *testing.T) {
	for pattern, want := range map[string]string{
		"toggle:0": "0% of the bits flip every 32 bytes", "density:0.125+sort": "12.5% of the bits set, then sort",
	} {
		if got := meaning(analysis.Row{Pattern: pattern}); got != want {
			t.Errorf("%s: %q, want %q", pattern, got, want)
		}
	}
}

func TestFiguresAtAColumnsWidthHaveNoTitleAndStayReadable(t *testing.T) {
	root, out := t.TempDir(), t.TempDir()
	for card := range 5 {
		addPerformance(t, fixture{card: card, sizes: []int64{1 << 20, 1 << 30}}.write(t, filepath.Join(root, fmt.Sprint(card))), "a", "b", "c")
	}
	html := "<!DOCTYPE html>"
	for _, dir := range []string{root, "../../docs/data/h100/atlas-1", "../../docs/data/h100/example-copy"} {
		written, err := Write(analyze(t, dir), Outputs{Figures: out, FigureWidthPt: 237})
		must(t, err)
		for _, path := range slices.DeleteFunc(written, func(p string) bool { return filepath.Ext(p) != ".svg" }) {
			svg := read(t, path)
			wantText(t, svg[:30], []string{`width="237pt"`}, nil)
			wantText(t, fmt.Sprint(svgTexts(t, svg)), nil, []string{"Made-up GPU", "H100"})
			html += fmt.Sprintf(`<figure id="%s" style="zoom:1.3">%s</figure>`, filepath.Base(path), svg)
		}
	}
	page := filepath.Join(root, "narrow.html")
	must(t, os.WriteFile(page, []byte(html), 0o666))
	for _, problem := range inChromium(t, page).Problems {
		t.Error(problem)
	}
}

// twoSizes holds one pattern's elements in a quarter of the bits of the baseline's.
func twoSizes(t *results.Trial) {
	t.Baseline, t.PJPerElement = "normal:bf16", results.Some(16*t.PJPerBit.Value)
	if t.Pattern != t.Baseline {
		t.PJPerElement.Value /= 4
	}
}

func TestASweepDrawsTheDifferenceThatItsAxisNames(t *testing.T) {
	p := pageOf(t, fixture{patterns: []string{"normal:bf16", "normal:bf16+quant:int4"}, sizes: []int64{1 << 20, 1 << 30},
		edit: twoSizes}.write(t, t.TempDir()))
	sweeps := p.Sections[slices.IndexFunc(p.Sections, func(sec section) bool { return sec.ID == "sweeps" })].Plots
	svg, err := sweeps[0].SVG()
	must(t, err)
	wantText(t, strings.Join(svgTexts(t, string(svg)), "|"), []string{"per element", "|−60|"}, nil)
}
