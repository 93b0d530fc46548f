package plan

import (
	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

// leastPairs is the fewest rounds whose spread says anything, and the fewest rounds of confirmation.
const leastPairs = 4

// A stopper decides when the differences of one cell on one card are tight enough.
//
// Stopping at the first tight interval would favour rounds that happened to agree, and the intervals
// would be too narrow. So the first tight interval only sets a goal, half as many rounds again, and
// the interval has to be tight at or after that goal.
type stopper struct {
	betweenRuns  analysis.BetweenRuns
	diffs        map[string]*analysis.Difference
	rounds, goal int
	// lacksEnergy says that most rounds give some pattern no energy, so that more rounds will not help.
	done, lacksEnergy bool
}

func (s *stopper) add(round []results.Trial, baseline string, precisionPct float64) {
	var reference results.Trial
	for _, t := range round {
		if t.Operands() == baseline {
			reference = t
		}
	}
	s.rounds++
	tight, fewest := true, s.rounds
	for _, t := range round {
		if t.Operands() == baseline {
			continue
		}
		if s.diffs[t.Operands()] == nil {
			s.diffs[t.Operands()] = &analysis.Difference{BetweenRuns: s.betweenRuns}
		}
		fewest = min(fewest, s.diffs[t.Operands()].Add(t, reference))
		tight = tight && fewest >= leastPairs && s.diffs[t.Operands()].Settled(precisionPct)
	}
	if tight && s.goal == 0 {
		s.goal = s.rounds + max(leastPairs, s.rounds/2)
	}
	s.done, s.lacksEnergy = tight && s.rounds >= s.goal, s.rounds > 5*leastPairs && 2*fewest < s.rounds
}
