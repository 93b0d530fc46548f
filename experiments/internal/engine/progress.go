package engine

import (
	"time"

	"github.com/flipwatt/flipwatt/results"
)

// Progress is the state of the measurement on one card.
type Progress struct {
	// Card is the CUDA ordinal.
	Card      int
	Simulated bool
	// Phase is a few words for a person, such as "warming" or "round 3 of 12".
	Phase                  string
	TempC, TargetC, PowerW results.Float
	// Done of Total trials are finished.
	Done, Total int
	// Left is the time that the remaining trials should take, or 0 if that is unknown.
	Left time.Duration
}

// pacing is where the trials stood when this session's first one at this temperature began.
type pacing struct {
	known bool
	at    time.Duration
	done  int
}

// enter reports a phase.
func (s *session) enter(phase string) {
	s.progress.Phase = phase
	s.report()
}

// expect estimates the time left: from the guess for one trial until there is a pace to go by.
func (s *session) expect(perTrial time.Duration) {
	const enough = 3
	p := &s.progress
	if !s.pacing.known {
		s.pacing = pacing{true, s.clock.Now(), p.Done}
	}
	if n := p.Done - s.pacing.done; n >= enough || (n > 0 && perTrial == 0) {
		perTrial = (s.clock.Now() - s.pacing.at) / time.Duration(n)
	}
	p.Left = time.Duration(p.Total-p.Done) * perTrial
}

func (s *session) report() {
	if s.Observe == nil {
		return
	}
	if len(s.recent) > 0 {
		last := s.recent[len(s.recent)-1]
		powerMW := last.PowerInstantMW
		if !powerMW.Known {
			powerMW = last.PowerAvgMW
		}
		s.progress.TempC, s.progress.PowerW = results.Some(last.TempC.Float64()), results.Some(powerMW.Float64()/1000)
	}
	s.Observe(s.progress)
}
