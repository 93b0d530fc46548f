package analysis

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/diagnose"
	"github.com/flipwatt/flipwatt/analysis/internal/grid"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/analysis/internal/table"
	"github.com/flipwatt/flipwatt/results"
)

// A Verdict is the outcome of holding differences against a threshold. It passes only if it has no failure and no doubt.
type Verdict struct {
	ThresholdPct results.Float `json:"threshold_pct"`
	// Outcome is pass, fail or cannot_tell.
	Outcome string `json:"outcome"`
	// Failures say what is past the threshold or wrong, and Doubts what the data cannot tell and what would decide it.
	Failures []string `json:"failures"`
	Doubts   []string `json:"doubts"`
	// Unfinished is set if a run lacks some of its planned trials.
	Unfinished bool `json:"-"`

	// open counts the doubts that more rounds can settle.
	open int
}

// The values of Verdict.Outcome.
const (
	outcomePass       = "pass"
	outcomeFail       = "fail"
	outcomeCannotTell = "cannot_tell"
)

func newVerdict(thresholdPct results.Float) *Verdict {
	return &Verdict{ThresholdPct: thresholdPct, Outcome: outcomePass, Failures: []string{}, Doubts: []string{}}
}

func (v *Verdict) fail(format string, args ...any) {
	v.Outcome, v.Failures = outcomeFail, append(v.Failures, fmt.Sprintf(format, args...))
}

func (v *Verdict) doubt(format string, args ...any) {
	if v.Doubts = append(v.Doubts, fmt.Sprintf(format, args...)); v.Outcome == outcomePass {
		v.Outcome = outcomeCannotTell
	}
}

// judgeLead gives the word for a difference, from its interval at a level of alpha. It says only what the whole
// interval shows.
func judgeLead(lead summary.Lead, thresholdPct results.Float, alpha float64) string {
	half := stats.Estimate{SE: lead.SE, DF: lead.DF}.HalfWidthAt(alpha) // NaN if there is no interval
	switch lowPct, highPct := lead.Pct.Float64()-half, lead.Pct.Float64()+half; {
	case lowPct > thresholdPct.Float64():
		return verdictRegressed
	case math.IsNaN(highPct) || highPct > thresholdPct.Float64():
		return verdictTooThin
	case lowPct > 0:
		return verdictWorse
	case highPct < 0:
		return verdictBetter
	}
	return verdictNoise
}

// refuseMismatches fails work that was computed wrongly, whatever it cost.
func (v *Verdict) refuseMismatches(where string, d *dataset.Dataset) {
	if n := d.LeftOut[results.FlagMismatch]; n > 0 {
		v.fail("%sverification found wrong words in %s", where, lists.Count(n, "trial"))
	}
}

// spoiling are the flags of trials whose energy is not the work's own.
var spoiling = []string{results.FlagLateMarks, results.FlagOtherProcess, results.FlagSensorFault}

// distrusts adds a doubt, under a name, if some rows cannot decide anything.
func (v *Verdict) distrusts(name string, rows []Row) bool {
	for _, flag := range spoiling {
		if slices.ContainsFunc(rows, func(r Row) bool { return strings.Contains(r.Flags, flag) }) {
			v.doubt("%s: %s", name, diagnose.FlagMeaning(flag))
			return true
		}
	}
	return false
}

// note adds a row, under a name, if its word keeps the verdict from passing.
func (v *Verdict) note(name string, r Row, word string) {
	size := grid.Interval(r.Lead.Pct.Float64(), r.Lead.HighPct.Float64()-r.Lead.Pct.Value)
	if r.Lead.PerElement {
		size += " for each element"
	}
	switch {
	case word == verdictRegressed:
		v.fail("%s: energy is %s, which is past the threshold of %s%%", name, size, v.ThresholdPct)
	case word != verdictTooThin:
	case !r.Lead.Pct.Known:
		v.doubt("%s: there is no difference in energy for equal work to hold against the threshold", name)
	default:
		v.doubt("%s: cannot tell whether %s is within %s%%. %s", name, size, v.ThresholdPct, whatDecides(r, v.ThresholdPct.Value))
	}
}

// whatDecides says how many more rounds, runs or cards would take a row's interval off the threshold, if the
// difference stayed as it is.
func whatDecides(r Row, thresholdPct float64) string {
	const mostFactor = 100
	lead := r.Lead
	switch {
	case lead.OtherCards && !lead.HighPct.Known:
		return "The sides ran on different cards: one run of both on the same card would give an interval"
	case !lead.HighPct.Known:
		return "One round gives no interval: 2 more rounds would"
	}
	// The variance has to shrink to this share. The degrees of freedom grow too, which is left as a margin.
	share := stats.Square((thresholdPct - lead.Pct.Value) / (lead.HighPct.Value - lead.Pct.Value))
	more := func(have int, factor float64, noun string) string {
		return "About " + strings.Replace(lists.Count(max(1, int(math.Ceil(float64(have)*(factor-1)))), noun), " ", " more ", 1)
	}
	switch roundsFactor := lead.RoundsShare / (share - 1 + lead.RoundsShare); {
	case share < 1.0/mostFactor:
		return "It is so close to the threshold that no reasonable number of rounds or runs would decide"
	case r.GPUUUID == AllCards:
		return more(r.N, 1/share, "card") + " would decide"
	case roundsFactor > 0 && roundsFactor < 10/share:
		return more(r.N, roundsFactor, "round") + " would decide"
	}
	return more(r.Runs, 1/share, "run") + " of each side, minutes apart, would decide; more rounds would not"
}

// Err is nil if the verdict is a pass, or is nil itself. If the data cannot tell, it is a results.Undecided error.
func (v *Verdict) Err() error {
	switch {
	case v == nil || v.Outcome == outcomePass:
		return nil
	case v.Outcome == outcomeFail:
		return errors.New(strings.Join(abridged(v.Failures), "\n"))
	}
	return results.Undecided.Errorf("%s", strings.Join(abridged(v.Doubts), "\n"))
}

func abridged(reasons []string) []string {
	const most = 10
	if len(reasons) > most {
		return append(reasons[:most:most], fmt.Sprintf("and %d more", len(reasons)-most))
	}
	return reasons
}

// headline is the outcome alone, for where Err gives the reasons. Without a threshold there is none.
func (v *Verdict) headline() []table.Sheet {
	if v == nil || !v.ThresholdPct.Known {
		return nil
	}
	return []table.Sheet{{Title: fmt.Sprintf(map[string]string{
		outcomePass:       "PASS: everything is within the threshold of %s%%",
		outcomeFail:       "FAIL at the threshold of %s%%",
		outcomeCannotTell: "CANNOT TELL whether everything is within the threshold of %s%%",
	}[v.Outcome], v.ThresholdPct)}}
}

// sheet is the outcome with its reasons.
func (v *Verdict) sheet() []table.Sheet {
	sheets := v.headline()
	if err := v.Err(); err != nil {
		sheets = append(sheets, table.Sheet{Notes: strings.Split(err.Error(), "\n")})
	}
	return sheets
}
