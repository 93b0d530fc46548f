package analysis

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/levels"
	"github.com/flipwatt/flipwatt/results"
)

func labelled(label string, factor float64) func(*results.Trial) {
	return func(tr *results.Trial) {
		tr.Label = label
		setPower(tr, factor*tr.PowerW.Value)
	}
}

func levelRow(t *testing.T, g Group, pattern, level string) Row {
	t.Helper()
	i := slices.IndexFunc(g.Rows, func(r Row) bool { return r.Pattern == pattern && r.Level == level })
	if i < 0 {
		t.Fatalf("%s has no row for %s at %s", g.Title(), pattern, level)
	}
	return g.Rows[i]
}

func TestByCoversAPlantedDifference(t *testing.T) {
	t.Parallel()
	opts := Options{By: "label", BetweenRuns: betweenRuns(t, latchingTerm)}
	for _, c := range []struct {
		name        string
		runs, cards int // of each level; with 0 cards, both run on the same one
	}{{"a run each", 1, 0}, {"3 runs each", 3, 0}, {"4 cards each", 1, 4}} {
		covered := tally{}
		for seed := range 400 {
			card := newLatchingCard(seed)
			var trials []results.Trial
			for i := range max(2, 2*c.cards) {
				gain := []float64{1, 1.03}[i%2]
				if c.cards > 0 {
					card.uuid, gain = fmt.Sprint(i), gain*(1+0.024*card.rng.NormFloat64())
				}
				trials = append(trials, card.series(c.runs, 4, 600, labelled([]string{"a", "b"}[i%2], gain))...)
			}
			s := analyzeWith(t, opts, trials)
			r := levelRow(t, s.Levels[0], "zeros", "b")
			covered.add("percent", r.CILowPct, results.Some(3.0), r.CIHighPct)
			covered.add("watts", r.DiffWLow, results.Some(0.03*370), r.DiffWHigh)
			if slices.Contains(warningKinds(s), "confounded") != (c.cards > 0) {
				t.Fatalf("%s: %v", c.name, s.Warnings)
			}
		}
		covered.check(t, c.name)
	}
}

func TestOneCardSaysNothingOfItsModel(t *testing.T) {
	s, err := Analyze([]string{"../docs/data/h100/repeats/card-1", "../docs/data/h100/repeats/card-2",
		"../docs/data/h200/repeats/card-1"}, Options{By: "gpu_name"})
	if err != nil {
		t.Fatal(err)
	}
	if r := s.Rows()[1]; !r.DiffPct.Known || r.CILowPct.Known || r.P.Known || r.DiffWLow.Known ||
		!slices.Contains(warningKinds(s), "confounded") {
		t.Errorf("%s%v", tableOf(t, s), s.Warnings)
	}
}

func TestByComparesWithinCards(t *testing.T) {
	var trials []results.Trial
	for i, gain := range []float64{0.9, 1, 1.1, 1.2} {
		card := newLatchingCard(i)
		trials = append(trials, card.run(12, labelled("a", gain))...)
		if i < 3 {
			trials = append(trials, card.run(12, labelled("b", 1.05*gain))...)
		}
	}
	s := analyzeWith(t, Options{By: "Label=A"}, trials)
	r := levelRow(t, s.Levels[0], "random", "b")
	if math.Abs(r.DiffPct.Value-5) > 0.5 || halfWidth(r) > 2 || r.N != 3 || r.GPUUUID != AllCards ||
		r.Reference != "a" {
		t.Errorf("got %+v", r)
	}
	if len(s.Rows()) != 6 || !strings.Contains(fmt.Sprint(s.Warnings), "compared on the 3 cards that ran both") {
		t.Errorf("%d rows, and the warnings %v", len(s.Rows()), s.Warnings)
	}
}

func TestByMatchesOtherConditions(t *testing.T) {
	card := newLatchingCard(1)
	run := func(label string, limitW, factor float64) []results.Trial {
		return editTrials(card.run(6, labelled(label, factor)),
			func(tr *results.Trial) { tr.PowerLimitW = results.Some(limitW) })
	}
	crossed := slices.Concat(run("a", 700, 1), run("b", 700, 1.1), run("a", 450, 0.7), run("b", 450, 0.77),
		run("b", 300, 0.5))
	s := analyzeWith(t, Options{By: "label"}, crossed)
	if len(s.Levels) != 2 || !strings.HasSuffix(s.Levels[1].Title(), "temp auto, limit 450 W, by label against a") ||
		math.Abs(levelRow(t, s.Levels[1], "ones", "b").DiffPct.Value-10) > 1.5 ||
		!slices.Equal(warningKinds(s), []string{"unmatched"}) {
		t.Errorf("%s%v", tableOf(t, s), s.Warnings)
	}
	s = analyzeWith(t, Options{By: "power-limit-w=450 W"}, slices.Concat(run("a", 700, 1), run("b", 450, 0.7)))
	if levelRow(t, s.Levels[0], "ones", "700").Reference != "450" ||
		!strings.Contains(fmt.Sprint(s.Warnings), "differ in label b against label a") {
		t.Errorf("%s%v", tableOf(t, s), s.Warnings)
	}
	for by, says := range map[string]string{"colour": "one of label", "driver": "two levels",
		"label=c": "one of a, b"} {
		if _, err := analyzeRuns(t, Options{By: by}, crossed); !errors.Is(err, results.BadInput) ||
			!strings.Contains(err.Error(), says) {
			t.Errorf("--by %s: %v", by, err)
		}
	}
}

func TestWorkloadsAreComparedPerBit(t *testing.T) {
	copies := synthetic{rounds: 5}.trials()
	as := func(workload string, edit func(*results.Trial)) []results.Trial {
		return editTrials(copies, func(tr *results.Trial) { tr.Workload, tr.RunID = workload, workload; edit(tr) })
	}
	g := analyzeWith(t, Options{By: "workload"}, slices.Concat(copies,
		as("read", func(tr *results.Trial) { tr.Reps, tr.PJPerBit.Value = 2*tr.Reps, 0.9*tr.PJPerBit.Value }),
		as("fma", func(tr *results.Trial) {
			tr.GFLOPS, tr.PJPerFLOP = results.Some(6e4),
				results.Some(8.0)
		}))).Levels[0]
	if read, fma := levelRow(t, g, "ones", "read"),
		levelRow(t, g, "ones", "fma"); math.Abs(read.DiffPct.Value+10) > 1e-9 ||
		fma.DiffPct.Known || !fma.DiffW.Known {
		t.Errorf("read %v%%; fma %v%% and %v W", read.DiffPct, fma.DiffPct, fma.DiffW)
	}
}

func TestUnlikeConditionsAreKeptApartAndNamed(t *testing.T) {
	base := editTrials(synthetic{rounds: 5}.trials(), func(tr *results.Trial) { tr.Driver = "580" })
	for title, edit := range map[string]func(*results.Trial){
		"temp auto, label x, 5 rounds":     func(tr *results.Trial) { tr.Label = "x" },
		"temp auto, limit 450 W, 5 rounds": func(tr *results.Trial) { tr.PowerLimitW = results.Some(450.0) },
		"temp auto, driver 570, 5 rounds":  func(tr *results.Trial) { tr.Driver = "570" },
		"temp auto, interleaved protocol, " +
			"5 rounds": func(tr *results.Trial) { tr.Protocol = results.ProtocolInterleaved },
	} {
		for _, card := range []string{"card", "another card"} {
			s := analyzeInMemory(t, slices.Concat(base, editTrials(base, func(tr *results.Trial) {
				tr.RunID, tr.GPUUUID = "other", card
				edit(tr)
			})))
			if len(s.Groups) != 2 || len(s.AcrossCards) > 0 || !strings.HasSuffix(s.Groups[1].Title(), title) {
				t.Errorf("want two groups, the second ending in %q:\n%s", title, tableOf(t, s))
			}
		}
	}
	long := editTrials(base, func(tr *results.Trial) { tr.RunID, tr.DurationS = "other", results.Some(8.0) })
	if s := analyzeInMemory(t, slices.Concat(base, long)); !slices.Contains(warningKinds(s), "mixed_windows") {
		t.Errorf("windows of 1 s and 8 s: %v", s.Warnings)
	}
}

// Each case is the manifests of two runs with the same rows, as format version 1 stores them.
func TestConditionsComeFromTheManifest(t *testing.T) {
	for _, c := range []struct{ manifest, a, b, want string }{
		{`"sessions":[{"card":{"power_limit_w":%s}}]`, "700", "450", "limit 450 W, 4 rounds"},
		{`"sessions":[{"card":{"ecc":"%s"}}]`, "on", "off", "ECC off, 4 rounds"},
		{`"campaign":{"window":"%s"}`, "1s", "1500ms", "window 1.5 s, 4 rounds"},
		{`"campaign":{"window":"%s"}`, "1s", "1000ms", "temp auto, 8 rounds in 2 runs"},
		{`"campaign":{"kernels":[{"name":"copy","path":"k.ptx"}]},"inputs":[{"path":"k.ptx","sha256":"%s"}]`,
			"aa", "bb", "kernel #bb, 4 rounds"},
		{`"inputs":[{"path":"w.bin","sha256":"%s"}]`, "aa", "bb", "file:w.bin+sort#bb"},
		{`"inputs":[{"path":"w.bin","sha256":"%s"}]`, "aa", "aa", "file:w.bin+sort  "},
		{`"campaign":{"commands":[{"name":"zeros","args":["%s"]}]}`, "a", "b", "zeros#3e23e816"},
		{`"shard":"%s/3"`, "0", "2", "shard 1/3 is missing"},
		{`"campaign":{"precision":"%s%%"}`, "0.001", "0.001", "precision of ±0.001% was not reached"},
	} {
		var dirs []string
		for seed, value := range []string{c.a, c.b} {
			dir := saveTrials(t,
				synthetic{seed: uint64(seed), rounds: 4, patterns: []string{"zeros", "file:w.bin+sort"}}.trials())
			manifest := fmt.Appendf(nil, `{"format_version":1,"simulated":true,"status":"complete",`+c.manifest+"}",
				value)
			if err := os.WriteFile(filepath.Join(dir, results.ManifestFile), manifest, 0o666); err != nil {
				t.Fatal(err)
			}
			dirs = append(dirs, dir)
		}
		s, err := Analyze(dirs, Options{Baseline: "ZEROS"})
		if err != nil {
			t.Fatal(err)
		}
		if got := tableOf(t, s) + fmt.Sprint(s.Warnings); !strings.Contains(got, c.want) ||
			strings.Contains(got, "unpaired") {
			t.Errorf("want %q in:\n%s", c.want, got)
		}
	}
}

func TestManyCardsMakeAShortTable(t *testing.T) {
	patterns := []string{"zeros"}
	for i := range 24 {
		patterns = append(patterns, fmt.Sprint("block:", i))
	}
	var trials []results.Trial
	for card := range 15 {
		trials = append(trials,
			synthetic{seed: uint64(card), card: fmt.Sprint(card), rounds: 4, patterns: patterns}.trials()...)
	}
	s := analyzeInMemory(t, trials)
	short, all := tableOf(t, s), tableOf(t, analyzeWith(t, Options{All: true}, trials))
	if strings.Count(short, "\n") >= 60 || !strings.Contains(short, "--all") ||
		strings.Count(all, "SIMULATED Card") != 16 || len(s.Rows()) != 16*25 {
		t.Errorf("%d rows, %d tables in all, and by default:\n%s", len(s.Rows()), strings.Count(all, "SIMULATED"),
			short)
	}
}

func TestLaTeXCompiles(t *testing.T) {
	for _, program := range []string{"pdflatex", "pdftotext"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
			t.Skip(err)
		}
	}
	const label = "\\input{x} 50% $a^b$ & #1 <|> ~_ \"q\" 'r' !` -- é µ° Þ日本😀\a"
	card := newLatchingCard(1)
	trials := editTrials(slices.Concat(card.run(5, labelled("plain", 1)), card.run(5, labelled(label, 0.9))),
		func(tr *results.Trial) {
			tr.Pattern = strings.NewReplacer("ones", "[1]", "random", "*").Replace(tr.Pattern)
		})
	var source strings.Builder
	source.WriteString("\\documentclass{article}\\usepackage{booktabs}" +
		"\\pdfpagewidth=60cm\\textwidth=50cm\\begin{document}\n")
	for _, by := range []string{"", "label"} {
		if err := analyzeWith(t, Options{By: by}, trials).WriteLaTeX(&source); err != nil {
			t.Fatal(err)
		}
	}
	source.WriteString("\\end{document}\n")
	compile := exec.Command("sh", "-c",
		"cat > t.tex && pdflatex -halt-on-error -interaction=nonstopmode t.tex && pdftotext t.pdf -")
	compile.Dir, compile.Stdin = t.TempDir(), strings.NewReader(source.String())
	out, err := compile.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s\n%s", err, out, &source)
	}
	for _, want := range []string{"SIMULATED", `\input{x} 50% $a`, "& #1 <|>", "[U+65E5]", "[1]", "pJ/bit", "±",
		"−10."} {
		if !strings.Contains(string(out), want) {
			t.Errorf("the PDF lacks %q:\n%s", want, out)
		}
	}
}

func TestTwoSetsOfRunsAreComparedEvenIfOneIsACopy(t *testing.T) {
	a := newLatchingCard(1).run(12, nil)
	load := func(trials []results.Trial) []*dataset.Group {
		runs := []results.Run{{TrialsPath: filepath.Join(saveTrials(t, trials), results.TrialsFile)}}
		d, err := dataset.Load(runs, dataset.Options{}, results.ScanTrials)
		if err != nil {
			t.Fatal(err)
		}
		return d.Groups
	}
	sides := levels.Compare(load(a), load(editTrials(a, labelled("new", 1.1))))
	groups, warnings := sides.Groups, sides.Warnings
	if r := levelRow(t, groups[0], "random", "B"); math.Abs(r.DiffPct.Value-10) > 1e-6 || r.CILowPct.Value < 7 ||
		len(warnings) > 0 {
		t.Errorf("got %+v and %v", r, warnings)
	}
}

func TestAKernelThatDoesHalfTheWorkInALaunchSavesNothing(t *testing.T) {
	before := synthetic{rounds: 5}.trials()
	load := func(trials []results.Trial) []*dataset.Group {
		manifest := &results.Manifest{Simulated: true,
			Inputs:   []results.Input{{Path: "k.ptx", SHA256: "ab"}},
			Campaign: fmt.Appendf(nil, `{"kernels": [{"name": %q, "path": "k.ptx"}]}`, trials[0].Workload)}
		runs := []results.Run{{TrialsPath: filepath.Join(saveTrials(t, trials), results.TrialsFile),
			Manifest: manifest}}
		d, err := dataset.Load(runs, dataset.Options{}, results.ScanTrials)
		if err != nil {
			t.Fatal(err)
		}
		return d.Groups
	}
	halved := editTrials(before, func(tr *results.Trial) { tr.Reps *= 2 })
	if r := levels.Compare(load(before), load(halved)).Groups[0].Rows[1]; !(math.Abs(r.DiffPct.Float64()) < 1e-6) {
		t.Errorf("%v%% for equal work", r.DiffPct)
	}
}

func TestAtlasesAreComparedCostByCost(t *testing.T) {
	atlas := func(card, label string, factor float64) []results.Trial {
		return editTrials(atlasTrials(card+label, noNoise), func(tr *results.Trial) {
			tr.GPUName, tr.GPUUUID, tr.Label = "Card", card, label
			tr.PowerW.Value, tr.PJPerBit.Value = factor*tr.PowerW.Value, factor*tr.PJPerBit.Value
		})
	}
	opts := Options{By: "label", ThresholdPct: results.Some(5.0)}
	for card, outcome := range map[string]string{"a": outcomeFail, "b": outcomeCannotTell} {
		s := analyzeWith(t, opts, slices.Concat(atlas("a", "old", 1), atlas(card, "new", 1.1)))
		if c := s.AtlasLevels[1]; math.Abs(c.DiffPct.Value-10) > 1e-6 || c.CILowPct.Known != (card == "a") ||
			s.Verdict.Outcome != outcome || strings.Contains(tableOf(t, s), "@") {
			t.Errorf("on card %s: %+v\n%s", card, s.Verdict, tableOf(t, s))
		}
	}
	s := analyzeInMemory(t, slices.Concat(atlas("a", "", 0.9), atlas("b", "", 1), atlas("c", "", 1.1)))
	if c := s.AtlasAcrossCards[0]; c.Cards != 3 || math.Abs(c.PJHigh.Value-4-4.3027*0.4/math.Sqrt(3)) > 1e-3 {
		t.Errorf("across cards: %v to %v", c.PJLow, c.PJHigh)
	}
}

func TestEnergyPerElementLeadsWhereSizesDiffer(t *testing.T) {
	s, err := Analyze([]string{"../docs/data/h100/example-copy"},
		Options{Baseline: "file:tensors/esrgan.safetensors", ThresholdPct: results.Some(2.0)})
	if err != nil {
		t.Fatal(err)
	}
	var paper strings.Builder
	r := rowOf(t, s.Groups[0], "file:tensors/esrgan.safetensors+quant:int4")
	if s.WriteLaTeX(&paper) != nil || !strings.Contains(paper.String(), "$-$73.22") || !strings.Contains(tableOf(t, s), "-73.22 ±") ||
		r.DiffPct.Value < 7 || r.Verdict != verdictBetter || rowOf(t, s.Groups[0], "zeros").Lead.PerElement {
		t.Errorf("%s%s", tableOf(t, s), &paper)
	}
}

func TestLaTeXFitsThePageAndCarriesItsCaveats(t *testing.T) {
	if _, err := exec.LookPath("pdflatex"); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	patterns := []string{"zeros", "file:models/Meta-Llama-3.1-70B-Instruct.safetensors+prune:2of4+quant:int8", strings.Repeat("W", 60)}
	for i := range 70 {
		patterns = append(patterns, fmt.Sprint("density:0.", i))
	}
	var source strings.Builder
	source.WriteString("\\documentclass{article}\\usepackage{booktabs}\\begin{document}\n")
	stored, err := Analyze([]string{"../docs/data/h100/example-gemm", "../docs/data/h100/example-copy", "../docs/data/h100/atlas-1"}, Options{})
	made := analyzeInMemory(t, slices.Concat(synthetic{rounds: 3, patterns: patterns}.trials(),
		commands(3, func(tr *results.Trial) { tr.Flags, tr.PeakPowerW = results.Flags{results.FlagOtherProcess}, tr.PowerW })))
	if err := errors.Join(err, stored.WriteLaTeX(&source), made.WriteLaTeX(&source)); err != nil {
		t.Fatal(err)
	}
	compile := exec.Command("sh", "-c", "cat > t.tex && pdflatex -halt-on-error -interaction=nonstopmode t.tex")
	compile.Dir, compile.Stdin = t.TempDir(), strings.NewReader(source.String()+"\\end{document}\n")
	if log, err := compile.CombinedOutput(); err != nil || regexp.MustCompile("Overfull|too large").Match(log) {
		t.Errorf("%v\n%s", err, log)
	}
	for _, want := range []string{"755 W under a limit of 700 W", "another process used the card", ", continued."} {
		if !strings.Contains(source.String(), want) {
			t.Errorf("no caption says %q", want)
		}
	}
}

func TestLevelsAtUnlikeTemperatureSettingsAreComparedWithAWarning(t *testing.T) {
	s, err := Analyze([]string{"../docs/data/h100/steady-atlas", "../docs/data/h200/atlas"}, Options{By: "gpu_name"})
	if err != nil {
		t.Fatal(err)
	}
	if text := tableOf(t, s); len(s.AtlasLevels) < 60 || strings.Contains(text, "temp ") ||
		!strings.Contains(fmt.Sprint(s.Warnings), "temp auto against temp held") {
		t.Errorf("%s%v", text, s.Warnings)
	}
}

func TestACardThatIsWarmerForNoReasonWidensTheInterval(t *testing.T) {
	compare := func(gain, warmerC float64, setting string) (half float64, warned bool) {
		card := newLatchingCard(1)
		side := func(label string, gain, tempC float64, setting string) []results.Trial {
			return card.series(1, 4, 600, func(tr *results.Trial) {
				labelled(label, gain)(tr)
				tr.TempMeanC, tr.TempSetting = results.Some(tempC), setting
			})
		}
		opts := Options{By: map[bool]string{true: "label", false: "temp_setting"}[setting == "auto"]}
		s := analyzeWith(t, opts, append(side("a", 1, 45, "auto"), side("b", gain, 45+warmerC, setting)...))
		rows := s.Levels[0].Rows
		b := rows[slices.IndexFunc(rows, func(r Row) bool { return r.Pattern == "zeros" && r.DiffPct.Known })]
		return halfWidth(b) / gain, strings.Contains(fmt.Sprint(s.Warnings), "°C on the other")
	}
	usual, _ := compare(1, 0, "auto")
	for _, c := range []struct {
		gain, warmerC float64
		setting       string
		wider         bool
	}{{1, 8, "auto", true}, {1, -8, "auto", true}, {0.7, 8, "auto", true}, {1.3, 8, "auto", false}, {0.7, -8, "auto", false}, {1, 8, "53", false}} {
		// Eight degrees are 2% of an H100's power.
		if half, warned := compare(c.gain, c.warmerC, c.setting); warned != c.wider || c.wider && half < 4 ||
			!c.wider && math.Abs(half/usual-1) > 0.01 {
			t.Errorf("%+v: ± %.2f%% against the usual %.2f%%, warned %t", c, half, usual, warned)
		}
	}
}
