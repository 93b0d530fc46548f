package engine

import (
	"cmp"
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
	// EnergyJ and JPerUnit are those of a measured program so far.
	EnergyJ, JPerUnit results.Float
	// Done of Total trials are finished.
	Done, Total int
	// Left is the time that the remaining trials should take, or 0 if that is unknown.
	Left time.Duration
	// Warning is a sentence for the user, and comes once.
	Warning string
	// Note is whole lines for the user, and comes once: which data of their files goes in, or where marks can go.
	Note string
	// MovedTo is set at the end if the run directory was renamed meanwhile, and is its new name.
	MovedTo string
}

// A reporter keeps the Progress of a session and passes it on.
type reporter struct {
	Progress
	observe func(Progress)
	targetC *results.Float // the thermostat's
	first   *firstTrial    // nil until the trials at this temperature begin
}

// A firstTrial is when a session's trials at one temperature began, and how many were done by then.
type firstTrial struct {
	at   time.Duration
	done int
}

// Enter reports a phase outside the trials.
func (r *reporter) Enter(phase string) {
	r.Left, r.first = 0, nil
	r.report(phase)
}

// trial reports a trial, with the time left: from the guess for one trial until there is a pace to go by.
func (r *reporter) trial(phase string, now, perTrial time.Duration) {
	const enough = 3
	if r.first == nil {
		r.first = &firstTrial{now, r.Done}
	}
	if n := r.Done - r.first.done; n >= enough || (n > 0 && perTrial == 0) {
		perTrial = (now - r.first.at) / time.Duration(n)
	}
	r.Left = time.Duration(r.Total-r.Done) * perTrial
	r.report(phase)
}

func (r *reporter) sample(s results.Sample) {
	r.TempC = results.Some(s.TempC.Float64())
	r.PowerW = results.Some(cmp.Or(s.PowerInstantMW, s.PowerAvgMW).Float64() / 1000)
	r.report(r.Phase)
}

func (r *reporter) report(phase string) {
	if r.Phase, r.TargetC = phase, *r.targetC; r.observe != nil {
		r.observe(r.Progress)
	}
	r.Warning, r.Note = "", ""
}
