package between

import (
	"time"

	"github.com/flipwatt/flipwatt/results"
)

// assumed has the term of each protocol. docs/benchmarks.md gives the measurements behind it.
var assumed = map[string]Term{
	results.ProtocolSteady: {
		Percent: Spread{0.60, 0.06}, Watts: Spread{0.60, 0.06}, LevelPct: 0.75, DF: 12, MemoryS: 180},
	results.ProtocolGated: {
		Percent: Spread{0.40, 0.015}, Watts: Spread{0.35, 0.015}, LevelPct: 0.5, DF: 12, MemoryS: 180},
	results.ProtocolInterleaved: {
		Percent: Spread{0.35, 0.03}, Watts: Spread{0.31, 0.03}, LevelPct: 0.5, DF: 12, MemoryS: 180},
}

// costsPct is the standard deviation between runs of an atlas's costs, and heldCostsPct that of atlases whose
// temperature was held by heat and rest.
const costsPct, heldCostsPct = 1.2, 0.5

// LongestShortTrialS bounds the mean length of trial for which the interleaved term was measured.
const LongestShortTrialS = 0.7

// For returns the term, under a setting, of a protocol whose trials last trialS on average.
// Long interleaved trials, and a protocol without its own term, take that of gated.
func For(protocol string, trialS float64, s Setting) Term {
	t, known := assumed[protocol]
	if !known || protocol == results.ProtocolInterleaved && trialS > LongestShortTrialS {
		t = assumed[results.ProtocolGated]
	}
	return s.apply(t)
}

// ForCosts returns the term of an atlas's costs under a setting. Only Watts, DF and MemoryS apply.
func ForCosts(protocol string, s Setting) Term {
	t := Term{Watts: Spread{SharePct: costsPct}, DF: 12, MemoryS: 180}
	if protocol == results.ProtocolInterleaved {
		t.Watts.SharePct = heldCostsPct
	}
	return s.apply(t)
}

// Pause is the time between two runs after which they share less than a fifth of their variation.
func (s *Setting) Pause() time.Duration {
	return time.Duration(For(results.ProtocolSteady, 0, *s).MemoryS * 5 / 3 * float64(time.Second))
}
