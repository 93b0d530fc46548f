package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/figure"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/results"
)

// maxNamedTrials is how many trials can each show their pattern's colour across a figure.
const maxNamedTrials = 150

// A traceRow is a point or a shaded span of a trace figure.
type traceRow struct {
	Simulated bool          `csv:"simulated"`
	Series    string        `csv:"series"`
	TimeS     results.Float `csv:"time_s"`
	EndS      results.Float `csv:"end_s"`
	Mean      results.Float `csv:"mean"`
	Low       results.Float `csv:"low"`
	High      results.Float `csv:"high"`
	Label     string        `csv:"label"`
}

// A tracer builds a trace figure and the rows behind it side by side.
type tracer struct {
	chart     figure.Stack
	rows      []traceRow
	simulated bool
	// unit is that of the time axis, and unitS its length.
	unit  string
	unitS float64
	notes set
}

func tracePlots(runs []*run, c colours) (plots []plot) {
	for _, r := range runs {
		s := &r.sensors
		t := newTracer(s.endS-s.startS, r.simulated)
		if s.instantW.readings > 0 {
			t.signal("power_instant_w", "Power (W)", &s.instantW)
		} else {
			t.signal("power_avg_w", "Averaged power (W)", &s.averageW)
		}
		t.signal("temp_c", "Temp. (°C)", &s.tempC)
		if len(t.chart) == 0 {
			continue
		}
		t.shade(r.trials, (s.endS-s.startS)/(4*maxBuckets), c)
		plots = append(plots, plot{
			Heading: r.heading("Sensor trace", runs), Figure: figure.Figure{Chart: t.chart},
			Name:    "trace",
			Caption: join(" ", "What the card’s sensors reported during the run.", join(" ", t.notes...)),
			rows:    t.rows,
		})
	}
	return plots
}

func newTracer(lengthS float64, simulated bool) *tracer {
	unit, unitS := "s", 1.0
	switch {
	case lengthS > 3*3600:
		unit, unitS = "h", 3600
	case lengthS > 600:
		unit, unitS = "min", 60
	}
	return &tracer{simulated: simulated, unit: unit, unitS: unitS}
}

func (t *tracer) signal(series, label string, signal *thinned) {
	if signal.readings == 0 {
		return
	}
	p := &figure.Plot{XLabel: "Time (" + t.unit + ")", YLabel: label, Tall: len(t.chart) == 0}
	for _, line := range signal.lines() {
		for i, r := range line {
			t.rows = append(t.rows, traceRow{Simulated: t.simulated, Series: series, TimeS: results.Some(r.X),
				Mean: results.Some(r.Y), Low: results.Some(r.Low), High: results.Some(r.High)})
			line[i].X /= t.unitS
		}
		p.Signal(line)
	}
	if signal.readings > maxBuckets && len(t.notes) == 0 {
		t.notes.add(fmt.Sprintf("The line is the mean of the readings in every %.3g s, "+
			"and the grey band spans the lowest to the highest.", signal.slotS))
	}
	t.chart = append(t.chart, p)
}

// shade marks the trials: each in its pattern's colour if they are few and differ in colour, else in grey and
// joined where the gap between them is below resolutionS.
func (t *tracer) shade(trials []trial, resolutionS float64, c colours) {
	if len(trials) == 0 {
		return
	}
	slices.SortStableFunc(trials, func(a, b trial) int { return cmp.Compare(a.startS, b.startS) })
	marks := t.marks(trials, resolutionS)
	colour, patterns := c.of, slices.Sorted(slices.Values(lists.Distinct(lists.Map(trials, func(tr trial) string { return tr.pattern }))))
	if len(trials) > maxNamedTrials || len(lists.Partition(patterns, c.of)) < len(patterns) {
		patterns, trials = []string{"trials"}, joined(trials, "trials", resolutionS)
		colour = func(string) figure.Colour { return figure.Grey }
	}
	stretches := map[string][][2]float64{}
	for _, tr := range trials {
		stretches[tr.pattern] = append(stretches[tr.pattern], [2]float64{tr.startS / t.unitS, tr.endS / t.unitS})
		t.rows = append(t.rows, traceRow{Simulated: t.simulated, Series: "trial", TimeS: results.Some(tr.startS),
			EndS: results.Some(tr.endS), Label: tr.pattern})
	}
	for _, pattern := range patterns {
		t.chart.Shade(pattern, colour(pattern), stretches[pattern])
	}
	t.chart.Mark("flagged trial", marks)
	t.notes.add("Trials are shaded.")
}

// marks are the times of the flagged trials that can be told apart.
func (t *tracer) marks(trials []trial, resolutionS float64) (marks []float64) {
	for _, tr := range trials {
		atS := (tr.startS + tr.endS) / 2
		if tr.flagged && (marks == nil || atS > marks[len(marks)-1]*t.unitS+resolutionS) {
			marks = append(marks, atS/t.unitS)
			t.rows = append(t.rows, traceRow{Simulated: t.simulated, Series: "flagged", TimeS: results.Some(atS),
				Label: tr.pattern})
		}
	}
	return marks
}

func joined(trials []trial, name string, resolutionS float64) (spans []trial) {
	for _, tr := range trials {
		if n := len(spans); n > 0 && tr.startS-spans[n-1].endS < resolutionS {
			spans[n-1].endS = max(spans[n-1].endS, tr.endS)
		} else {
			spans = append(spans, trial{startS: tr.startS, endS: tr.endS, pattern: name})
		}
	}
	return spans
}
