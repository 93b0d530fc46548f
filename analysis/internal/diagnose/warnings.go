// Package diagnose finds the reasons to doubt a result, and words each with its remedy.
package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/between"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/paired"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

const (
	// Below enoughRounds, Student's t for the scatter between rounds is 12.7.
	enoughRounds = 3
	// orderedRounds is how many rounds in one order are taken for a fixed order, not a chance.
	orderedRounds = 8
)

// flagAdvice says what each flag, or other reason to leave a row out, means and what to do about it.
var flagAdvice = map[string]struct{ meaning, remedy string }{
	results.FlagThrottled: {"the card lowered its clocks",
		"Read the time beside the energy; the column throttle of trials.csv names the limit"},
	results.FlagOutsideBand: {"started more than 1 °C from the target",
		"Use --temp auto, or a target that the card can hold"},
	results.FlagOtherProcess: {"another process used the card, and its energy is included",
		"Run again with the card to yourself"},
	results.FlagSensorFault: {"a sensor fell, froze, disagreed with another or read far above the power limit",
		"Check the sensors with flipwatt doctor"},
	results.FlagNotHeld: {"the die could not be held at the target while they were measured",
		"Read temp_mean_c for the temperature that they had, or choose a --temp that the card can hold for " +
			"every pattern"},
	results.FlagStalled: {"the card waited for work in the middle, which adds idle time and energy",
		"Run again with a CPU core to spare for flipwatt"},
	results.FlagMismatch: {"verification found wrong words",
		"Check the card with flipwatt validate before trusting it"},
	results.FlagUnverified: {"the workload's output cannot be checked",
		"Check for yourself that it does the same work on every pattern"},
	results.FlagAbandoned: {"their round was interrupted",
		"Nothing is lost once the campaign is finished: flipwatt status shows whether it is"},
	results.FlagTooShort: {"they spanned too few sensor ticks", "Make the command or phase last a second or more, " +
		"for example in a loop, and flush each phase mark as it is written"},
	results.FlagUncertainEdges: {"the sensor cannot tell over a tenth of the phase's energy from that of the work " +
		"next to it", "Quote it with edge_error_j, or mark longer stretches, such as a whole loop"},
	results.FlagUnsettled: {"their load had not become steady when the wait for that ended",
		"Use a longer --window, and check that the card's cooling is steady"},
	results.FlagStopped: {"a signal or --max-time ended the program, so they are not equal work to a whole run",
		"Compare them by j_per_unit, which a phase that counts its units gives"},
	results.FlagLateMarks: {"the phase's marks arrived in bursts, so its time and energy are wrong",
		"Flush each mark, or give it its own time with @T, as docs/examples/phases.py does"},
	dataset.NoEnergy: {"energy_j or reps is empty or not positive",
		"Check those cells in trials.csv, and the sensors with flipwatt doctor"},
}

// FlagMeaning says what a flag on some trials means.
func FlagMeaning(flag string) string {
	return cmp.Or(flagAdvice[flag].meaning, "this release does not know that flag")
}

// Warnings judges a dataset, and sets the Control of each of its groups' summaries.
// The design of a faulty card's run, which may have ended early, goes without comment.
func Warnings(runs []results.Run, d *dataset.Dataset, summaries []summary.Group, faulty map[string]bool,
	s between.Setting) []summary.Warning {
	unexplained := *d // A group that is wholly at its limit has a warning of its own.
	unexplained.Flagged = maps.Clone(d.Flagged)
	if !slices.ContainsFunc(d.Groups, func(g *dataset.Group) bool {
		return (faulty[g.GPUUUID] || allThrottled(group{Group: g}) == "") && slices.ContainsFunc(g.Sorted, wasThrottled)
	}) {
		delete(unexplained.Flagged, results.FlagThrottled)
	}
	return slices.Concat(fileWarnings(runs), RowWarnings(runs, &unexplained), groupWarnings(d, summaries, faulty),
		temperatureWarnings(runs, d), judgeControls(d, summaries, s), effectWarnings(d.Groups, s),
		precisionWarnings(d, summaries, s))
}

// RowWarnings are those that bear on any use of the trials, also one without their baseline.
func RowWarnings(runs []results.Run, d *dataset.Dataset) []summary.Warning {
	return slices.Concat(shardWarnings(runs), sensorWarnings(runs), accountForRows(d))
}

func warning(kind, message, remedy string) summary.Warning {
	return summary.Warning{Kind: kind, Message: message, Remedy: remedy}
}

// fileWarnings passes on what reading the files left out, and the failures that a rerun followed.
func fileWarnings(runs []results.Run) []summary.Warning {
	var warnings []summary.Warning
	for _, run := range runs {
		for _, message := range run.Failures {
			warnings = append(warnings, warning("failed", message,
				"Make sure that the cause is gone before you quote this run"))
		}
		for _, message := range run.Warnings {
			warnings = append(warnings, warning("left_out", message, "See how far it got with flipwatt status"))
		}
	}
	return warnings
}

// accountForRows names every row that is missing from a statistic or carries a flag.
func accountForRows(d *dataset.Dataset) []summary.Warning {
	var warnings []summary.Warning
	share := func(n int) string { return fmt.Sprintf("%d of %s", n, lists.Count(d.Rows-d.Duplicates, "trial")) }
	if d.Duplicates > 0 {
		warnings = append(warnings, warning("duplicate",
			fmt.Sprintf("%s left out as duplicates: the same run_id and trial had been read already",
				lists.Count(d.Duplicates, "row")),
			"Give each run once, without its copies"))
	}
	leftOut := 0
	for _, reason := range slices.Sorted(maps.Keys(d.LeftOut)) {
		leftOut += d.LeftOut[reason]
		advice := flagAdvice[reason]
		warnings = append(warnings, warning("left_out",
			fmt.Sprintf("%s left out as %s: %s", share(d.LeftOut[reason]), reason, advice.meaning), advice.remedy))
	}
	lone := 0
	for _, g := range d.Groups {
		lone += unpaired(g)
	}
	if lone > 0 {
		warnings = append(warnings, warning("unpaired", share(lone)+" unpaired, so in the means but in no difference: "+
			"their round has no usable baseline, or nothing else",
			"If the run was cut short, finish it by repeating its command"))
	}
	if d.Renamed != nil {
		warnings = append(warnings, warning("same_name",
			"one name stands for different bytes or commands, which are kept apart as "+lists.Abridge(d.Renamed),
			"To compare them, give their runs a --label each, and analyze --by label"))
	}
	if leftOut > 0 { // The tables count only usable trials.
		share = func(n int) string {
			return fmt.Sprintf("%d of %s", n, lists.Count(d.Rows-d.Duplicates-leftOut, "usable trial"))
		}
	}
	for _, flag := range slices.Sorted(maps.Keys(d.Flagged)) {
		advice := flagAdvice[flag]
		if flag == results.FlagStopped && !slices.ContainsFunc(d.Groups,
			func(g *dataset.Group) bool { return len(g.Patterns)+len(g.Rounds) > 2 }) {
			continue // That is how a server usually ends, and there is nothing to compare it with.
		}
		warnings = append(warnings, warning("flagged",
			fmt.Sprintf("%s flagged %s and kept: %s", share(d.Flagged[flag]), flag, FlagMeaning(flag)),
			cmp.Or(advice.remedy, "Look at those rows of trials.csv")))
	}
	return warnings
}

// unpaired counts the trials whose round lacks the other side of a comparison.
func unpaired(g *dataset.Group) int {
	if len(g.Patterns) == 1 {
		return 0
	}
	hasPair := make([]bool, len(g.Rounds))
	for _, s := range g.Sorted {
		for _, p := range s.Pairs {
			hasPair[p.Round] = true
		}
	}
	return len(lists.Filter(g.AllTrials(), func(t dataset.Placed) bool { return !hasPair[t.Round] }))
}

// A group is some trials with their results.
type group struct {
	*dataset.Group
	rows []summary.Row
}

// groupChecks each describe what is wrong with a group, or return "".
var groupChecks = []struct {
	kind   string
	check  func(group) string
	remedy string
}{
	{"no_baseline", missingBaseline, "Choose one of its patterns with --baseline, or finish the run"},
	{"all_throttled", allThrottled,
		"Compare energy and time, since the limit holds power level"},
	{"above_limit", aboveLimit,
		"For what a long job would draw, measure for longer at a time, as with --window 3s"},
	{"few_rounds", fewRounds, fmt.Sprintf("Run with --rounds %d or more", enoughRounds)},
	{"cold", coldStart, "Run each command once before it is measured, with --warmup 1"},
	{"mixed_windows", mixedWindows, "Compare only power and differences, or give each run the same --window and keep its manifest.json"},
	{"fixed_order", fixedOrder, "Measure with flipwatt run, which balances the order"},
}

func groupWarnings(d *dataset.Dataset, summaries []summary.Group, faulty map[string]bool) []summary.Warning {
	var warnings []summary.Warning
	for _, c := range groupChecks {
		var messages []string
		for i, g := range d.Groups {
			if message := c.check(group{g, summaries[i].Rows}); message != "" && !faulty[g.GPUUUID] {
				messages = append(messages, g.String()+": "+message)
			}
		}
		if messages != nil {
			warnings = append(warnings, warning(c.kind, messages[0]+affected(len(messages), "group"), c.remedy))
		}
	}
	return warnings
}

// affected ends a message about one of n things that have the same trouble.
func affected(n int, noun string) string {
	if n == 1 {
		return ""
	}
	return fmt.Sprintf(" (%s affected)", lists.Count(n, noun))
}

func missingBaseline(g group) string {
	if g.Patterns[g.Baseline] != nil || len(g.Patterns) == 1 {
		return ""
	}
	return fmt.Sprintf("the baseline %q has no usable trial; the patterns are %s",
		g.Baseline, lists.Abridge(dataset.PatternsOf([]*dataset.Group{g.Group})))
}

// CheckBaseline fails if patterns wait to be compared and no group has its baseline, as after a typing
// error. Where only some groups lack theirs, the others are still worth having, and a warning does.
func CheckBaseline(d *dataset.Dataset) error {
	var err error
	for _, g := range d.Groups {
		if g.Patterns[g.Baseline] != nil {
			return nil
		}
		if message := missingBaseline(group{Group: g}); message != "" && err == nil {
			err = results.BadInput.Errorf("%s: choose one with --baseline", message)
		}
	}
	return err
}

func wasThrottled(s *dataset.Series) bool { return s.Throttled > 0 }

func allThrottled(g group) string {
	if slices.ContainsFunc(g.Sorted, func(s *dataset.Series) bool { return s.Throttled < len(s.Trials) }) {
		return ""
	}
	return "every trial was throttled, so the figures describe the card at its limit"
}

func aboveLimit(g group) string { return summary.AboveLimit(g.rows) }

func fewRounds(g group) string {
	fewest := enoughRounds
	for _, s := range g.Sorted {
		if len(s.Pairs) > 0 {
			fewest = min(fewest, len(s.Pairs))
		}
	}
	switch fewest {
	case enoughRounds:
		return ""
	case 1:
		return "too few rounds: a difference from 1 round has no interval"
	}
	return fmt.Sprintf("too few rounds: %d give wide intervals, and little chance of noticing drift or order effects",
		fewest)
}

func fixedOrder(g group) string {
	places := map[int]bool{}
	for _, s := range g.Sorted {
		place := s.Trials[0].Order
		moved := slices.ContainsFunc(s.Trials, func(t dataset.Trial) bool { return t.Order != place })
		if moved || len(s.Trials) < orderedRounds {
			return ""
		}
		places[place] = true
	}
	if len(places) == 1 {
		return ""
	}
	return "every round ran the patterns in the same order, so an effect of order cannot be told from one of the data"
}

// judgeControls sets the Control of each summary, which are in the order of d.Groups, and warns of failures.
func judgeControls(d *dataset.Dataset, summaries []summary.Group, setting between.Setting) []summary.Warning {
	estimates := map[int]stats.Estimate{}
	for i, g := range d.Groups {
		if g.ControlOf == results.ControlPattern {
			continue // Somebody's own name for their baseline.
		}
		pairs := g.Pairs(g.Patterns[results.ControlPattern].ByRound(), g.Patterns[g.ControlOf].ByRound())
		if len(pairs) > 0 {
			term := g.Term(setting)
			estimates[i] = paired.Percent(paired.ByRun(g, pairs, dataset.Energy, term), term).Estimate
		}
	}
	var warnings []summary.Warning
	for _, i := range slices.Sorted(maps.Keys(estimates)) {
		e, c := estimates[i], &summary.Control{Of: d.Groups[i].ControlOf}
		c.DiffPct, c.CILowPct, c.CIHighPct = paired.Interval(e)
		c.Failed = e.P() <= falseAlarmRate/float64(len(estimates)) && math.Abs(e.Value) >= summary.ControlMattersPct
		summaries[i].Control = c
		if c.Failed {
			warnings = append(warnings, warning("control",
				fmt.Sprintf("%s: the A/A control failed: %s differs from itself by %s",
					d.Groups[i], c.Of, grid.Interval(e.Value, e.HalfWidth())),
				"Distrust differences of that size, and run again with a longer --window "+
					"on a card that you have to yourself"))
		}
	}
	return warnings
}
