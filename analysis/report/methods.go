package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/fleet"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/analysis/internal/table"
	"github.com/flipwatt/flipwatt/results"
)

// methods has a paragraph for each campaign, and one on the statistics.
func methods(studies []study, s *analysis.Summary) (paragraphs []string) {
	for _, st := range studies {
		paragraphs = append(paragraphs, join(" ", when(len(studies) > 1, st.name+":"), st.origin(), st.design(), st.protocol(),
			st.inputs(), st.thermal(), st.energy(), st.checks(), st.progress()))
	}
	if more := len(paragraphs) - mostCampaigns; more > 0 && !s.Options.All {
		paragraphs = append(paragraphs[:mostCampaigns], "Left out here: "+lists.Count(more, "further campaign")+". "+showAll)
	}
	rest := besideAtlas(s)
	corrected := slices.ContainsFunc(s.Atlas, func(c analysis.Cost) bool { return c.WPerC.Known })
	return slices.DeleteFunc(append(paragraphs,
		statistics(summary.RowsOf(compared(rest.Groups))),
		when(len(s.Atlas) > 0, "A cost in the atlas is the slope of power against the rate of work, over trials of one part "+
			"on several shares of the SMs. Each run has a slope of its own and each round an offset of its own. Throttled "+
			"trials, and those that ran over 2% slow, are in no slope. The 95% interval of a cost holds the error of the "+
			"slopes and their variation between runs."+when(corrected,
			" Each trial’s power is first corrected to one die temperature, by the leakage that its run measured, and, "+
				"except for reads of main memory, to the reported clock where the true clock was up to 2% above it.")),
		when(s.Factor != "", "The levels of "+s.Factor+" are compared pattern by pattern, without pairing unless they ran in the "+
			"same rounds. Their 95% intervals take the run as the unit, and include the variation of the card’s power between "+
			"runs. Levels on different cards take the card as the unit, and have no interval with only one card."),
		when(len(s.AcrossCards)+len(s.AtlasAcrossCards) > 0, "Results across cards take each card’s mean as one observation, "+
			"and leave out the cards that failed, were lost, had a sensor fault, or stood out in power, speed or clock."),
		when(table.Tested(s.Cards) > 0, fmt.Sprintf("A card stands out by the generalised extreme Studentised deviate "+
			"test, at %d%% for all cards, figures and patterns together.", fleet.FalseAlarmPct)),
	), func(p string) bool { return p == "" })
}

func (st study) origin() string {
	var versions, models, cards, drivers, limits, ecc set
	cards.add(st.cards...)
	isTotal := func(s results.Session) bool { return s.Card.UUID == results.TotalUUID }
	for _, r := range st.runs {
		if !slices.ContainsFunc(dataset.Sessions(r.Run), isTotal) {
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
	on := around(" on ", list(models)+when(len(cards) > 1 && len(models) > 0, ", "+lists.Count(len(cards), "card")+" in all"), around(" (", settings, ")"))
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
	design := fmt.Sprintf("The data are %s of %s%s (workload %s%s).", lists.Count(st.trials, "trial"), lists.Count(patterns, noun), control,
		list(st.workloads), around("; buffers of ", list(st.sizes), ""))
	var seeds set
	for _, r := range st.runs {
		seeds.add(fmt.Sprint(cmp.Or(r.Manifest, &st.manifest).Seed))
	}
	if st.manifest.Command != "run" && st.manifest.Command != "measure" {
		return design
	}
	order := fmt.Sprintf("Each round ran the %ss once each, in a balanced order drawn from seed %s", noun, list(seeds))
	if st.throttled > 0 && st.protocols[0] == results.ProtocolSteady {
		order += ", except that loads at the power limit ran together"
	}
	return join(" ", design, when(len(st.patterns) > 1, order+"."),
		when(st.campaign.Rounds > 0, "The campaign asked for "+lists.Count(st.campaign.Rounds, "round")+
			around(", and more until every interval was within ±", st.campaign.Precision, " or more rounds no longer helped")+"."))
}

// protocol says what a trial was.
func (st study) protocol() string {
	window := cmp.Or(when(st.campaign.Window != "auto", around("a window of ", st.campaign.Window, "")), "its window")
	switch {
	case st.trials == 0:
	case st.manifest.Command == "measure":
		return join(" ", when(!st.campaign.Shared, "A trial is one whole run of a program, or the sum of a phase that it marked."),
			when(st.campaign.Shared, "The processes that were already on the card are part of what was measured."),
			when(st.campaign.Warmup > 0, "Each command first had "+lists.Count(st.campaign.Warmup, "unmeasured run")+"."),
			when(st.stopped > 0, lists.Count(st.stopped, "trial")+" ended with a signal or at the time limit."))
	case st.manifest.Command != "run":
	case st.protocols[0] == results.ProtocolSteady:
		return fmt.Sprintf("Each load ran until its power and true clock were steady, which took %.2g s on average, "+
			"and then on through a measured window of %.3g s on average.", st.settleS.Mean(), st.windowS.Mean()) +
			when(st.unsettled > 0, " It had not become steady in "+lists.Count(st.unsettled, "trial")+".")
	case st.protocols[0] == results.ProtocolInterleaved:
		return "The trials of a round did the same work, calibrated to fill " +
			strings.Replace(window, "its window", "a window of random length", 1) +
			when(!st.held(), ", and followed each other without a gap") + "."
	default:
		return "The trials of a round did the same work, calibrated to fill " + window + "."
	}
	return ""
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
	steady := slices.Contains(st.protocols, results.ProtocolSteady)
	switch {
	case slices.Equal(st.settings, set{"off"}):
		return "Temperature was not controlled."
	case steady && !st.held():
		return "The card was heated once at the start, and its temperature was not steered afterwards."
	case st.gated == 0:
		return ""
	}
	interleaved := slices.Contains(st.protocols, results.ProtocolInterleaved)
	degrees, target := fmt.Sprintf("%.0f °C", slices.Max(st.targetsC)), "a target of "
	if low := fmt.Sprintf("%.0f", slices.Min(st.targetsC)); low+" °C" != degrees {
		degrees, target = low+" to "+degrees, "targets from "
	}
	target += degrees
	switch {
	case interleaved && !st.held():
		return fmt.Sprintf("The card was warmed under the campaign’s own load, to %s, and all patterns shared "+
			"the temperature that followed.", degrees)
	case interleaved || steady:
		return fmt.Sprintf("Heat or rest before each trial steered the die to %s. It was off target in %d of %s.",
			target, st.notHeld+st.outsideBand, lists.Count(st.gated, "trial"))
	}
	return fmt.Sprintf("Temperature was steered to %s, and %d of %s%s started within 1 °C of it.",
		target, st.gated-st.outsideBand, lists.Count(st.gated, "trial"), when(st.gated < st.trials, " with a target"))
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
	verified := fmt.Sprintf("Output was verified in %d of %s", st.verified, lists.Count(st.trials, "trial"))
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
	return join(" ", verified, when(st.throttled > 0,
		"The card throttled in "+lists.Count(st.throttled, "trial")+", which stay in the means and differences."))
}

func (st study) progress() string {
	var unfinished set
	resumed := false
	for _, r := range st.runs {
		resumed = resumed || len(dataset.Sessions(r.Run)) > 1
		if r.Manifest != nil && r.Manifest.Status != results.StatusComplete {
			unfinished.add(r.Manifest.Status)
		}
	}
	return join(" ", when(resumed, "The run was interrupted and resumed."),
		when(st.abandoned > 0, "The statistics leave out a further "+lists.Count(st.abandoned, "trial")+" from interrupted rounds."),
		around("The results are incomplete (status: ", strings.Join(unfinished, ", "), ")."))
}

func statistics(rows []analysis.Row) string {
	if len(rows) == 0 {
		return ""
	}
	text := "A difference is the mean over rounds of the energy " + equalWork(rows) + ", relative to " +
		baselineOf(rows) + " in the same round on the same card."
	if slices.ContainsFunc(rows, func(r analysis.Row) bool { return r.CILowPct.Known }) {
		text += " Intervals are 95% Student’s t intervals, each for its own difference; p values are adjusted by Holm’s method within each table." +
			" A card’s intervals say where the mean of many such runs on it lies: " +
			"they take the run as the unit, count runs close in time for less, and add " +
			"the variation between runs to the scatter between rounds. That variation was " +
			betweenRunSources(rows) + "."
	} else {
		text += " With one round, a card’s difference has no interval."
	}
	return text + when(slices.ContainsFunc(rows, func(r analysis.Row) bool { return r.Protocol == results.ProtocolSteady }),
		" A linear drift of power, which the balanced order cancels in the mean, is taken out of the scatter between rounds.")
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
