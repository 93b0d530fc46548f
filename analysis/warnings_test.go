package analysis

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

func TestCleanDataIsQuiet(t *testing.T) {
	var sweep []string
	for i := range 30 {
		sweep = append(sweep, fmt.Sprint("block:", i))
	}
	for name, c := range map[string]struct {
		synthetic
		cards, campaigns int
	}{
		"default":    {synthetic{rounds: 10}, 1, 400},
		"two":        {synthetic{rounds: 12, patterns: []string{"zeros", "random"}}, 1, 200},
		"sweep":      {synthetic{rounds: 4, patterns: append(sweep, "zeros", "random", "control")}, 1, 100},
		"many cards": {synthetic{rounds: 10}, 16, 50},
		"resumed": {synthetic{rounds: 30,
			plant: func(t *results.Trial, _ string) float64 { t.Session = t.Round / 4; return 0 }}, 1, 100},
		"long": {synthetic{rounds: 2000}, 1, 5},
	} {
		var alarms []Warning
		for seed := range c.campaigns {
			var trials []results.Trial
			for card := range c.cards {
				c.seed, c.card = uint64(seed*c.cards+card), fmt.Sprint(card)
				trials = append(trials, c.trials()...)
			}
			alarms = append(alarms, analyzeInMemory(t, trials).Warnings...)
		}
		if len(alarms) > c.campaigns/50 {
			t.Errorf("%s: %d warnings in %d clean campaigns: %v", name, len(alarms), c.campaigns, alarms)
		}
	}
}

func TestPlantedEffectsAreFound(t *testing.T) {
	when := func(condition bool, pct float64) float64 {
		if condition {
			return pct
		}
		return 0
	}
	for _, c := range []struct {
		kind, says string
		plant      func(t *results.Trial, previous string) float64
	}{
		{"drift", "energy drifted by +", func(t *results.Trial, _ string) float64 { return 0.1 * float64(t.Round) }},
		{"drift", "ones: the ratio to the baseline drifted by -", func(t *results.Trial, _ string) float64 {
			return when(t.Pattern == "ones", -0.07*float64(t.Round))
		}},
		{"order", "first trial to its last",
			func(t *results.Trial, _ string) float64 { return 0.2 * float64(t.Order) }},
		{"order", "first trial differs", func(t *results.Trial, _ string) float64 { return when(t.Order == 0, -0.6) }},
		{"order", "after the hungriest",
			func(_ *results.Trial, previous string) float64 { return when(previous == "random", 0.6) }},
		{"temperature", "cool trial",
			func(t *results.Trial, _ string) float64 { return 0.4 * (t.TempStartC.Value - 48) }},
		{"temperature", "cool round", func(t *results.Trial, _ string) float64 {
			t.TempStartC.Value += float64(t.Round % 2 * 8)
			return float64(t.Round % 2)
		}},
		{"temperature", "random: its trials started at a temperature +", func(t *results.Trial, _ string) float64 {
			t.TempStartC.Value += when(t.Pattern == "random", 3)
			return 0
		}},
		{"sessions", "random: runs or sessions disagree", func(t *results.Trial, _ string) float64 {
			t.Session = t.Round / 5
			return when(t.Pattern == "random" && t.Session == 0, 2)
		}},
		{"control", "zeros differs from itself by +0.",
			func(t *results.Trial, _ string) float64 { return when(t.Pattern == "control", 0.25) }},
	} {
		const campaigns = 40
		found := 0
		for seed := range uint64(campaigns) {
			warnings := analyzeInMemory(t, synthetic{seed: seed, rounds: 15, plant: c.plant}.trials()).Warnings
			if slices.ContainsFunc(warnings, func(w Warning) bool {
				return w.Kind == c.kind &&
					strings.Contains(w.Message, c.says) && w.Remedy != ""
			}) {
				found++
			}
		}
		if found < campaigns*9/10 {
			t.Errorf("%q was said of %d campaigns in %d", c.says, found, campaigns)
		}
	}
}

func TestTrialsTooShortForThePowerLimit(t *testing.T) {
	// Both met the limit: the first in trials of 0.4 s, the second in phases of 2.4 s.
	for run, want := range map[string]bool{"example-gemm": true, "matmul": false} {
		s, err := Analyze([]string{"../docs/data/h100/" + run}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if slices.Contains(warningKinds(s), "above_limit") != want {
			t.Errorf("%s: %v", run, s.Warnings)
		}
	}
}

func TestTemperaturesThatDoNotLastIntoTheTrials(t *testing.T) {
	s, err := Analyze([]string{"../docs/data/h100/temperature"}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0].Message,
		"started up to 6.5 °C apart but ended only 1.5 °C apart") {
		t.Error(s.Warnings)
	}
	for _, c := range []struct {
		name, secondCard string
		startC, endC     float64
		warns            bool
	}{{"lost", "", 8, 2, true}, {"held", "", 8, 7, false}, {"close targets", "", 2, 0, false}, {"two cards", "B", 8, 2,
		false}, {"no reading", "", 8, math.NaN(), false}} {
		at := func(seed uint64, card string, startC, endC float64) []results.Trial {
			return editTrials(synthetic{seed: seed, card: card, rounds: 4}.trials(), func(tr *results.Trial) {
				tr.TempSetting = fmt.Sprint(44 + startC)
				tr.TempStartC, tr.TempEndC = results.Some(44+startC), results.Some(48+endC)
			})
		}
		kinds := warningKinds(mustAnalyze(t, Options{}, at(0, "", 0, 0), at(1, c.secondCard, c.startC, c.endC)))
		if slices.Contains(kinds, "temperature_not_held") != c.warns {
			t.Errorf("%s: %v", c.name, kinds)
		}
	}
}

func TestAStepBetweenSessionsIsNoDrift(t *testing.T) {
	s := analyzeInMemory(t, synthetic{rounds: 20, plant: func(t *results.Trial, _ string) float64 {
		t.Session = t.Round / 10
		return 3 * float64(t.Session)
	}}.trials())
	if len(s.Warnings) > 0 {
		t.Error(s.Warnings)
	}
}

func TestEveryRowIsAccountedFor(t *testing.T) {
	trials := editTrials(synthetic{rounds: 10, patterns: []string{"zeros", "ones", "random"}}.trials(),
		func(tr *results.Trial) {
			switch at := fmt.Sprint(tr.Round, tr.Pattern); {
			case tr.Round == 0:
				tr.Flags = results.Flags{results.FlagAbandoned, results.FlagThrottled}
				setPower(tr, 9000)
			case at == "1zeros":
				tr.Flags, tr.EnergyJ = results.Flags{results.FlagSensorFault}, results.Float{}
			case at == "2ones":
				tr.Flags = results.Flags{results.FlagMismatch, results.FlagAbandoned}
				setPower(tr, 9000)
			case at == "2random":
				tr.EnergyJ = results.Float{}
			case at == "3random":
				tr.Flags = results.Flags{results.FlagThrottled, "novel"}
			}
		})
	s := mustAnalyze(t, Options{}, trials)
	want := []string{
		"3 of 30 trials left out as abandoned", "1 of 30 trials left out as mismatch", "1 of 30 trials left out as " +
			"no_energy",
		"1 of 30 trials left out as sensor_fault", "3 of 30 trials unpaired",
		"1 of 24 usable trials flagged novel", "1 of 24 usable trials flagged throttled",
	}
	if !slices.EqualFunc(s.Warnings, want,
		func(w Warning, prefix string) bool { return strings.HasPrefix(w.Message, prefix) && w.Remedy != "" }) {
		t.Errorf("got %q,\nwant %q", s.Warnings, want)
	}
	row := rowOf(t, s.Groups[0], "random")
	if row.N != 7 || row.Trials != 8 || row.Throttled != 1 || row.PowerW.Value > 520 {
		t.Errorf("random: %+v", row)
	}
}

func TestWarningsAboutTheDesign(t *testing.T) {
	throttled := editTrials(synthetic{rounds: 4}.trials(),
		func(tr *results.Trial) { tr.Flags = results.Flags{results.FlagThrottled} })
	fixed := editTrials(synthetic{rounds: 10, patterns: []string{"zeros", "ones"}}.trials(), func(tr *results.Trial) {
		tr.Order = len(tr.Pattern) - len("ones")
	})
	capped := func(protocol string) []results.Trial {
		return editTrials(synthetic{rounds: 4}.trials(),
			func(tr *results.Trial) { tr.Protocol, tr.PowerLimitW = protocol, results.Some(480.0) })
	}
	for _, c := range []struct {
		trials []results.Trial
		want   []string
	}{
		{synthetic{rounds: 1}.trials(), []string{"few_rounds"}},
		{synthetic{rounds: 2}.trials(), []string{"few_rounds"}},
		{synthetic{rounds: 3}.trials(), nil},
		{capped(results.ProtocolInterleaved), []string{"above_limit"}},
		{capped(results.ProtocolSteady), nil},
		{throttled, []string{"all_throttled"}},
		{fixed, []string{"fixed_order"}},
		{editTrials(fixed, func(tr *results.Trial) { tr.Order = 0 }), nil},
	} {
		if got := warningKinds(mustAnalyze(t, Options{}, c.trials)); !slices.Equal(got, c.want) {
			t.Errorf("got %v, want %v", got, c.want)
		}
	}
}

func TestEveryFlagHasAdvice(t *testing.T) {
	sources, _ := filepath.Glob("../results/*.go")
	var flags []string
	for _, path := range sources {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`\bFlag\w+ += "(\w+)"`).FindAllStringSubmatch(string(source), -1) {
			flags = append(flags, match[1])
		}
	}
	if !slices.Contains(flags, results.FlagStalled) {
		t.Fatalf("found only the flags %v", flags)
	}
	for _, flag := range flags {
		trials := synthetic{rounds: 6}.trials()
		trials[5].Flags = results.Flags{flag}
		w := analyzeInMemory(t, trials).Warnings[0]
		if !strings.Contains(w.Message, flag) || strings.Contains(w.Message, "not know") || w.Remedy == "" {
			t.Errorf("%s: %v", flag, w)
		}
	}
}
