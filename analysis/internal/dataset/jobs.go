package dataset

import (
	"maps"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// phaseRepeats sums the rows that runs without the column repeats have for each repeat of a phase.
type phaseRepeats struct {
	sums  []runTrial
	index map[phaseInRound]int
}

type runTrial struct {
	run int
	results.Trial
}

type phaseInRound struct {
	inRun
	workload, pattern string
}

// take reports whether the row is such a repeat.
func (p *phaseRepeats) take(run int, t *results.Trial) bool {
	if t.Repeats.Known || !strings.HasPrefix(t.Workload, results.PhasePrefix) {
		return false
	}
	key := phaseInRound{inRun{run, t.Round}, t.Workload, t.Pattern}
	i, seen := p.index[key]
	if !seen {
		if p.index == nil {
			p.index = map[phaseInRound]int{}
		}
		p.index[key], p.sums = len(p.sums), append(p.sums, runTrial{run, *t})
		return true
	}
	sum := &p.sums[i]
	add := func(a, b results.Float) results.Float { return results.Some(a.Float64() + b.Float64()) }
	sum.EnergyJ, sum.EnergyAboveIdleJ = add(sum.EnergyJ, t.EnergyJ), add(sum.EnergyAboveIdleJ, t.EnergyAboveIdleJ)
	sum.DurationS, sum.TempEndC = add(sum.DurationS, t.DurationS), t.TempEndC
	sum.PowerW = results.Some(sum.EnergyJ.Float64() / sum.DurationS.Float64())
	sum.PeakPowerW = results.Some(max(sum.PeakPowerW.Float64(), t.PeakPowerW.Float64()))
	sum.Flags = slices.Compact(slices.Sorted(slices.Values(slices.Concat(sum.Flags, t.Flags))))
	return true
}

func (l *loader) hasTotal(runID string) bool {
	_, has := l.runs[[2]string{runID, results.TotalUUID}]
	return has
}

// findJobs lists the cards of each run that has a total.
func (l *loader) findJobs() map[string][]string {
	cards := map[string][]string{}
	for key := range l.runs {
		if l.hasTotal(key[0]) && key[1] != results.TotalUUID {
			cards[key[0]] = append(cards[key[0]], key[1])
			slices.Sort(cards[key[0]])
		}
	}
	return cards
}

// markJobs notes which groups are of cards that one program ran on together, or of their total.
func (l *loader) markJobs() {
	jobs := map[int]string{}
	for key, run := range l.runs {
		if l.hasTotal(key[0]) {
			jobs[run] = key[0]
		}
	}
	for _, g := range l.Groups {
		var job string
		for run := range maps.Keys(g.runs) {
			job = max(job, jobs[run])
		}
		g.Setup = summary.InJob(g.Setup, job)
	}
}

// A stoppedTrial is the row of a program that was cut short.
type stoppedTrial struct {
	runTrial
	source source
}

// useStopped keeps the rows of stopped programs that count their units, or that have no whole runs beside them.
func (l *loader) useStopped() {
	whole := maps.Clone(l.byKey)
	for _, t := range l.stopped {
		l.source = t.source
		probe := t.Trial
		if t.Units.Value <= 0 && whole[l.key(t.run, &probe)] != nil {
			l.noteWork(&t.Trial, results.FlagStopped)
			l.LeftOut[results.FlagStopped]++
		} else {
			l.keep(t.run, &t.Trial)
		}
	}
}
