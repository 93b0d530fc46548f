// Package protocol decides what runs when: the warm-up, the rounds, and the steps of a trial. It holds
// no sensor, heater or file, and asks the engine's other parts for those. Each protocol is one file.
package protocol

import (
	"cmp"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/bench"
	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/recorder"
	"github.com/flipwatt/flipwatt/experiments/internal/thermal"
	"github.com/flipwatt/flipwatt/results"
)

// A Directory knows which round is next at a temperature, as plan.Ledger does, and stores rows durably.
type Directory interface {
	Next(temp campaign.Temperature) (cell, round int, err error)
	// Store starts writing a row once the one before is on disk, and Flush waits for it.
	Store(row results.Trial) error
	Flush() error
	// NoteHoldable records the range of targets that can be held, on a card that has missed one.
	NoteHoldable(rangeC []float64)
}

// A Bench is a bench.Bench.
type Bench interface {
	Rehearse(d time.Duration) error
	Load(cell int, slot plan.Slot) (results.BitStats, error)
	Run(judge bench.Judge) (bench.Work, error)
	Verify() (results.Int, error)
}

// A Reporter tells the user which phase has begun.
type Reporter interface{ Enter(phase string) }

// Parts are what a protocol works with. Its estimates need only the plan.
type Parts struct {
	Plan      *plan.Plan
	Recorder  *recorder.Recorder
	Die       *thermal.Die
	Directory Directory
	Bench     Bench
	Reporter  Reporter
	// TensorLoad keeps the tensor cores busy. It is nil if no setting heats the card.
	TensorLoad recorder.Load
	// Announce is called before each trial, with a guess at its time.
	Announce func(round, order int, guess time.Duration)
}

// A Protocol measures the rounds of a plan.
type Protocol interface {
	// Prepare follows the load of the sensors' test. It fails if they cannot measure the plan's window.
	Prepare() error
	// Warm readies the card for a temperature setting.
	Warm(temp campaign.Temperature) error
	// Round measures one round of a cell there.
	Round(temp campaign.Temperature, cell, round int) error
	// Order is that of the slots in a round, unless the power limit calls for another.
	Order(round int) []int
	// Times estimates a setting on an H100.
	Times(temp campaign.Temperature) Times
}

// Times are the usual ones on a warm card, and the most on one that is hard to hold or meets its power limit.
// The most for a trial is 0 if there is no useful bound.
type Times struct{ Window, Trial, MostTrial, WarmUp, MostWarmUp time.Duration }

// New returns the protocol that the plan names.
func New(p *Parts) Protocol {
	if p.Plan.Protocol == results.ProtocolGated {
		return &gated{Parts: p}
	}
	return &steady{Parts: p, atLimit: map[load]bool{}, surveyed: map[int]bool{}}
}

// Run measures what is left of the plan.
func (p *Parts) Run(protocol Protocol) (err error) {
	defer func() { err = cmp.Or(p.Directory.Flush(), err) }()
	for _, temp := range p.Plan.Temperatures {
		cell, round, err := p.Directory.Next(temp)
		if cell >= 0 {
			err = protocol.Warm(temp)
		}
		for cell >= 0 && err == nil {
			if err = protocol.Round(temp, cell, round); err == nil {
				cell, round, err = p.Directory.Next(temp)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// What an H100 needs, for estimates.
const (
	startTime     = 3 * time.Second // the driver, the performance suite and the sensors' test
	calibrateTime = 120 * time.Millisecond
	idleTime      = 600 * time.Millisecond
)

// Estimate returns the time of a whole plan, as Times does for its parts.
func Estimate(p *plan.Plan) (usual, most time.Duration) {
	protocol, trials := New(&Parts{Plan: p}), trialsAtOne(p)
	usual = startTime + time.Duration(len(p.Cells))*calibrateTime
	most, bounded := usual, true
	for _, temp := range p.Temperatures {
		t := protocol.Times(temp)
		usual, most = usual+t.WarmUp+idleTime+trials*t.Trial, most+t.MostWarmUp+idleTime+trials*t.MostTrial
		bounded = bounded && t.MostTrial > 0
	}
	if !bounded {
		return usual, 0
	}
	return usual, most
}

// trialsAtOne counts the trials at one temperature, as a factor for times.
func trialsAtOne(p *plan.Plan) time.Duration { return time.Duration(p.Trials() / len(p.Temperatures)) }

// rehearsal is the campaign's own load, for trials that each take the given time.
func (p *Parts) rehearsal(trial time.Duration) thermal.Rehearsal {
	return thermal.Rehearsal{Run: p.Bench.Rehearse, Length: trialsAtOne(p.Plan) * trial}
}
