// Package summary has the types in which the analysis gives its results. Package analysis exports them.
package summary

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/results"
)

// AllCards stands in Setup.GPUUUID for results across cards.
const AllCards = "all"

// A Group is the patterns of one setup that are compared with one baseline.
type Group struct {
	Setup
	Baseline string
	// Rounds counts the rounds with a usable trial, on all of the group's cards.
	Rounds int
	// Cards counts those in the group's means, and FaultyCards those that are left out of them.
	Cards, FaultyCards int
	// Rows has the baseline first, then the patterns in natural order, then the control.
	Rows []Row
	// Control is the A/A check, or nil if none ran.
	Control *Control
	// Factor is set in a group that compares levels. Its Rows have, for each pattern, the reference and then
	// the others.
	Factor string
}

// A Row is one pattern's result in one group. docs/analysis.md defines every column. Across cards,
// each card counts once in every mean and interval.
//
// A field with the tag mean is filled with the mean of the field of that name in results.Trial.
type Row struct {
	Setup
	Pattern  string `csv:"pattern" json:"pattern"`
	Baseline string `csv:"baseline" json:"baseline"`
	// N is the number of rounds, or across cards the number of cards, behind the difference.
	// In a row without a difference it counts those in which the pattern ran.
	N int `csv:"n" json:"n"`

	PowerW results.Float `csv:"power_w" json:"power_w" mean:""`
	// DiffPct is the mean difference in energy for equal work, and the next two bound the mean of many runs.
	// The baseline's own row has no difference, and one round gives no interval.
	DiffPct   results.Float `csv:"diff_pct" json:"diff_pct"`
	CILowPct  results.Float `csv:"ci_low_pct" json:"ci_low_pct"`
	CIHighPct results.Float `csv:"ci_high_pct" json:"ci_high_pct"`
	P         results.Float `csv:"p" json:"p"`
	PHolm     results.Float `csv:"p_holm" json:"p_holm"`
	// DetectablePct is the smallest true difference that a test at 5% would find 80% of the time.
	DetectablePct results.Float `csv:"detectable_pct" json:"detectable_pct"`
	TimeDiffPct   results.Float `csv:"time_diff_pct" json:"time_diff_pct"`
	TimeCILowPct  results.Float `csv:"time_ci_low_pct" json:"time_ci_low_pct"`
	TimeCIHighPct results.Float `csv:"time_ci_high_pct" json:"time_ci_high_pct"`

	EnergyJ           results.Float `csv:"energy_j" json:"energy_j" mean:""`
	EnergyAboveIdleJ  results.Float `csv:"energy_above_idle_j" json:"energy_above_idle_j" mean:""`
	DurationS         results.Float `csv:"duration_s" json:"duration_s" mean:""`
	PeakPowerW        results.Float `csv:"peak_power_w" json:"peak_power_w" mean:""`
	MemPowerW         results.Float `csv:"mem_power_w" json:"mem_power_w" mean:""`
	GBps              results.Float `csv:"gbps" json:"gbps" mean:""`
	PJPerBit          results.Float `csv:"pj_per_bit" json:"pj_per_bit" mean:""`
	PJPerBitAboveIdle results.Float `csv:"pj_per_bit_above_idle" json:"pj_per_bit_above_idle" mean:""`
	GFLOPS            results.Float `csv:"gflops" json:"gflops" mean:""`
	PJPerFLOP         results.Float `csv:"pj_per_flop" json:"pj_per_flop" mean:""`
	UJPerLaunch       results.Float `csv:"uj_per_launch" json:"uj_per_launch" mean:""`
	TempStartC        results.Float `csv:"temp_start_c" json:"temp_start_c" mean:""`

	// Trials counts the trials in the means, and Throttled those of them in which the card slowed down.
	Trials    int `csv:"trials" json:"trials"`
	Throttled int `csv:"throttled" json:"throttled"`

	// Runs counts the separate runs behind the row. A shard is a run; a resumed run is one.
	Runs int `csv:"runs" json:"runs"`
	// WithinCILowPct and WithinCIHighPct leave out the variation between runs, which BetweenRunSDPct gives.
	WithinCILowPct  results.Float `csv:"within_ci_low_pct" json:"within_ci_low_pct"`
	WithinCIHighPct results.Float `csv:"within_ci_high_pct" json:"within_ci_high_pct"`
	BetweenRunSDPct results.Float `csv:"between_run_sd_pct" json:"between_run_sd_pct"`
	// BetweenRunSource is assumed, given or measured. If measured, BetweenRuns has the term for --between-runs.
	BetweenRunSource string `csv:"between_run_source" json:"between_run_source"`
	BetweenRuns      string `csv:"between_runs" json:"between_runs"`

	DiffW             results.Float `csv:"diff_w" json:"diff_w"`
	DiffWLow          results.Float `csv:"diff_w_low" json:"diff_w_low"`
	DiffWHigh         results.Float `csv:"diff_w_high" json:"diff_w_high"`
	DiffPJPerBit      results.Float `csv:"diff_pj_per_bit" json:"diff_pj_per_bit"`
	DiffPJPerBitLow   results.Float `csv:"diff_pj_per_bit_low" json:"diff_pj_per_bit_low"`
	DiffPJPerBitHigh  results.Float `csv:"diff_pj_per_bit_high" json:"diff_pj_per_bit_high"`
	DiffPJPerFLOP     results.Float `csv:"diff_pj_per_flop" json:"diff_pj_per_flop"`
	DiffPJPerFLOPLow  results.Float `csv:"diff_pj_per_flop_low" json:"diff_pj_per_flop_low"`
	DiffPJPerFLOPHigh results.Float `csv:"diff_pj_per_flop_high" json:"diff_pj_per_flop_high"`

	TempMeanC results.Float `csv:"temp_mean_c" json:"temp_mean_c" mean:""`
	// WPerC is the slope of the pattern's power against TempMeanC, over all settings of a sweep.
	WPerC     results.Float `csv:"w_per_c" json:"w_per_c"`
	WPerCLow  results.Float `csv:"w_per_c_low" json:"w_per_c_low"`
	WPerCHigh results.Float `csv:"w_per_c_high" json:"w_per_c_high"`

	Conditions
	// Level and Reference are set where the differences compare levels of a factor, not patterns.
	Level     string `csv:"level" json:"level"`
	Reference string `csv:"reference" json:"reference"`

	PJPerElement results.Float `csv:"pj_per_element" json:"pj_per_element" mean:""`

	Units      results.Float `csv:"units" json:"units" mean:""`
	JPerUnit   results.Float `csv:"j_per_unit" json:"j_per_unit" mean:""`
	EdgeErrorJ results.Float `csv:"edge_error_j" json:"edge_error_j" mean:""`

	// These bound the means, as the card's own sensor reads them.
	PowerWLow        results.Float `csv:"power_w_low" json:"power_w_low"`
	PowerWHigh       results.Float `csv:"power_w_high" json:"power_w_high"`
	PJPerBitLow      results.Float `csv:"pj_per_bit_low" json:"pj_per_bit_low"`
	PJPerBitHigh     results.Float `csv:"pj_per_bit_high" json:"pj_per_bit_high"`
	PJPerFLOPLow     results.Float `csv:"pj_per_flop_low" json:"pj_per_flop_low"`
	PJPerFLOPHigh    results.Float `csv:"pj_per_flop_high" json:"pj_per_flop_high"`
	PJPerElementLow  results.Float `csv:"pj_per_element_low" json:"pj_per_element_low"`
	PJPerElementHigh results.Float `csv:"pj_per_element_high" json:"pj_per_element_high"`
	JPerUnitLow      results.Float `csv:"j_per_unit_low" json:"j_per_unit_low"`
	JPerUnitHigh     results.Float `csv:"j_per_unit_high" json:"j_per_unit_high"`

	// DiffPerElementPct is the difference in energy for each original element, whatever bits it now takes.
	DiffPerElementPct     results.Float `csv:"diff_per_element_pct" json:"diff_per_element_pct"`
	DiffPerElementLowPct  results.Float `csv:"diff_per_element_low_pct" json:"diff_per_element_low_pct"`
	DiffPerElementHighPct results.Float `csv:"diff_per_element_high_pct" json:"diff_per_element_high_pct"`

	// EffectiveRuns is the number of independent runs that the row's runs are worth.
	EffectiveRuns results.Float `csv:"effective_runs" json:"effective_runs"`
	SMTrueMHz     results.Float `csv:"sm_true_mhz" json:"sm_true_mhz" mean:""`
	// Flags has every flag of the trials in the means, with "|" between them.
	Flags string `csv:"flags" json:"flags"`
	// Verdict is set if the row was held against a threshold.
	Verdict string `csv:"verdict" json:"verdict"`

	Lead Lead `csv:"-" json:"-"`
}

// A Lead is the difference in energy that answers a row's question, and that figures and gates go by.
// It is DiffPerElementPct where the patterns hold their elements in different sizes, and DiffPct otherwise.
type Lead struct {
	PerElement           bool
	Pct, LowPct, HighPct results.Float
	// SE and DF are behind the interval, and RoundsShare is the share of its variance that endless rounds remove.
	SE, RoundsShare float64
	DF              int
	// OtherCards is set if the two sides ran on different cards, so that only more cards narrow the interval.
	OtherCards bool
}

// typed matches the patterns that hold numbers of a type. The elements of the others are only words of 32 bits.
var typed = regexp.MustCompile(`^(file|normal|uniform):|^sparse:[^:+]+:|\+(cast|quant):`)

// IsTyped reports a row whose energy for each element can be compared.
func IsTyped(r Row) bool { return r.PJPerElement.Known && typed.MatchString(r.Pattern) }

// ElementSizesDiffer reports that energy per bit does not rank the rows as energy per element does. Rows that count
// units, such as tokens, are compared for each of those instead.
func ElementSizesDiffer(rows []Row) bool {
	bits := lists.Finite(lists.Map(lists.Filter(rows, IsTyped), func(r Row) float64 { return r.PJPerElement.Value / r.PJPerBit.Float64() }))
	return len(bits) > 1 && slices.Max(bits) > 1.001*slices.Min(bits) && !rows[0].JPerUnit.Known
}

// The values of Row.BetweenRunSource.
const (
	Assumed  = "assumed"
	Given    = "given"
	Measured = "measured"
)

// A Control compares the baseline with its second run under the name results.ControlPattern.
type Control struct {
	// Of is the pattern that ran twice. It is the run's own baseline, whichever the analysis compares with.
	Of                           string
	DiffPct, CILowPct, CIHighPct results.Float
	// Failed is set if the two differ by more than chance explains, and by enough to matter.
	Failed bool
}

// A Warning is a reason to doubt the results, with what to do about it.
type Warning struct {
	// Kind is a fixed word for scripts, such as drift, order, temperature, control or few_rounds.
	Kind    string `json:"kind"`
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
}

func (w Warning) String() string { return w.Message + ". " + w.Remedy + "." }

// A Fit models the mean power of one setup's patterns as a constant plus a cost for each bit statistic.
type Fit struct {
	Setup
	ConstantW float64 `json:"constant_w"`
	// Terms come from all patterns. A statistic that the model does not use has 0 W.
	Terms []Term `json:"terms"`
	// MeanErrorPct and WorstErrorPct summarise the size of the errors in HeldOut.
	MeanErrorPct  float64   `json:"mean_error_pct"`
	WorstErrorPct float64   `json:"worst_error_pct"`
	HeldOut       []HeldOut `json:"held_out"`
	Conditions
}

// A Term is the power that a bit statistic adds as it goes from 0 to 1.
type Term struct {
	Feature string  `json:"feature"`
	Watts   float64 `json:"watts"`
}

// A HeldOut is a pattern's measured power beside the prediction of a model fitted without it.
type HeldOut struct {
	Pattern    string  `json:"pattern"`
	PowerW     float64 `json:"power_w"`
	PredictedW float64 `json:"predicted_w"`
	ErrorPct   float64 `json:"error_pct"`
}

// Title is the group's heading: its setup and how many rounds, runs or cards it has.
func (g Group) Title() string {
	if g.Factor != "" {
		title := fmt.Sprintf("%s, by %s against %s", g.Setup, g.Factor, LevelWords(g.Rows[0], g.Rows[0].Reference))
		if g.Cards > 1 {
			title += ", on " + lists.Count(g.Cards, "card")
		}
		return title
	}
	if g.GPUUUID == AllCards {
		title := fmt.Sprintf("%s, across %s", g.Setup, lists.Count(g.Cards, "card"))
		if g.FaultyCards > 0 {
			title += ", without the faulty ones"
		}
		return title
	}
	title, runs := fmt.Sprintf("%s, %s", g.Setup, lists.Count(g.Rounds, "round")), 0
	for _, r := range g.Rows {
		runs = max(runs, r.Runs)
	}
	if runs > 1 {
		title += " in " + lists.Count(runs, "run")
	}
	return title
}

// ControlMattersPct is the least difference that fails an A/A control.
const ControlMattersPct = 0.1

// LevelWords gives a row's Level or Reference for a person, with its unit if it has one.
func LevelWords(r Row, level string) string {
	if _, err := strconv.ParseFloat(level, 64); err != nil || r.Level == r.Label {
		return level
	}
	return level + map[string]string{r.PowerLimitW.String(): " W", r.TempSetting: " °C"}[r.Level]
}

// Name is a row's pattern, with its level if it has one.
func Name(r Row) string {
	if r.Level == "" {
		return r.Pattern
	}
	return r.Pattern + ", " + LevelWords(r, r.Level)
}

// Against names what a row is compared with.
func Against(r Row) string { return cmp.Or(LevelWords(r, r.Reference), r.Baseline) }

// IsReference reports the row that the others are compared with.
func IsReference(r Row) bool {
	return r.Pattern == r.Baseline || r.Level != "" && r.Level == r.Reference
}

// AboveLimit describes trials that ended before the card had brought its power down, or is empty. Longer ones stay
// within 2% of the limit, and steady ones wait for it.
func AboveLimit(rows []Row) string {
	const mostShare = 1.03
	for _, r := range rows {
		if limitW := r.PowerLimitW.Value; r.Protocol != results.ProtocolSteady && limitW > 0 && r.PowerW.Value > mostShare*limitW {
			return fmt.Sprintf("%s drew %.0f W under a limit of %g W, which takes longer to hold than a trial lasted",
				r.Pattern, r.PowerW.Value, limitW)
		}
	}
	return ""
}
