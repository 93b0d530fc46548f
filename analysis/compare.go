package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/results"
)

// A Comparison sets the energy and the performance figures of B against those of A.
type Comparison struct {
	Figures  []ComparedFigure
	Warnings []string

	a, b    *compareSide
	verdict *Verdict
}

// A ComparedFigure is one figure on both sides. A side that lacks it is unknown.
type ComparedFigure struct {
	Simulated bool          `csv:"simulated" json:"simulated"`
	Suite     string        `csv:"suite" json:"suite"`
	Test      string        `csv:"test" json:"test"`
	Params    string        `csv:"params" json:"params"`
	Metric    string        `csv:"metric" json:"metric"`
	Unit      string        `csv:"unit" json:"unit"`
	A         results.Float `csv:"a" json:"a"`
	B         results.Float `csv:"b" json:"b"`
	// Ratio is B over A.
	Ratio results.Float `csv:"ratio" json:"ratio"`
	// Better is higher, lower, or empty for a figure that only describes.
	Better  string `csv:"better" json:"better"`
	Verdict string `csv:"verdict" json:"verdict"`
	// CILowPct and CIHighPct bound by how much B is above A. Only energy from trials has an interval.
	CILowPct  results.Float `csv:"ci_low_pct" json:"ci_low_pct"`
	CIHighPct results.Float `csv:"ci_high_pct" json:"ci_high_pct"`
}

// Compare reads two run directories, folders of runs, CSV files or PERF logs. With a known thresholdPct, a
// figure of B that is worse by more than that share of A's fails the comparison, and so does one that
// is missing or not a number: see Err. A time that was taken once, or that differs by its rounding
// alone, only warns. Energy from trials passes or fails only if its whole interval does.
func Compare(pathA, pathB string, thresholdPct results.Float) (*Comparison, error) {
	a, errA := readSide(pathA)
	b, errB := readSide(pathB)
	if err := cmp.Or(errA, errB); err != nil {
		return nil, err
	}
	c := &Comparison{a: a, b: b, verdict: newVerdict(thresholdPct), Figures: []ComparedFigure{}}
	for _, fault := range slices.Concat(a.faults, b.faults) {
		c.verdict.fail("%s", fault)
	}
	c.Warnings = slices.Concat(a.warnings, b.warnings)
	c.compareChecksums()
	c.pairFigures(thresholdPct)
	if err := c.compareEnergy(); err != nil {
		return nil, err
	}
	if a.simulated != b.simulated && len(a.figures)+len(a.trials) > 0 && len(b.figures)+len(b.trials) > 0 {
		if b.simulated {
			a, b = b, a
		}
		return nil, results.BadInput.Errorf("%s is simulated and %s is real; compare like with like", a.path, b.path)
	}

	alone := c.having(verdictOnlyA) + c.having(verdictOnlyB)
	if alone == len(c.Figures) && len(c.verdict.Failures) == 0 {
		return nil, results.BadInput.Errorf("%s and %s have no figure in common; "+
			"compare runs of one command with the same flags", a.path, b.path)
	}
	if alone > 0 {
		c.Warnings = append(c.Warnings,
			fmt.Sprintf("%d of %d figures are on one side only, and were not compared", alone, len(c.Figures)))
	}
	if n := c.having(verdictUnknown); n > 0 {
		c.Warnings = append(c.Warnings,
			fmt.Sprintf("%d of %d figures are not a number on some side, and were not compared", n, len(c.Figures)))
	}
	if thresholdPct.Known {
		c.applyThreshold(thresholdPct, len(c.Figures)-alone)
	}
	return c, nil
}

// applyThreshold fails what is past the threshold, and what cannot be shown to be within it.
func (c *Comparison) applyThreshold(thresholdPct results.Float, shared int) {
	if n := c.having(verdictRegressed); n > 0 {
		c.verdict.fail("%d of %d figures are more than %s%% worse in %s%s", n, shared, thresholdPct, c.b.path,
			c.energyAloneHint())
	}
	var unchecked, thin []string
	for _, f := range c.Figures {
		if f.Verdict == verdictUnknown || f.Verdict == verdictOnlyA && f.Better != "" || !f.A.Known && !f.B.Known {
			unchecked = append(unchecked, f.name())
		}
		if (f.Verdict == verdictOnce || f.Verdict == verdictNoise) && f.isPast(thresholdPct) {
			thin = append(thin, f.name())
		}
	}
	if len(thin) > 0 {
		c.Warnings = append(c.Warnings, "past the threshold, but taken once or rounded too coarsely to tell: "+
			lists.Abridge(thin)+"; repeat both runs to see whether that lasts")
	}
	if len(unchecked) > 0 {
		c.verdict.fail("--threshold cannot pass figures that are not a number or are "+
			"missing from %s: %s; measure both sides again with the same flags", c.b.path, lists.Abridge(unchecked))
	}
}

func (f ComparedFigure) name() string {
	return strings.Join(strings.Fields(f.Test+" "+f.Params+" "+f.Metric), " ")
}

// Err says why the comparison does not pass, or is nil. If the data cannot tell, it is a results.Undecided error.
func (c *Comparison) Err() error { return c.verdict.Err() }

func (c *Comparison) compareChecksums() {
	if len(c.a.checksums) > 0 != (len(c.b.checksums) > 0) {
		c.Warnings = append(c.Warnings, "only one side has PERF checksums, so they were not compared")
	}
	for _, key := range []string{"fma", "pattern"} {
		if a, b := c.a.checksums[key], c.b.checksums[key]; a != b && a != "" && b != "" {
			c.verdict.fail("the %s checksum differs: %s in %s, %s in %s", key, a, c.a.path, b, c.b.path)
		}
	}
}

// pairFigures lists A's figures in their order, then those that only B has.
func (c *Comparison) pairFigures(thresholdPct results.Float) {
	for i, m := range slices.Concat(c.a.figures, c.b.figures) {
		key := keyOfFigure(m)
		a, inA := c.a.values[key]
		b, inB := c.b.values[key]
		if inA && i >= len(c.a.figures) {
			continue
		}
		f := ComparedFigure{
			Simulated: m.Simulated, Suite: key.suite, Test: key.test, Params: key.params,
			Metric: key.metric, Unit: key.unit, A: a, B: b,
			Ratio: results.Some(b.Float64() / a.Float64()), Better: betterDirection(m),
		}
		switch {
		case !inB:
			f.Verdict = verdictOnlyA
		case !inA:
			f.Verdict = verdictOnlyB
		default:
			f.Verdict = f.judge(thresholdPct)
		}
		c.Figures = append(c.Figures, f)
	}
}

func (c *Comparison) having(verdict string) (n int) {
	for _, f := range c.Figures {
		if f.Verdict == verdict {
			n++
		}
	}
	return n
}
