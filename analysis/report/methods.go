package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// facts are what the trials of one campaign show to have happened. A manifest says what was asked
// for, which a stopped or troubled run did not all get.
type facts struct {
	trials, abandoned, verified, mismatched, gated, outsideBand, throttled int
	interleaved, notHeld                                                   int
	cards, workloads, sizes, energyMethods, settings                       set
	targetsC                                                               []float64
	patterns                                                               map[string]bool
}

func (f *facts) add(t *results.Trial) {
	if t.GPUUUID == results.TotalUUID {
		return // it repeats the cards' own rows
	}
	wrong := t.Mismatches.Value > 0 || t.Flags.Has(results.FlagMismatch)
	if t.Flags.Has(results.FlagAbandoned) && !wrong {
		f.abandoned++
		return
	}
	tally := func(n *int, happened bool) {
		if happened {
			*n++
		}
	}
	f.trials++
	tally(&f.verified, t.Mismatches.Known && !t.Flags.Has(results.FlagUnverified))
	tally(&f.mismatched, wrong)
	tally(&f.gated, t.TempTargetC.Known)
	tally(&f.outsideBand, t.TempTargetC.Known && t.Flags.Has(results.FlagOutsideBand))
	tally(&f.interleaved, t.Protocol == results.ProtocolInterleaved)
	tally(&f.notHeld, t.Flags.Has(results.FlagNotHeld) && !t.Flags.Has(results.FlagOutsideBand))
	tally(&f.throttled, t.Flags.Has(results.FlagThrottled) && !wrong && t.EnergyJ.Value > 0)
	f.cards.add(t.GPUUUID)
	f.workloads.add(t.Workload)
	f.sizes.add(when(t.Bytes.Value > 0, size(float64(t.Bytes.Value))))
	f.energyMethods.add(t.EnergyMethod)
	f.settings.add(t.TempSetting)
	if t.TempTargetC.Known {
		f.targetsC = append(f.targetsC, t.TempTargetC.Value)
	}
	if f.patterns == nil {
		f.patterns = map[string]bool{}
	}
	f.patterns[t.Pattern] = true
}

// A request is the part of a manifest's campaign that the trials do not show.
type request struct {
	Window, Precision string
	Rounds            int
}

// A study is the runs of one campaign: its shards, cards and repeats.
type study struct {
	*facts
	runs     []*run
	manifest results.Manifest // of the first run; empty if it has none
	campaign request
	sessions []results.Session
}

// methods has a paragraph for each campaign, and one on the statistics.
func methods(runs []*run, s *analysis.Summary) (paragraphs []string) {
	for _, same := range lists.Partition(runs, func(r *run) *facts { return r.facts }) {
		st := study{facts: same[0].facts, runs: same}
		if m := same[0].Manifest; m != nil {
			st.manifest = *m
			if json.Unmarshal(m.Campaign, &st.campaign) != nil {
				st.campaign = request{} // no campaign, or not in these keys
			}
		}
		for _, r := range same {
			st.sessions = append(st.sessions, r.sessions()...)
		}
		paragraphs = append(paragraphs, join(" ", st.origin(), st.design(), st.inputs(), st.thermal(), st.energy(), st.checks(), st.progress()))
	}
	if more := len(paragraphs) - mostCampaigns; more > 0 && !s.Options.All {
		paragraphs = append(paragraphs[:mostCampaigns], "Left out here: "+count(more, "further campaign")+". "+showAll)
	}
	if s.Levels != nil {
		paragraphs = append(paragraphs,
			"The levels of "+s.Levels[0].Factor+" are compared pattern by pattern, without pairing. "+
				"Their 95% intervals take the run as the unit and include the variation of the card’s power "+
				"between runs, "+
				"and between cards where no card ran both levels.")
	}
	if rows := rowsOf(compared(s.Groups)); len(rows) > 0 {
		paragraphs = append(paragraphs, statistics(rows, len(s.AcrossCards) > 0))
	}
	return paragraphs
}

func (st study) origin() string {
	var versions, models, cards, drivers, limits, ecc set
	cards.add(st.cards...)
	isTotal := func(s results.Session) bool { return s.Card.UUID == results.TotalUUID }
	for _, r := range st.runs {
		if !slices.ContainsFunc(r.sessions(), isTotal) {
			models.add(r.cards()...)
		}
	}
	for _, s := range slices.DeleteFunc(slices.Clone(st.sessions), isTotal) {
		versions.add(s.ToolVersion)
		cards.add(s.Card.UUID)
		drivers.add(s.Card.Driver)
		limits.add(s.Card.PowerLimitW.String())
		ecc.add(s.Card.ECC)
	}
	versions.add(st.manifest.ToolVersion)
	tool := join(" ", "flipwatt", list(versions))
	settings := join(", ", around("driver ", list(drivers), ""), around("power limit ", list(limits), " W"), around("ECC ", list(ecc), ""))
	on := around(" on ", list(models)+when(len(cards) > 1 && len(models) > 0, ", "+count(len(cards), "card")+" in all"), around(" (", settings, ")"))
	simulated := when(st.runs[0].simulated, " The device was simulated: no GPU was measured.")
	switch st.manifest.Command {
	case "":
		return "These trials" + on + " came without a manifest, so only what their rows record is known." + simulated
	case "import":
		return "These results" + on + " were imported from a log with " + tool + ", which did not make or check them." + simulated
	}
	return fmt.Sprintf("These results were made%s by the %s command of %s.%s", on, st.manifest.Command, tool, simulated)
}

func (st study) design() string {
	if st.trials == 0 {
		return ""
	}
	noun := "pattern"
	if st.manifest.Command == "measure" {
		noun = "command"
	}
	patterns, control := len(st.patterns), ""
	if st.patterns[results.ControlPattern] {
		patterns, control = patterns-1, " and a repeat of the baseline as a control"
	}
	design := fmt.Sprintf("The data are %s of %s%s (workload %s%s).", count(st.trials, "trial"), count(patterns, noun), control,
		list(st.workloads), around("; buffers of ", list(st.sizes), ""))
	if st.manifest.Command != "run" {
		return design
	}
	return join(" ", design,
		around("Repetitions were calibrated to fill a window of ",
			strings.Replace(st.campaign.Window, "auto", "random length in each round", 1), "."),
		fmt.Sprintf("Each round ran the patterns once each, %s, in a balanced order drawn from seed %d.",
			"with the same work"+when(st.interleaved > 0 && !st.held(), " and without gaps"), st.manifest.Seed),
		when(st.campaign.Rounds > 0, "The campaign asked for "+count(st.campaign.Rounds, "round")+
			around(", and more until every interval was within ±", st.campaign.Precision,
				" or more rounds no longer helped")+"."))
}

func (st study) inputs() string {
	var files set
	for _, in := range st.manifest.Inputs {
		files.add(fmt.Sprintf("%s (%s)", filepath.Base(in.Path), join("; ", in.Use, fmt.Sprintf("SHA-256 %.12s…", in.SHA256))))
	}
	return around("Input files: ", list(files), ".")
}

// held reports a fixed target among the temperature settings.
func (st study) held() bool {
	return slices.ContainsFunc(st.settings, func(s string) bool { return s != "auto" && s != "off" })
}

func (st study) thermal() string {
	if st.gated == 0 {
		return when(slices.Equal(st.settings, set{"off"}), "Temperature was not controlled.")
	}
	degrees, target := fmt.Sprintf("%.0f °C", slices.Max(st.targetsC)), "a target of "
	if low := fmt.Sprintf("%.0f", slices.Min(st.targetsC)); low+" °C" != degrees {
		degrees, target = low+" to "+degrees, "targets from "
	}
	target += degrees
	switch {
	case st.interleaved > 0 && !st.held():
		return fmt.Sprintf("The card was warmed under the campaign’s own load, to %s, and all patterns shared "+
			"the temperature that followed.", degrees)
	case st.interleaved > 0:
		return fmt.Sprintf("Heat or rest before each trial steered the die to %s. It was off target in %d of %s.",
			target, st.notHeld+st.outsideBand, count(st.gated, "trial"))
	}
	return fmt.Sprintf("Temperature was steered to %s, and %d of %s%s started within 1 °C of it.",
		target, st.gated-st.outsideBand, count(st.gated, "trial"), when(st.gated < st.trials, " with a target"))
}

// energyMethods explains the values of the column energy_method.
var energyMethods = map[string]string{
	"ticks":           "whole steps of the card’s energy counter inside each trial, after a lead-in",
	"ticks_enclosing": "the whole steps of the card’s energy counter that enclose each trial",
	"counter":         "the card’s energy counter",
	"power_samples":   "the driver’s time-stamped power samples inside each trial, after a lead-in",
	"power_instant":   "integrating the card’s instant power readings",
	"power_average":   "integrating the card’s averaged power readings",
	"two_reads":       "one read of the card’s energy counter before each trial and one after",
}

func (st study) energy() string {
	var ways, periods set
	for _, method := range st.energyMethods {
		ways.add(cmp.Or(energyMethods[method], "the method “"+method+"”"))
	}
	for _, s := range st.sessions {
		if s.SelfTest != nil && s.SelfTest.TickPeriodS.Known {
			periods.add(fmt.Sprintf("%.0f", 1000*s.SelfTest.TickPeriodS.Value))
		}
	}
	return join(" ", around("Energy comes from ", list(ways), "."), around("The energy counter stepped every ", list(periods), " ms."))
}

func (st study) checks() string {
	verified := fmt.Sprintf("Output was verified in %d of %s", st.verified, count(st.trials, "trial"))
	switch {
	case st.trials == 0:
		return ""
	case st.mismatched > 0:
		verified += fmt.Sprintf(", and was wrong in %d, which the statistics leave out.", st.mismatched)
	case st.verified == 0:
		verified = "No verification of the output is recorded."
	default:
		verified += ", with no mismatch."
	}
	return join(" ", verified, when(st.throttled > 0, "The card throttled in "+count(st.throttled, "trial")+"; throttling excludes no trial."))
}

func (st study) progress() string {
	var unfinished set
	resumed := false
	for _, r := range st.runs {
		resumed = resumed || len(r.sessions()) > 1
		if r.Manifest != nil && r.Manifest.Status != results.StatusComplete {
			unfinished.add(r.Manifest.Status)
		}
	}
	return join(" ", when(resumed, "The run was interrupted and resumed."),
		when(st.abandoned > 0, "The statistics leave out a further "+count(st.abandoned, "trial")+" from interrupted rounds."),
		around("The results are incomplete (status: ", strings.Join(unfinished, ", "), ")."))
}

func statistics(rows []analysis.Row, acrossCards bool) string {
	text := "A difference is the mean over rounds of the energy " + equalWork(rows) + ", relative to " +
		baselineOf(rows) + " in the same round on the same card."
	if slices.ContainsFunc(rows, func(r analysis.Row) bool { return r.CILowPct.Known }) {
		text += " Intervals are 95% Student’s t intervals, each for its own difference; p values are adjusted by Holm’s method within each table." +
			" A card’s intervals say where the mean of many such runs on it lies: " +
			"they take the run as the unit, and add " +
			"the variation between runs to the scatter between rounds. That variation was " +
			betweenRunSources(rows) + "."
	} else {
		text += " With one round, a card’s difference has no interval."
	}
	return text + when(acrossCards, " Results across cards take each card’s mean difference as one observation.")
}

func betweenRunSources(rows []analysis.Row) string {
	var sources set
	for _, r := range rows {
		sources.add(map[string]string{
			summary.Assumed:  "assumed from earlier measurements on H100 cards",
			summary.Given:    "given by the user",
			summary.Measured: "measured from the runs where there were three or more",
		}[r.BetweenRunSource])
	}
	return join(", or ", sources...)
}
