package analysis

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

// fleetCard is a run on one of many cards, which differ as the stored H100s do: by 1.6% in power, 0.3% in speed and
// 2.7 °C. The factors change its power and its speed.
func fleetCard(rng *rand.Rand, number, rounds int, power, speed float64) []results.Trial {
	power, speed = power*(1+0.016*rng.NormFloat64()), speed*(1+0.003*rng.NormFloat64())
	tempC, clockMHz := 50+2.7*rng.NormFloat64(), []float64{1980, 1995}[rng.IntN(2)]
	run := synthetic{seed: rng.Uint64(), card: fmt.Sprint(number), rounds: rounds, patterns: []string{"zeros", "ones", "random"}}
	return editTrials(run.trials(), func(tr *results.Trial) {
		tr.Host, tr.DurationS = fmt.Sprint("node", number/8), results.Some(1/speed)
		tr.TempMeanC, tr.SMTrueMHz = results.Some(tempC), results.Some(clockMHz)
		setPower(tr, power*tr.PowerW.Value)
	})
}

// saveFleet stores a run for each card. The edit may change its trials and its manifest.
func saveFleet(t testing.TB, cards int, edit func(rng *rand.Rand, card int, m *results.Manifest) []results.Trial) string {
	root, rng := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	for i := range cards {
		card := results.Card{Name: "Card", UUID: fmt.Sprint("card", i)}
		m := results.Manifest{FormatVersion: results.FormatVersion, Command: "run", Simulated: true,
			Status: results.StatusComplete, Sessions: []results.Session{{Host: fmt.Sprint("node", i/8), Card: card}}}
		dir := filepath.Join(root, card.UUID)
		if err := os.Rename(saveTrials(t, edit(rng, i, &m)), dir); err != nil {
			t.Fatal(err)
		}
		if text, _ := json.Marshal(m); os.WriteFile(filepath.Join(dir, results.ManifestFile), text, 0o666) != nil {
			t.Fatal("cannot write a manifest")
		}
	}
	return root
}

func TestEveryFaultyCardOfAFleetIsNamedAndLeftOut(t *testing.T) {
	root := saveFleet(t, 64, func(rng *rand.Rand, card int, m *results.Manifest) []results.Trial {
		switch card {
		case 9:
			return fleetCard(rng, card, 4, 1.15, 1)
		case 18: // as under a lower limit, which is no reason to leave it untested
			return editTrials(fleetCard(rng, card, 4, 1, 0.9), func(tr *results.Trial) { tr.PowerLimitW = results.Some(600.0) })
		case 27:
			m.Sessions[0].Doubts = []results.Doubt{{Message: "the energy counter froze, so it is not used", Remedy: "See"}}
		case 36:
			m.Status, m.Error = results.StatusFailed, "verification failed"
			return editTrials(fleetCard(rng, card, 1, 1, 1), func(tr *results.Trial) { tr.Mismatches.Value = int64(tr.Order / 2); tr.Mismatches.Known = true })
		case 45:
			m.Status, m.Error = results.StatusFailed, "the GPU is lost: it fell off the bus"
			return []results.Trial{}
		}
		return fleetCard(rng, card, 4, 1, 1)
	})
	s, err := Analyze([]string{root}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	text := tableOf(t, s)
	for _, want := range []string{"64 cards on 8 hosts", "node1 card9: power +1", "node2 card18: speed -", "node3 card27: sensor",
		"node4 card36: failed (verification found wrong words in 1 of 3", "node5 card45: lost", "leave out 5 faulty cards", "across 59 cards"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
	if lines := strings.Count(text, "\n") + len(s.Warnings); lines >= 40 {
		t.Errorf("%d lines:\n%s%v", lines, text, s.Warnings)
	}

	var sheet strings.Builder
	if s.Options.Table = "cards"; s.WriteCSV(&sheet) != nil {
		t.Fatal("no CSV")
	}
	rows, _ := csv.NewReader(strings.NewReader(sheet.String())).ReadAll()
	var unusual []string
	for _, row := range rows[1:] {
		cell := func(name string) string { return row[slices.Index(rows[0], name)] }
		if cell("status") != "ok" || cell("outlier") != "" {
			unusual = append(unusual, strings.TrimSpace(cell("host")+" "+cell("status")+" "+cell("outlier")))
		}
	}
	if got := fmt.Sprintf("%q", slices.Compact(unusual)); len(rows) != 1+62*3+2+1 ||
		got != `["node1 ok power" "node2 ok speed" "node3 sensor" "node4 failed" "node5 lost"]` {
		t.Errorf("%d rows, with %s", len(rows), got)
	}
}

func TestHealthyFleetsRaiseFewAlarms(t *testing.T) {
	t.Parallel()
	for _, cards := range []int{4, 8, 64} {
		alarms := 0
		for seed := range uint64(100) {
			rng := rand.New(rand.NewPCG(seed, 3))
			var trials []results.Trial
			for card := range cards {
				trials = append(trials, fleetCard(rng, card, 1, 1, 1)...)
			}
			if slices.ContainsFunc(analyzeInMemory(t, trials).Cards, func(c Card) bool { return c.Outliers != nil }) {
				alarms++
			}
		}
		if t.Logf("%d of 100 fleets of %d cards raise an alarm", alarms, cards); alarms > 5 {
			t.Error("want at most 5")
		}
	}
	s, err := Analyze([]string{"../docs/data/h100/repeats", "../docs/data/h100/steady-fitted", "../docs/data/h100/steady-repeats"}, Options{})
	if err != nil || !strings.Contains(tableOf(t, s), "none failed or stands out") {
		t.Errorf("the stored H100s: %v, %+v", err, s.Cards)
	}
}

func TestHostsAreComparedByTheirCards(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	var trials []results.Trial
	for card := range 16 {
		trials = append(trials, fleetCard(rng, card, 2, 1+0.04*float64(card/8), 1)...)
	}
	r := levelRow(t, analyzeWith(t, Options{By: "host"}, trials).Levels[0], "zeros", "node1")
	if !(math.Abs(r.DiffPct.Value-4) < halfWidth(r) && halfWidth(r) < 2.5) || r.N != 8 {
		t.Errorf("%v ± %v from %d cards", r.DiffPct, halfWidth(r), r.N)
	}
}

func BenchmarkFleet(b *testing.B) {
	root := saveFleet(b, 1000, func(rng *rand.Rand, card int, _ *results.Manifest) []results.Trial {
		return fleetCard(rng, card, 12, 1, 1)
	})
	for b.Loop() {
		if _, err := Analyze([]string{root}, Options{}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestACardThatStandsOutStaysInItsLevel(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	var trials []results.Trial
	for card := range 16 {
		driver, power := "old", 1.0
		if card >= 14 {
			driver, power = "new", 1.2
		}
		trials = append(trials, editTrials(fleetCard(rng, card, 2, power, 1), func(tr *results.Trial) { tr.Driver = driver })...)
	}
	s := analyzeWith(t, Options{By: "driver", ThresholdPct: results.Some(2.0)}, trials)
	if r := levelRow(t, s.Levels[0], "zeros", "new"); s.Cards[15].Outliers == nil || math.Abs(r.DiffPct.Value-20) > 4 {
		t.Errorf("%v%% for %+v", r.DiffPct, s.Cards[15])
	}
}

func TestAWarmCardIsNamedAndStaysInTheMean(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	trials := editTrials(fleetCard(rng, 0, 2, 1, 1), func(tr *results.Trial) { tr.TempMeanC.Value += 25 })
	for card := range 15 {
		trials = append(trials, fleetCard(rng, card+1, 2, 1, 1)...)
	}
	if text := tableOf(t, analyzeInMemory(t, trials)); !strings.Contains(text, "card0: temperature +2") ||
		!strings.Contains(text, "across 16 cards\n") {
		t.Error(text)
	}
}

func TestCardsThatWereNotTestedAreNotSaidToBe(t *testing.T) {
	s, err := Analyze([]string{"../docs/data/h100/steady-repeats", "../docs/data/h200/steady-repeats"}, Options{})
	if err != nil || len(s.Cards) != 4 || strings.Contains(tableOf(t, s), "stands out") {
		t.Errorf("three cards of one model and one of another: %v, %+v", err, s.Cards)
	}
}

func TestACardStaysLostWhenAnotherFinishesItsRun(t *testing.T) {
	root := saveFleet(t, 1, func(rng *rand.Rand, card int, m *results.Manifest) []results.Trial {
		m.Sessions = slices.Insert(m.Sessions, 0, results.Session{Card: results.Card{Name: "Card", UUID: "another"},
			Status: results.StatusFailed, Error: "the GPU is lost"})
		return fleetCard(rng, card, 3, 1, 1)
	})
	s, err := Analyze([]string{root}, Options{})
	if err != nil || s.Cards[0].Status != "lost" || s.Cards[1].Status != "ok" {
		t.Errorf("%v, %+v", err, s.Cards)
	}
}
