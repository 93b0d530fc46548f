package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
)

// falseAlarmRate bounds the chance that clean data fails any of diagnose's tests, however many groups and
// patterns it has. The A/A controls share a second allowance of the same size.
const falseAlarmRate = 0.01

// A suspect is one way in which something other than the data can move the energy.
type suspect struct {
	kind string
	// matters is the least effect worth a warning. With many trials, far smaller ones are significant.
	matters float64
	// message takes the size of the effect.
	message, remedy string
}

const (
	warmLonger   = "Hold the temperature with --temp auto or --temp N, and check that the card's cooling and neighbours are steady"
	longerWindow = "Use a longer --window, or longer commands, with the temperature gate on, so that each trial outlasts the one before it"
)

// What changes whole rounds cancels in the pairs and touches only the absolute figures, so it may be larger.
var (
	commonDrift = &suspect{"drift", 1, "energy drifted by %s%% from the first round to the last; " +
		"pairing cancels that in the differences, but not in the absolute figures", warmLonger}
	differenceDrift = &suspect{"drift", 0.5, "the ratio to the baseline drifted by %s%% from the first round to the last", warmLonger}

	position    = &suspect{"order", 0.3, "order matters: energy changes by %s%% from a round's first trial to its last", longerWindow}
	firstPlace  = &suspect{"order", 0.3, "order matters: a round's first trial differs from the others by %s%%", longerWindow}
	predecessor = &suspect{"order", 0.3, "order matters: energy differs by %s%% after the hungriest pattern, against after the lightest", longerWindow}

	trialTemperature = &suspect{"temperature", 0.5, "energy follows the starting temperature, by %s%% from a cool trial to a warm one", warmLonger}
	roundTemperature = &suspect{"temperature", 1, "energy follows the starting temperature, by %s%% from a cool round to a warm one", warmLonger}
	unequalStart     = &suspect{"temperature", 2, "its trials started at a temperature %s °C from the baseline's, which biases the difference", warmLonger}
)

// A finding is the outcome of one test. Its effect is in the unit of the suspect's message.
type finding struct {
	*suspect
	group     *trialGroup
	pattern   string
	effect, p float64
}

// diagnose tests every group for drift, order effects, temperature effects and sessions that disagree.
// For each kind it gives at most one warning, about the worst case.
func diagnose(groups []*trialGroup) []Warning {
	var findings []finding
	for _, g := range groups {
		findings = append(findings, g.tests()...)
	}
	findings = slices.DeleteFunc(findings, func(f finding) bool { return math.IsNaN(f.p) })
	level := falseAlarmRate / float64(len(findings))
	severity := func(f finding) float64 { return math.Abs(f.effect) / f.matters }
	findings = slices.DeleteFunc(findings, func(f finding) bool { return f.p > level || severity(f) < 1 })
	slices.SortStableFunc(findings, func(a, b finding) int { return cmp.Compare(severity(b), severity(a)) })

	var warnings []Warning
	for len(findings) > 0 {
		worst, affected := findings[0], map[*trialGroup]bool{}
		findings = slices.DeleteFunc(findings, func(f finding) bool {
			if f.kind == worst.kind {
				affected[f.group] = true
			}
			return f.kind == worst.kind
		})
		where := worst.group.String()
		if worst.pattern != "" {
			where += ", " + worst.pattern
		}
		message := where + ": " + fmt.Sprintf(worst.message, grid.Signed(worst.effect))
		warnings = append(warnings, Warning{worst.kind, message + andOthers(len(affected)), worst.remedy})
	}
	return warnings
}

// A layout is a group's trials as columns, in the order in which they ran.
type layout struct {
	// logEnergy is 100 ln(energy), so that small differences in it are percentages.
	logEnergy, position, first, previousW, tempC []float64
	pattern, round                               []int
}

func (g *trialGroup) layout() layout {
	type placed struct {
		*observation
		pattern int
	}
	var trials []placed
	var powerW []float64
	for n, s := range g.sorted {
		powerW = append(powerW, s.power().value())
		for i := range s.trials {
			trials = append(trials, placed{&s.trials[i], n})
		}
	}
	slices.SortFunc(trials, func(a, b placed) int {
		return cmp.Or(cmp.Compare(g.roundInfo[a.round].session, g.roundInfo[b.round].session), cmp.Compare(a.number, b.number))
	})
	l := layout{
		logEnergy: collect(trials, func(t placed) float64 { return 100 * math.Log(t.energyJ) }),
		tempC:     collect(trials, func(t placed) float64 { return t.tempC }),
		pattern:   collect(trials, func(t placed) int { return t.pattern }),
		round:     collect(trials, func(t placed) int { return t.round }),
		position:  collect(trials, func(t placed) float64 { return float64(t.order - g.roundInfo[t.round].firstOrder) }),
		first:     make([]float64, len(trials)),
		previousW: make([]float64, len(trials)),
	}
	for i, t := range trials {
		if l.position[i] == 0 {
			l.first[i] = 1
		}
		l.previousW[i] = math.NaN()
		if i > 0 && trials[i-1].number+1 == t.number && g.roundInfo[trials[i-1].round].session == g.roundInfo[t.round].session {
			l.previousW[i] = powerW[trials[i-1].pattern]
		}
	}
	return l
}

// uniformRange turns a standard deviation into the range of evenly spread values. Unlike the observed
// range, it does not grow with the number of trials.
var uniformRange = math.Sqrt(12)

func (g *trialGroup) tests() []finding {
	l := g.layout()
	var findings []finding
	note := func(s *suspect, pattern string, e stats.Estimate, scale float64) {
		findings = append(findings, finding{s, g, pattern, e.Value * scale, e.P()})
	}
	withinRounds := func(x []float64) stats.Trend { return stats.Slope(x, l.logEnergy, l.pattern, l.round) }
	note(position, "", withinRounds(l.position).Estimate, spread(l.position))
	note(firstPlace, "", withinRounds(l.first).Estimate, 1)
	note(predecessor, "", withinRounds(l.previousW).Estimate, spread(l.previousW))
	warmth := withinRounds(l.tempC)
	note(trialTemperature, "", warmth.Estimate, warmth.SpreadX*uniformRange)

	rounds, logEnergy, tempC := g.roundLevels(l)
	trend, length := g.drift(rounds, logEnergy)
	note(commonDrift, "", trend, length)
	warmth = stats.Slope(tempC, logEnergy, g.sessionsOf(rounds))
	note(roundTemperature, "", warmth.Estimate, warmth.SpreadX*uniformRange)

	for _, s := range g.sorted {
		pairs := s.pairs
		trend, length := g.drift(
			collect(pairs, func(p pair) int { return p.round }),
			collect(pairs, func(p pair) float64 { return 100 * math.Log1p(p.energyPct/100) }))
		note(differenceDrift, s.pattern, trend, length)
		note(unequalStart, s.pattern, stats.Mean(known(collect(pairs, func(p pair) float64 { return p.warmerC }))), 1)
		findings = append(findings, g.compareSessions(s))
	}
	return findings
}

// compareSessions tests what pooling takes for granted: that a round says as much about other sessions as about its own.
func (g *trialGroup) compareSessions(s *series) finding {
	sessions := partition(s.pairs, func(p pair) int { return g.roundInfo[p.round].session })
	diffsPct := collect(sessions, func(pairs []pair) []float64 { return collect(pairs, func(p pair) float64 { return p.energyPct }) })
	means := collect(diffsPct, func(d []float64) float64 { return stats.Mean(d).Value })
	overall := stats.Mean(means)
	shift := &suspect{"sessions", 0.2,
		"runs or sessions disagree: the difference from the baseline is %s points from the lowest to the highest, so its interval is too narrow",
		fmt.Sprintf("Report %+.2f ± %.2f%% instead, which takes each of the %d as one observation", overall.Value, overall.HalfWidth(), len(means))}
	return finding{shift, g, s.pattern, spread(means), stats.SameMeanP(diffsPct)}
}

// roundLevels gives each round's mean energy and temperature. The energy is relative to what the same
// patterns used over the whole session, so that an incomplete round does not stand out.
func (g *trialGroup) roundLevels(l layout) (rounds []int, logEnergy, tempC []float64) {
	usual := map[[2]int]mean{}
	key := func(i int) [2]int { return [2]int{l.pattern[i], g.roundInfo[l.round[i]].session} }
	for i, y := range l.logEnergy {
		m := usual[key(i)]
		m.add(y)
		usual[key(i)] = m
	}
	energies, temps := make([]mean, len(g.roundInfo)), make([]mean, len(g.roundInfo))
	for i, round := range l.round {
		energies[round].add(l.logEnergy[i] - usual[key(i)].value())
		temps[round].add(l.tempC[i])
	}
	for round := range g.roundInfo {
		rounds = append(rounds, round)
	}
	return rounds, collect(energies, mean.value), collect(temps, mean.value)
}

// drift is the slope of y per round within sessions, and the length of the longest session in rounds.
func (g *trialGroup) drift(rounds []int, y []float64) (slope stats.Estimate, length float64) {
	x := collect(rounds, func(round int) float64 { return float64(g.roundInfo[round].number) })
	sessions := g.sessionsOf(rounds)
	bySession := map[int][]float64{}
	for i, session := range sessions {
		bySession[session] = append(bySession[session], x[i])
	}
	for _, numbers := range bySession {
		length = max(length, spread(numbers))
	}
	return stats.Slope(x, y, sessions).Estimate, length
}

func (g *trialGroup) sessionsOf(rounds []int) []int {
	return collect(rounds, func(round int) int { return g.roundInfo[round].session })
}

// spread is the distance from the least known value to the greatest.
func spread(values []float64) float64 {
	if values = known(slices.Clone(values)); len(values) == 0 {
		return math.NaN()
	}
	return floats.Max(values) - floats.Min(values)
}
