package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/results"
)

const (
	// Below enoughRounds, Student's t is more than twice its limit.
	enoughRounds = 4
	// orderedRounds is how many rounds in one order are taken for a fixed order, not a chance.
	orderedRounds = 8
	// controlMattersPct is the least difference that fails an A/A control.
	controlMattersPct = 0.1
)

// flagAdvice says what each flag, or other reason to leave a row out, means and what to do about it.
var flagAdvice = map[string]struct{ meaning, remedy string }{
	results.FlagThrottled: {"the card lowered its clocks",
		"Read the time differences beside the energy; a lighter workload or a lower --temp may avoid the limit named in the throttle column"},
	results.FlagOutsideBand:  {"started more than 1 °C from the target", "Use --temp auto, or a target that the card can hold"},
	results.FlagOtherProcess: {"another process used the card, and its energy is included", "Run again with the card to yourself"},
	results.FlagSensorFault:  {"the energy counter fell, froze or disagreed with the power sensor", "Check the sensors with flipwatt doctor"},
	results.FlagMismatch:     {"verification found wrong words", "Check the card with flipwatt validate before trusting it"},
	results.FlagUnverified:   {"the workload's output cannot be checked", "Check for yourself that it does the same work on every pattern"},
	results.FlagAbandoned:    {"their round was interrupted", "Nothing is lost once the campaign is finished: flipwatt status shows whether it is"},
	results.FlagTooShort:     {"they spanned too few sensor ticks", "Make the command or phase last a second or more, for example in a loop, and flush each phase mark as it is written"},
	noEnergy:                 {"energy_j or reps is empty or not positive", "Check those cells in trials.csv, and the sensors with flipwatt doctor"},
}

// fileWarnings passes on what reading the files left out.
func fileWarnings(runs []results.Run) []Warning {
	var warnings []Warning
	for _, run := range runs {
		for _, message := range run.Warnings {
			warnings = append(warnings, Warning{"left_out", message, "See how far it got with flipwatt status"})
		}
	}
	return warnings
}

// rowWarnings accounts for every row that is missing from a statistic or carries a flag.
func (d *dataset) rowWarnings() []Warning {
	var warnings []Warning
	share := func(n int) string { return fmt.Sprintf("%d of %s", n, count(d.rows-d.duplicates, "trial")) }
	if d.duplicates > 0 {
		warnings = append(warnings, Warning{"duplicate",
			fmt.Sprintf("%s left out as duplicates: the same run_id and trial had been read already", count(d.duplicates, "row")),
			"Give each run once, without its copies"})
	}
	for _, reason := range slices.Sorted(maps.Keys(d.leftOut)) {
		advice := flagAdvice[reason]
		warnings = append(warnings, Warning{"left_out",
			fmt.Sprintf("%s left out as %s: %s", share(d.leftOut[reason]), reason, advice.meaning), advice.remedy})
	}
	unpaired := 0
	for _, g := range d.groups {
		unpaired += g.unpaired()
	}
	if unpaired > 0 {
		warnings = append(warnings, Warning{"unpaired",
			share(unpaired) + " unpaired, so in the means but in no difference: their round has no usable baseline, or nothing else",
			"If the run was cut short, finish it by repeating its command"})
	}
	for _, flag := range slices.Sorted(maps.Keys(d.flagged)) {
		advice := flagAdvice[flag]
		warnings = append(warnings, Warning{"flagged",
			fmt.Sprintf("%s flagged %s and kept: %s", share(d.flagged[flag]), flag, cmp.Or(advice.meaning, "this release does not know that flag")),
			cmp.Or(advice.remedy, "Look at those rows of trials.csv")})
	}
	return warnings
}

// unpaired counts the trials whose round lacks the other side of a comparison.
func (g *trialGroup) unpaired() int {
	if len(g.patterns) == 1 {
		return 0
	}
	paired := make([]bool, len(g.roundInfo))
	for _, s := range g.sorted {
		for _, p := range s.pairs {
			paired[p.round] = true
		}
	}
	n := 0
	for _, s := range g.sorted {
		for _, t := range s.trials {
			if !paired[t.round] {
				n++
			}
		}
	}
	return n
}

// groupChecks each describe what is wrong with a group, or return "".
var groupChecks = []struct {
	kind   string
	check  func(*trialGroup) string
	remedy string
}{
	{"no_baseline", (*trialGroup).missingBaseline, "Choose one of its patterns with --baseline, or finish the run"},
	{"all_throttled", (*trialGroup).allThrottled,
		"Compare time and energy rather than power, which the limit holds level, or use a lighter workload"},
	{"few_rounds", (*trialGroup).fewRounds, fmt.Sprintf("Run with --rounds %d or more", enoughRounds)},
	{"fixed_order", (*trialGroup).fixedOrder, "Measure with flipwatt run, which balances the order"},
}

func (d *dataset) groupWarnings() []Warning {
	var warnings []Warning
	for _, c := range groupChecks {
		var messages []string
		for _, g := range d.groups {
			if message := c.check(g); message != "" {
				messages = append(messages, g.String()+": "+message)
			}
		}
		if messages != nil {
			warnings = append(warnings, Warning{c.kind, messages[0] + andOthers(len(messages)), c.remedy})
		}
	}
	return warnings
}

// andOthers ends a message about one of the groups that have the same trouble.
func andOthers(affected int) string {
	if affected == 1 {
		return ""
	}
	return fmt.Sprintf(" (%s affected)", count(affected, "group"))
}

func (g *trialGroup) missingBaseline() string {
	if g.patterns[g.baseline] != nil || len(g.patterns) == 1 {
		return ""
	}
	return fmt.Sprintf("the baseline %q has no usable trial; the patterns are %s",
		g.baseline, some(collect(g.sorted, func(s *series) string { return s.pattern })))
}

// checkBaseline fails if patterns wait to be compared and no group has its baseline, as after a typing
// error. Where only some groups lack theirs, the others are still worth having, and a warning does.
func (d *dataset) checkBaseline() error {
	var err error
	for _, g := range d.groups {
		if g.patterns[g.baseline] != nil {
			return nil
		}
		if message := g.missingBaseline(); message != "" && err == nil {
			err = results.BadInput.Errorf("%s: choose one with --baseline", message)
		}
	}
	return err
}

func (g *trialGroup) allThrottled() string {
	if slices.ContainsFunc(g.sorted, func(s *series) bool { return s.throttled < len(s.trials) }) {
		return ""
	}
	return "every trial was throttled, so the figures describe the card at its limit"
}

func (g *trialGroup) fewRounds() string {
	fewest := enoughRounds
	for _, s := range g.sorted {
		if len(s.pairs) > 0 {
			fewest = min(fewest, len(s.pairs))
		}
	}
	switch fewest {
	case enoughRounds:
		return ""
	case 1:
		return "too few rounds: a difference from 1 round has no interval"
	}
	return fmt.Sprintf("too few rounds: %d give wide intervals, and little chance of noticing drift or order effects", fewest)
}

func (g *trialGroup) fixedOrder() string {
	places := map[int]bool{}
	for _, s := range g.sorted {
		place := s.trials[0].order
		if len(s.trials) < orderedRounds || slices.ContainsFunc(s.trials, func(t observation) bool { return t.order != place }) {
			return ""
		}
		places[place] = true
	}
	if len(places) == 1 {
		return ""
	}
	return "every round ran the patterns in the same order, so an effect of order cannot be told from one of the data"
}

// judgeControls sets the Control of each summary, which are in the order of d.groups, and warns of failures.
func (d *dataset) judgeControls(summaries []Group) []Warning {
	estimates := map[int]stats.Estimate{}
	for i, g := range d.groups {
		if g.controlOf == results.ControlPattern {
			continue // Somebody's own name for their baseline.
		}
		if pairs := pairUp(g.patterns[results.ControlPattern].byRound(), g.patterns[g.controlOf].byRound()); pairs != nil {
			estimates[i] = stats.Mean(collect(pairs, func(p pair) float64 { return p.energyPct }))
		}
	}
	var warnings []Warning
	for _, i := range slices.Sorted(maps.Keys(estimates)) {
		e, c := estimates[i], &Control{Of: d.groups[i].controlOf}
		c.DiffPct, c.CILowPct, c.CIHighPct = interval(e)
		c.Failed = e.P() <= falseAlarmRate/float64(len(estimates)) && math.Abs(e.Value) >= controlMattersPct
		summaries[i].Control = c
		if c.Failed {
			warnings = append(warnings, Warning{"control",
				fmt.Sprintf("%s: the A/A control failed: %s differs from itself by %s", d.groups[i], c.Of, c.difference()),
				"Distrust differences of that size, and run again with a longer --window on a card that you have to yourself"})
		}
	}
	return warnings
}
