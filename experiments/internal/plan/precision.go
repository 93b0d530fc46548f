package plan

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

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
	diffs        map[string]*moments
	rounds, goal int
	done         bool
}

func (s *stopper) add(round []results.Trial, baseline string, precisionPct float64) {
	var baselineJ float64
	for _, t := range round {
		if t.Pattern == baseline {
			baselineJ = t.EnergyJ.Float64()
		}
	}
	s.rounds++
	tight := true
	for _, t := range round {
		if t.Pattern == baseline {
			continue
		}
		if s.diffs[t.Pattern] == nil {
			s.diffs[t.Pattern] = &moments{}
		}
		diffs := s.diffs[t.Pattern]
		if diffPct := results.Some(100 * (t.EnergyJ.Float64()/baselineJ - 1)); diffPct.Known {
			diffs.add(diffPct.Value)
		}
		tight = tight && diffs.n >= leastPairs && diffs.halfWidth() <= precisionPct
	}
	if tight && s.goal == 0 {
		s.goal = s.rounds + max(leastPairs, s.rounds/2)
	}
	s.done = tight && s.rounds >= s.goal
}

// hopeless reports that most rounds give some pattern no energy, so that more rounds will not help.
func (s *stopper) hopeless() bool {
	for _, diffs := range s.diffs {
		if s.rounds > 5*leastPairs && 2*diffs.n < float64(s.rounds) {
			return true
		}
	}
	return false
}

// moments holds a running mean and sum of squared deviations.
type moments struct{ n, mean, squares float64 }

func (m *moments) add(x float64) {
	m.n++
	d := x - m.mean
	m.mean += d / m.n
	m.squares += d * (x - m.mean)
}

func (m *moments) halfWidth() float64 {
	return distuv.StudentsT{Sigma: 1, Nu: m.n - 1}.Quantile(0.975) * math.Sqrt(m.squares/(m.n-1)/m.n)
}
