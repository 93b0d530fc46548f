package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/flipwatt/flipwatt/analysis/internal/between"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/paired"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// falseAlarmRate bounds the chance that clean data fails any test for an effect, however many groups and
// patterns it has. The A/A controls share a second allowance of the same size.
const falseAlarmRate = 0.01

// A confounder is one way in which something other than the data can move the energy.
type confounder struct {
	kind string
	// leastEffect is the least effect worth a warning. With many trials, far smaller ones are significant.
	leastEffect float64
	// message takes the size of the effect.
	message, remedy string
}

const (
	holdTemperature = "Hold the temperature with --temp auto or --temp N, " +
		"and check that the card's cooling and neighbours are steady"
	longerWindow = "Use a longer --window, or longer commands, with the temperature gate on, " +
		"so that each trial outlasts the one before it"
)

// What changes whole rounds cancels in the pairs and touches only the absolute figures, so it may be larger.
var (
	commonDrift = &confounder{"drift", 1, "energy drifted by %s%% from the first round to the last; " +
		"pairing cancels that in the differences, but not in the absolute figures", holdTemperature}
	differenceDrift = &confounder{"drift", 0.5,
		"the ratio to the baseline drifted by %s%% from the first round to the last", holdTemperature}

	position = &confounder{"order", 0.3,
		"order matters: energy changes by %s%% from a round's first trial to its last", longerWindow}
	firstPlace = &confounder{"order", 0.3,
		"order matters: a round's first trial differs from the others by %s%%", longerWindow}
	predecessor = &confounder{"order", 0.3,
		"order matters: energy differs by %s%% after the hungriest pattern, against after the lightest", longerWindow}

	trialTemperature = &confounder{"temperature", 0.5,
		"energy follows the starting temperature, by %s%% from a cool trial to a warm one", holdTemperature}
	roundTemperature = &confounder{"temperature", 1,
		"energy follows the starting temperature, by %s%% from a cool round to a warm one", holdTemperature}
	unequalStart = &confounder{"temperature", 2,
		"its trials started at a temperature %s °C from the baseline's, which biases the difference", holdTemperature}
)

// A finding is the outcome of one test. Its effect is in the unit of the confounder's message.
type finding struct {
	*confounder
	group     *dataset.Group
	pattern   string
	effect, p float64
}

// effectWarnings tests every group for drift, order effects, temperature effects and sessions that disagree.
// For each kind it gives at most one warning, about the worst case.
func effectWarnings(groups []*dataset.Group, setting between.Setting) []summary.Warning {
	var findings []finding
	for _, g := range groups {
		findings = append(findings, tests(g, g.Term(setting))...)
	}
	findings = slices.DeleteFunc(findings, func(f finding) bool { return math.IsNaN(f.p) })
	level := falseAlarmRate / float64(len(findings))
	severity := func(f finding) float64 { return math.Abs(f.effect) / f.leastEffect }
	findings = slices.DeleteFunc(findings, func(f finding) bool { return f.p > level || severity(f) < 1 })
	slices.SortStableFunc(findings, func(a, b finding) int { return cmp.Compare(severity(b), severity(a)) })

	return lists.Map(lists.Partition(findings, func(f finding) string { return f.kind }), func(same []finding) summary.Warning {
		worst, groups := same[0], lists.Partition(same, func(f finding) *dataset.Group { return f.group })
		where := strings.TrimSuffix(worst.group.String()+", "+worst.pattern, ", ")
		message := where + ": " + fmt.Sprintf(worst.message, grid.Signed(worst.effect))
		return warning(worst.kind, message+affected(len(groups), "group"), worst.remedy)
	})
}

// A layout is a group's trials as columns, in the order in which they ran.
type layout struct {
	// logEnergy is 100 ln(energy), so that small differences in it are percentages.
	logEnergy, position, first, previousW, tempC []float64
	pattern, round                               []int
}

func newLayout(g *dataset.Group) layout {
	type placed = dataset.Placed
	trials := g.AllTrials()
	slices.SortFunc(trials, func(a, b placed) int {
		return cmp.Or(cmp.Compare(a.Session, b.Session), cmp.Compare(a.Number, b.Number))
	})
	powerW := lists.Map(g.Sorted, func(s *dataset.Series) float64 { return s.Power().Mean() })
	l := layout{
		logEnergy: lists.Map(trials, func(t placed) float64 { return 100 * math.Log(t.Values[dataset.Energy]) }),
		tempC:     lists.Map(trials, func(t placed) float64 { return t.Values[dataset.StartTemp] }),
		pattern:   lists.Map(trials, func(t placed) int { return t.Pattern }),
		round:     lists.Map(trials, func(t placed) int { return t.Round }),
		position:  lists.Map(trials, func(t placed) float64 { return float64(t.Order - g.Rounds[t.Round].FirstOrder) }),
		first:     make([]float64, len(trials)),
		previousW: make([]float64, len(trials)),
	}
	for i, t := range trials {
		if l.position[i] == 0 {
			l.first[i] = 1
		}
		l.previousW[i] = math.NaN()
		if i > 0 && trials[i-1].Number+1 == t.Number && trials[i-1].Session == t.Session {
			l.previousW[i] = powerW[trials[i-1].Pattern]
		}
	}
	return l
}

// uniformRange turns a standard deviation into the range of evenly spread values. Unlike the observed
// range, it does not grow with the number of trials.
var uniformRange = math.Sqrt(12)

// gaplessAllowance multiplies the least size of an effect over time for short rounds without gaps. They are
// many and precise, so each change of the card's power level is significant, though the interval allows for it.
const gaplessAllowance = 3

func tests(g *dataset.Group, term between.Term) []finding {
	l, gapless := newLayout(g), g.Conditions.Protocol != results.ProtocolGated
	var findings []finding
	note := func(c *confounder, pattern string, e stats.Estimate, scale float64) {
		if gapless && c.kind == "temperature" {
			return // A trial starts as warm as the one before it ended, and the balanced order evens that out.
		}
		if gapless && c.kind == "drift" {
			c = &confounder{c.kind, gaplessAllowance * c.leastEffect, c.message, c.remedy}
		}
		findings = append(findings, finding{c, g, pattern, e.Value * scale, e.P()})
	}
	withinRounds := func(x []float64) stats.Trend { return stats.Slope(x, l.logEnergy, l.pattern, l.round) }
	note(position, "", withinRounds(l.position).Estimate, spread(l.position))
	note(firstPlace, "", withinRounds(l.first).Estimate, 1)
	note(predecessor, "", withinRounds(l.previousW).Estimate, spread(l.previousW))
	warmth := withinRounds(l.tempC)
	note(trialTemperature, "", warmth.Estimate, warmth.SpreadX*uniformRange)

	rounds, logEnergy, tempC := roundLevels(g, l)
	trend, length := drift(g, rounds, logEnergy)
	note(commonDrift, "", trend, length)
	warmth = stats.Slope(tempC, logEnergy, sessionsOf(g, rounds))
	note(roundTemperature, "", warmth.Estimate, warmth.SpreadX*uniformRange)

	for _, s := range g.Sorted {
		trend, length := drift(g,
			lists.Map(s.Pairs, func(p pair) int { return p.Round }),
			lists.Map(s.Pairs, func(p pair) float64 { return 100 * math.Log1p(p.Values[dataset.Energy]/100) }))
		note(differenceDrift, s.Pattern, trend, length)
		warmerC := lists.Map(s.Pairs, func(p pair) float64 { return p.Values[dataset.StartTemp] })
		note(unequalStart, s.Pattern, stats.Mean(warmerC), 1)
		findings = append(findings, compareSessions(g, s, term))
	}
	return findings
}

type pair = dataset.RoundValues

// compareSessions tests whether runs, or the sessions of a resumed run, differ by more than the term allows.
func compareSessions(g *dataset.Group, s *dataset.Series, term between.Term) finding {
	bySession := lists.Partition(s.Pairs, func(p pair) int { return g.Rounds[p.Round].Session })
	sessions := stats.Units(lists.Map(bySession, func(pairs []pair) (sample stats.Sample) {
		for _, p := range pairs {
			sample.Add(p.Values[dataset.Energy])
		}
		return sample
	}))
	pooled := paired.Percent(sessions, term)
	shift := &confounder{"sessions", 0.2, "runs or sessions disagree by more than the card's power levels explain: " +
		"the difference from the baseline is %s points from the lowest to the highest",
		"Find what changed between them, and keep unlike runs apart with --label"}
	if len(sessions) > len(paired.ByRun(g, s.Pairs, dataset.Energy, term)) {
		shift.remedy = fmt.Sprintf("Report %+.2f ± %.2f%% instead, which takes each of the %d sessions as a run",
			pooled.Value, pooled.HalfWidth(), len(sessions))
	}
	means := lists.Map(sessions, func(u stats.Unit) float64 { return u.Value })
	return finding{shift, g, s.Pattern, spread(means), pooled.AgreementP}
}

// roundLevels gives each round's mean energy and temperature. The energy is relative to what the same
// patterns used over the whole session, so that an incomplete round does not stand out.
func roundLevels(g *dataset.Group, l layout) (rounds []int, logEnergy, tempC []float64) {
	usual := map[[2]int]stats.Sum{}
	key := func(i int) [2]int { return [2]int{l.pattern[i], g.Rounds[l.round[i]].Session} }
	for i, y := range l.logEnergy {
		m := usual[key(i)]
		m.Add(y)
		usual[key(i)] = m
	}
	energies, temps := make([]stats.Sum, len(g.Rounds)), make([]stats.Sum, len(g.Rounds))
	for i, round := range l.round {
		energies[round].Add(l.logEnergy[i] - usual[key(i)].Mean())
		temps[round].Add(l.tempC[i])
	}
	return lists.Indices(len(g.Rounds)), lists.Map(energies, stats.Sum.Mean), lists.Map(temps, stats.Sum.Mean)
}

// drift is the slope of y per round within sessions, and the length of the longest session in rounds.
func drift(g *dataset.Group, rounds []int, y []float64) (slope stats.Estimate, length float64) {
	x := lists.Map(rounds, func(round int) float64 { return float64(g.Rounds[round].Number) })
	sessions := sessionsOf(g, rounds)
	for _, session := range lists.Partition(lists.Indices(len(x)), func(i int) int { return sessions[i] }) {
		length = max(length, spread(lists.Map(session, func(i int) float64 { return x[i] })))
	}
	return stats.Slope(x, y, sessions).Estimate, length
}

func sessionsOf(g *dataset.Group, rounds []int) []int {
	return lists.Map(rounds, func(round int) int { return g.Rounds[round].Session })
}

// spread is the distance from the least known value to the greatest.
func spread(values []float64) float64 {
	if values = lists.Finite(slices.Clone(values)); len(values) == 0 {
		return math.NaN()
	}
	return floats.Max(values) - floats.Min(values)
}
