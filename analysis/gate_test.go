package analysis

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

var twoPct = Options{ThresholdPct: results.Some(2.0)}

// gateRounds runs rounds as the engine does, for as long as the gate wants them, and gives the verdict.
func gateRounds(t *testing.T, planned int, round func(number int) []results.Trial) (outcome string, rounds int) {
	gate := Gate{Options: twoPct, Rounds: planned}
	var trials []results.Trial
	for ; rounds < planned || gate.NeedsMore(); rounds++ {
		from := len(trials)
		for _, trial := range round(rounds) {
			trial.RunID, trial.Trial, trial.Round = "run", len(trials), rounds
			trials = append(trials, trial)
		}
		gate.Add(trials[from:]...)
		gate.EndRound()
	}
	return analyzeWith(t, twoPct, trials).Verdict.Outcome, rounds
}

// versions is a round of two programs on a latching card. The second takes more by a percentage, and both are noisy.
func versions(card *latchingCard, morePct, noisePct float64) func(int) []results.Trial {
	return func(int) []results.Trial {
		return slices.DeleteFunc(card.run(1, func(tr *results.Trial) {
			factor := 1 + noisePct/100*card.rng.NormFloat64()
			if tr.Workload, tr.Protocol = "command", results.ProtocolGated; tr.Pattern == "control" {
				tr.Pattern, factor = "new", factor*(1+morePct/100)
			}
			setPower(tr, factor*tr.PowerW.Value)
		}), func(tr results.Trial) bool { return tr.Pattern != "zeros" && tr.Pattern != "new" })
	}
}

func TestAPairedGatePassesEqualPairsAndNoWorseOnes(t *testing.T) {
	t.Parallel()
	for _, noisePct := range []float64{0, 1} {
		for _, morePct := range []float64{0, 3} {
			outcomes, total := map[string]int{}, 0
			for seed := range 100 {
				outcome, rounds := gateRounds(t, 6, versions(newLatchingCard(seed), morePct, noisePct))
				outcomes[outcome], total = outcomes[outcome]+1, total+rounds
			}
			t.Logf("%+g%% with %g%% more noise: %v, in %.1f rounds on average", morePct, noisePct, outcomes, float64(total)/100)
			if morePct == 0 && outcomes[outcomePass] < 95 || morePct == 3 && (outcomes[outcomePass] > 2 || outcomes[outcomeFail] < 95) {
				t.Error("want 95 of 100 right verdicts, and at most 2 false passes")
			}
		}
	}
}

// At the threshold itself any verdict is false, and one look at a 95% interval gives one 5 times in 100.
func TestAddingRoundsRaisesNoFalseVerdicts(t *testing.T) {
	t.Parallel()
	const gates = 400
	rng, decided := rand.New(rand.NewPCG(1, 2)), 0
	for range gates {
		outcome, _ := gateRounds(t, 6, func(int) []results.Trial {
			return commands(1, func(tr *results.Trial) { tr.EnergyJ.Value += float64(tr.Order) * (2 + rng.NormFloat64()) })
		})
		if outcome != outcomeCannotTell {
			decided++
		}
	}
	if t.Logf("%d of %d gates gave a verdict", decided, gates); decided > gates*7/100 {
		t.Error("want about 5 in 100")
	}
}

func TestAnUnpairedGatePassesNoWorseRun(t *testing.T) {
	t.Parallel()
	opts := Options{By: "label", ThresholdPct: twoPct.ThresholdPct}
	for _, morePct := range []float64{0, 3} {
		outcomes := map[string]int{}
		for seed := range 100 {
			card := newLatchingCard(seed)
			before := card.series(1, 6, 3600, labelled("a", 1))
			outcomes[analyzeWith(t, opts, append(before, card.run(6, labelled("b", 1+morePct/100))...)).Verdict.Outcome]++
		}
		if t.Logf("%+g%%: %v", morePct, outcomes); outcomes[map[float64]string{0: outcomeFail, 3: outcomePass}[morePct]] > 2 {
			t.Error("want at most 2 false verdicts")
		}
	}
}

func TestTheGateComparesTheWorkloadsOfARunWithinItsRounds(t *testing.T) {
	for morePct, want := range map[float64]string{0: outcomePass, 3: outcomeFail} {
		var trials []results.Trial
		for _, tr := range (synthetic{rounds: 5}).trials() {
			setPower(&tr, tr.PowerW.Value*(1+0.1*float64(tr.Round))) // a drift that only pairing cancels
			other := tr
			other.Workload, other.Trial, other.Reps = "mine", -1-tr.Trial, 2*tr.Reps
			other.PJPerBit.Value *= 1 + morePct/100
			trials = append(trials, tr, other)
		}
		if s := analyzeWith(t, twoPct, trials); s.Verdict.Outcome != want || s.Factor != "workload" {
			t.Errorf("%+g%%: %+v\n%s", morePct, s.Verdict, tableOf(t, s))
		}
	}
}

func TestOnlyEvidencePasses(t *testing.T) {
	noisy := func(byJ float64) func(*results.Trial) {
		return func(tr *results.Trial) { tr.EnergyJ.Value += byJ * float64(tr.Order*(tr.Round%2*2-1)) }
	}
	onNew := func(edit func(*results.Trial)) func(*results.Trial) {
		return func(tr *results.Trial) {
			if tr.Pattern == "new" {
				edit(tr)
			}
		}
	}
	flagged := func(flag string) func(*results.Trial) {
		return onNew(func(tr *results.Trial) { tr.Flags = results.Flags{flag} })
	}
	perUnit := slices.Concat(commands(4, onNew(func(tr *results.Trial) { tr.EnergyJ.Value = 150 })),
		commands(4, func(tr *results.Trial) {
			tr.Trial, tr.Workload, tr.Units, tr.JPerUnit = tr.Trial+8, "phase:decode", results.Some(10.0), results.Some(10.0)
		}))
	for name, c := range map[string]struct {
		trials        []results.Trial
		outcome, says string
	}{
		"equal":        {commands(4, noisy(0.1)), outcomePass, ""},
		"equal units":  {perUnit, outcomePass, ""},
		"worse":        {commands(4, onNew(func(tr *results.Trial) { tr.EnergyJ.Value = 103 })), outcomeFail, "+3.00"},
		"one round":    {commands(1, onNew(func(tr *results.Trial) { tr.EnergyJ.Value = 300 })), outcomeCannotTell, "2 more rounds"},
		"noisy":        {commands(4, noisy(2)), outcomeCannotTell, "About 10 more rounds"},
		"on the line":  {commands(4, onNew(func(tr *results.Trial) { tr.EnergyJ.Value = 101.999 })), outcomeCannotTell, "so close"},
		"near it":      {commands(4, onNew(func(tr *results.Trial) { tr.EnergyJ.Value = 101.98 })), outcomeCannotTell, "more runs"},
		"alone":        {commands(4, func(tr *results.Trial) { tr.Pattern = "old" }), outcomeCannotTell, "nothing to be compared"},
		"no energy":    {commands(4, onNew(func(tr *results.Trial) { tr.EnergyJ.Value = 0 })), outcomeCannotTell, "new has no usable trial"},
		"late marks":   {commands(4, flagged(results.FlagLateMarks)), outcomeCannotTell, "marks"},
		"stopped":      {commands(4, flagged(results.FlagStopped)), outcomeCannotTell, "new has no usable trial"},
		"wrong output": {commands(4, flagged(results.FlagMismatch)), outcomeFail, "wrong words"},
	} {
		v := analyzeWith(t, twoPct, c.trials).Verdict
		if err := v.Err(); v.Outcome != c.outcome || !strings.Contains(fmt.Sprint(err), c.says) ||
			errors.Is(err, results.Undecided) != (c.outcome == outcomeCannotTell) {
			t.Errorf("%s: %s: %v", name, v.Outcome, err)
		}
	}
}

func TestMarkdownKeepsNamesText(t *testing.T) {
	s := analyzeWith(t, twoPct, commands(4, func(tr *results.Trial) {
		tr.Pattern = strings.Replace(tr.Pattern, "new", "a|b\n<img src=x> *c* [d](http://e) @f #1", 1)
	}))
	var text strings.Builder
	want := `| a\|b?\<img src=x\> \*c\* \[d\](http:&#8288;//e) @&#8288;f #&#8288;1 | 100.0 ± 1.1 |`
	if err := s.WriteMarkdown(&text); err != nil || !strings.HasPrefix(text.String(), "**PASS") || !strings.Contains(text.String(), want) {
		t.Errorf("%v\n%s", err, &text)
	}
}

func TestSpoiltTrialsPassNoGate(t *testing.T) {
	for flag, want := range map[string]error{results.FlagUnverified: nil, results.FlagOtherProcess: results.Undecided,
		results.FlagSensorFault: results.Undecided} {
		trials := synthetic{rounds: 4, patterns: []string{"zeros", "ones"}}.trials()
		trials[3].Flags = results.Flags{flag}
		if err := analyzeWith(t, Options{ThresholdPct: results.Some(10.0)}, trials).Verdict.Err(); !errors.Is(err, want) {
			t.Errorf("%s: %v", flag, err)
		}
	}
	trials := synthetic{rounds: 4}.trials()
	sound := saveTrials(t, trials)
	trials[3].Mismatches = results.Some[int64](1)
	c, err := Compare(sound, saveTrials(t, trials), results.Some(10.0))
	if err != nil || !strings.Contains(fmt.Sprint(c.Err()), "wrong words") {
		t.Errorf("a wrong word in B: %v, %+v", err, c)
	}
}
