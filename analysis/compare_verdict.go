package analysis

import (
	"math"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/results"
)

// The values of ComparedFigure.Verdict. A figure without a better direction is the same or differs.
const (
	verdictSame      = "same"
	verdictDiffers   = "differs"
	verdictBetter    = "better"
	verdictWorse     = "worse"
	verdictRegressed = "regressed" // worse by more than the threshold
	verdictNoise     = "within_noise"
	verdictOnce      = "taken_once"
	verdictTooThin   = "too_thin" // the interval is missing, or reaches past the threshold
	verdictOnlyA     = "only_a"
	verdictOnlyB     = "only_b"
	verdictUnknown   = "unknown" // both sides have the figure, and one holds no number for it
)

// noisePct is the largest change that gets no verdict. It is a convention: one run a side cannot
// show how far a figure moves by itself.
const noisePct = 2

// takenOnce lists, by suite, the tests that time one call. The state of the driver and of the host's
// caches moves such a time by more than any useful threshold.
var takenOnce = map[string][]string{
	results.PerfSuite: {"init", "malloc_first", "launch_first"},
	"validate":        {"upload-pageable", "download-pageable"},
}

// slack keeps a figure that is exactly at a limit within it.
const slack = 1 + 1e-9

// judge gives the verdict on a figure that both sides have. A threshold below noisePct still holds,
// since the user may know the figures to be steadier than that.
func (f ComparedFigure) judge(thresholdPct results.Float) string {
	switch change := math.Abs(f.loss()); {
	case !f.A.Known || !f.B.Known:
		return verdictUnknown
	case change == 0:
		return verdictSame
	case f.Better == "":
		return verdictDiffers
	case slices.Contains(takenOnce[f.Suite], f.Test):
		return verdictOnce
	case change <= f.resolution()*slack:
		return verdictNoise
	case f.isPast(thresholdPct):
		return verdictRegressed
	case 100*change <= noisePct*math.Abs(f.A.Value)*slack:
		return verdictNoise
	case f.loss() < 0:
		return verdictBetter
	default:
		return verdictWorse
	}
}

// loss is by how much B is worse than A, in the figure's unit.
func (f ComparedFigure) loss() float64 {
	if f.Better == "higher" {
		return f.A.Value - f.B.Value
	}
	return f.B.Value - f.A.Value
}

func (f ComparedFigure) isPast(thresholdPct results.Float) bool {
	return thresholdPct.Known && 100*f.loss() > thresholdPct.Value*math.Abs(f.A.Value)*slack
}

// resolution is the step to which PERF lines round a time: two times one step apart may be all but equal.
func (f ComparedFigure) resolution() float64 {
	switch {
	case f.Suite != results.PerfSuite || f.Unit != "ms":
		return 0
	case f.Test == "copy":
		return 0.0001
	default:
		return 0.001
	}
}

// betterDirection follows from the unit: rates should be high, times and energies low. The rest
// only describe. That takes in watts, which rise when the same work is done sooner, and cycles,
// which the original's clock probe counts around a loop that its compiler removed.
func betterDirection(m results.Metric) string {
	unit := strings.ToLower(m.Unit)
	numerator, _, _ := strings.Cut(unit, "/")
	switch base := strings.TrimLeft(numerator, "kmuµμnp"); {
	case strings.HasSuffix(unit, "/s"), strings.HasSuffix(unit, "flops"),
		unit == "%" && strings.Contains(m.Metric, "peak"):
		return "higher"
	case base == "s", base == "j":
		return "lower"
	default:
		return ""
	}
}
