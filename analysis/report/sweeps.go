package report

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/figure"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// A sweep is a number that a campaign can vary.
type sweep struct {
	name, label string
	// scale is how its axis is ticked.
	scale scale
	// least is how many values make a curve.
	least int
}

type scale int

const (
	linearScale scale = iota
	logScale
	bytesScale
)

var (
	sizeSweep = sweep{"size", "Buffer size (bytes)", bytesScale, 2}
	tempSweep = sweep{"temperature", "Mean die temperature in the trials (°C)", linearScale, 2}
	// startSweep stands in for tempSweep where the rows have no temp_mean_c.
	startSweep = sweep{"temperature", "Mean temperature at the start of a trial (°C)", linearScale, 2}
	// patternSweeps lists the numeric parameters of the built-in families, in the order of their syntax.
	patternSweeps = map[string][]sweep{
		"density": {{"density", "Bit density (share of bits set)", linearScale, 2}},
		"sparse":  {{"sparse", "Sparsity (share of elements that are zero)", linearScale, 2}},
		"int":     {{"int", "Integer width (bits)", linearScale, 2}},
		"uint":    {{"int", "Integer width (bits)", linearScale, 2}},
		"block":   {{"block", "Block length (4-byte words)", logScale, 2}},
		"toggle": {
			{"toggle", "Toggle rate (share of bits that flip)", linearScale, 2},
			{"toggle-distance", "Toggle distance (bytes)", logScale, 3},
		},
	}
)

// A sweepPoint is a row of the summary at its place on a curve.
type sweepPoint struct {
	Curve string  `csv:"curve"`
	X     float64 `csv:"x"`
	analysis.Row
	sweep sweep          `csv:"-"`
	group analysis.Group `csv:"-"`
}

// facets are those of the point's group, less the one that is swept.
func (p sweepPoint) facets() facets {
	f := facetsOf(p.group)
	switch p.sweep {
	case sizeSweep:
		f[sizeFacet] = ""
	case tempSweep, startSweep:
		f[tempFacet] = ""
	}
	return f
}

var (
	family    = regexp.MustCompile(`([a-z][a-z0-9-]*):`)
	parameter = regexp.MustCompile(`:([0-9]+(?:\.[0-9]+)?(?:e-?[0-9]+)?)\b`)
	// usualToggle matches a name that leaves out the default distance of 32 bytes.
	usualToggle = regexp.MustCompile(`^(toggle:[0-9.]+)($|\+)`)
)

// patternPoints places a pattern on a curve for each number in its name: toggle:0.5:32 is on
// toggle:x:32 and on toggle:0.5:x.
func patternPoints(r analysis.Row, g analysis.Group) (points []sweepPoint) {
	named := family.FindStringSubmatch(r.Pattern)
	if named == nil || named[1] == "file" || named[1] == "const" {
		return nil
	}
	name := usualToggle.ReplaceAllString(r.Pattern, "$1:32$2")
	for i, at := range parameter.FindAllStringSubmatchIndex(name, -1) {
		x, err := strconv.ParseFloat(name[at[2]:at[3]], 64)
		s := sweep{"parameter", "Parameter x of " + named[1], linearScale, 3}
		if known := patternSweeps[named[1]]; i < len(known) {
			s = known[i]
		}
		if err == nil && (x > 0 || s.scale == linearScale) {
			points = append(points, sweepPoint{name[:at[2]] + "x" + name[at[3]:], x, r, s, g})
		}
	}
	return points
}

// setupPoints places a row on its pattern's curves over size and temperature.
func setupPoints(r analysis.Row, g analysis.Group) (points []sweepPoint) {
	if r.Bytes.Value > 0 {
		points = append(points, sweepPoint{r.Pattern, float64(r.Bytes.Value), r, sizeSweep, g})
	}
	switch {
	case r.TempSetting == "":
	case r.TempMeanC.Known:
		points = append(points, sweepPoint{r.Pattern, r.TempMeanC.Value, r, tempSweep, g})
	case r.TempStartC.Known:
		points = append(points, sweepPoint{r.Pattern, r.TempStartC.Value, r, startSweep, g})
	}
	return points
}

// sweepPlots draws a curve wherever results differ only in one number.
func sweepPlots(s *analysis.Summary, c colours) (plots []plot) {
	var differences, powers []sweepPoint
	for _, g := range slices.Concat(s.AcrossCards, s.Groups) {
		for _, r := range g.Rows {
			if r.PowerW.Known {
				powers = append(powers, setupPoints(r, g)...)
			}
			if r.Pattern == g.Baseline {
				r.DiffPct, r.Lead.Pct = results.Some(0.0), results.Some(0.0)
			} else if r.DiffPct.Known {
				differences = append(differences, setupPoints(r, g)...)
			}
			if r.DiffPct.Known {
				differences = append(differences, patternPoints(r, g)...)
			}
		}
	}
	for _, alike := range lists.Partition(differences, func(p sweepPoint) bool { return p.Lead.PerElement }) {
		for _, curves := range charts(alike) {
			plots = append(plots, differenceCurves(curves, c))
		}
	}
	for _, curves := range charts(powers) {
		plots = append(plots, powerCurves(curves, c))
	}
	return plots
}

// charts sorts points into curves, and the curves of each sweep into as many charts as they need.
func charts(points []sweepPoint) (all [][][]sweepPoint) {
	type curveKey struct {
		name   string
		facets facets
	}
	for _, ofSweep := range lists.Partition(points, func(p sweepPoint) sweep { return p.sweep }) {
		curves := lists.Partition(ofSweep, func(p sweepPoint) curveKey { return curveKey{p.Curve, p.facets()} })
		curves = slices.DeleteFunc(curves, func(c []sweepPoint) bool {
			slices.SortStableFunc(c, func(a, b sweepPoint) int { return cmp.Compare(a.X, b.X) })
			return len(c) < c[0].sweep.least || c[0].X == c[len(c)-1].X
		})
		all = slices.AppendSeq(all, slices.Chunk(withoutPooled(curves), figure.MaxSeries))
	}
	return all
}

// withoutPooled leaves out a card's curve if one curve across cards stands for every point of it.
func withoutPooled(curves [][]sweepPoint) [][]sweepPoint {
	across := slices.DeleteFunc(slices.Clone(curves),
		func(c []sweepPoint) bool { return c[0].GPUUUID != analysis.AllCards })
	return slices.DeleteFunc(curves, func(card []sweepPoint) bool {
		return card[0].GPUUUID != analysis.AllCards &&
			slices.ContainsFunc(across, func(all []sweepPoint) bool { return poolsCurve(all, card) })
	})
}

func poolsCurve(all, card []sweepPoint) bool {
	for _, p := range card {
		if !slices.ContainsFunc(all,
			func(q sweepPoint) bool { return q.Pattern == p.Pattern && summary.Pools(q.group, p.group) }) {
			return false
		}
	}
	return true
}

func leadAt(x float64, r analysis.Row) figure.Point {
	return figure.Point{X: x, Y: r.Lead.Pct.Float64(), Low: r.Lead.LowPct.Float64(), High: r.Lead.HighPct.Float64()}
}

func differenceCurves(curves [][]sweepPoint, colours colours) plot {
	rows := lists.Map(slices.Concat(curves...), func(p sweepPoint) analysis.Row { return p.Row })
	p := curvePlot(curves, colours, &figure.Plot{YLabel: differenceAxis(rows), ShowZero: true}, leadAt)
	p.Caption = "Difference in energy from " + baselineOf(rows) + p.Caption + " " + intervalNote(rows)
	return p
}

func powerCurves(curves [][]sweepPoint, colours colours) plot {
	p := curvePlot(curves, colours, &figure.Plot{YLabel: "Mean power (W)"}, func(x float64, r analysis.Row) figure.Point {
		return figure.Point{X: x, Y: r.PowerW.Value, Low: r.PowerWLow.Float64(), High: r.PowerWHigh.Float64()}
	})
	p.Name += "-power"
	var slopes []string
	for _, c := range curves {
		if r := c[len(c)-1]; r.sweep == tempSweep && r.WPerC.Known {
			slopes = append(slopes, plusMinus(r.WPerC, r.WPerCHigh, 2)+" for "+r.Curve)
		}
	}
	p.Caption = "Mean power, with 95% intervals," + p.Caption +
		around(" Slopes in W/°C, with 95% intervals: ", join("; ", slopes...), ".")
	return p
}

// curvePlot completes chart. The caption that it returns lacks its subject.
func curvePlot(curves [][]sweepPoint, colours colours, chart *figure.Plot, point func(float64, analysis.Row) figure.Point) plot {
	s := curves[0][0].sweep
	chart.XLabel = s.label
	chart.LogTick = map[scale]func(float64) string{logScale: plain, bytesScale: size}[s.scale]
	heading, own := contrast(lists.Map(curves, func(c []sweepPoint) facets { return c[0].facets() }))
	for i, c := range curves {
		name := join(", ", c[0].Curve, own[i])
		for j := range c {
			c[j].Curve = name
		}
		points := lists.Map(c, func(p sweepPoint) figure.Point { return point(p.X, p.Row) })
		chart.Curve(name, colours.of(c[len(c)-1].Pattern), points, points)
	}
	subject, _, _ := strings.Cut(s.label, " (")
	return plot{
		Heading: heading, Figure: figure.Figure{Chart: chart},
		Name:    "sweep-" + s.name,
		Caption: " by " + strings.ToLower(subject) + ". Lines only join the points.",
		rows:    slices.Concat(curves...),
	}
}

func plain(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }
