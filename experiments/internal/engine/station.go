package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/child"
	"github.com/flipwatt/flipwatt/experiments/internal/protocol"
	"github.com/flipwatt/flipwatt/experiments/internal/recorder"
	"github.com/flipwatt/flipwatt/results"
)

// moderateHeat is the heater level whose temperature --temp auto holds for commands. Their own load
// is unknown, and comes between spells of start-up in which the card cools.
const moderateHeat = 0.35

// A station is one card's part in measuring commands.
type station struct {
	*session
	// work feeds the goroutine that makes the card's calls, since a CUDA context belongs to a thread.
	work chan func()
	// lost is why the card has left the measurement.
	lost error

	// These are of the present trial.
	shared     results.Trial
	others     bool // another process was on the card
	startS     float64
	job        *recorder.Job // nil unless a command is being measured
	firstTrial int
	rows       []results.Trial
}

func newStation(ctx context.Context, opts Options) *station {
	s := &station{session: newSession(ctx, opts, 0), work: make(chan func())}
	go func() {
		for do := range s.work {
			do()
		}
	}()
	return s
}

// prepare makes a CUDA context only if there is a temperature to hold.
func (s *station) prepare(temp campaign.Temperature, m results.Manifest) error {
	if temp.Mode != campaign.TempOff {
		if err := s.openDevice(); err != nil {
			return err
		}
	}
	if err := s.openSensor(); err != nil {
		return err
	}
	if err := s.openHeaters(temp); err != nil {
		return err
	}
	if err := s.testSensor(s.moderateLoad); err != nil {
		return err
	}
	return s.begin(m)
}

// moderateLoad leaves the card idle if there is no heater.
func (s *station) moderateLoad(d time.Duration) error {
	if s.thermostat.Heat == nil {
		return s.recorder.Rest(d)
	}
	return s.thermostat.Heat(moderateHeat, d)
}

func (s *station) warm(temp campaign.Temperature, trials int) error {
	err := protocol.WarmUp(s.thermostat, s.recorder, s.progress, temp, 0, s.moderateLoad)
	s.progress.Total = trials
	return err
}

func (s *station) passGate(shared results.Trial) error {
	s.shared, s.others = shared, s.recorder.OthersPresent()
	return s.thermostat.Pass(&s.shared)
}

// rest comes before a command, so that the ticks which straddle its start hold nothing else.
func (s *station) rest() error {
	return s.recorder.Quietly(func() error { return s.recorder.Rest(recorder.Duration(s.recorder.Trace.MarginS())) })
}

// start is called as the command starts, for all cards from one goroutine.
func (s *station) start(measured bool) {
	if s.startS = s.recorder.NowS(); measured {
		s.job = s.recorder.StartJob(s.startS, s.shared.TempStartC)
	}
}

// follow takes the card to a time since the command's start. A real clock is never behind, and a simulated one moves
// only when told to.
func (s *station) follow(elapsed time.Duration, marks []child.Mark) error {
	const slice = time.Second
	for {
		left := recorder.Duration(s.startS-s.recorder.NowS()) + elapsed
		s.clock.Sleep(min(left, slice))
		if s.job == nil {
			if err := s.recorder.Collect(); err != nil || left <= slice {
				return err
			}
			continue
		}
		reached := elapsed - max(0, left-slice)
		for ; len(marks) > 0 && (marks[0].At <= reached || left <= slice); marks = marks[1:] {
			s.job.Mark(marks[0].Phase, s.startS+marks[0].At.Truncate(time.Microsecond).Seconds())
		}
		if err := s.job.Follow(s.startS + reached.Seconds()); err != nil || left <= slice {
			return err
		}
	}
}

// store ends the job, and writes a row for it and one for each of its phases.
func (s *station) store(took time.Duration, phases []child.Phase) error {
	if err := s.job.End(s.startS + took.Seconds()); err != nil {
		return err
	}
	if s.others || s.recorder.OthersPresent() {
		s.shared.Flags = append(s.shared.Flags, results.FlagOtherProcess)
	}
	rows := []results.Trial{s.shared}
	s.job.Describe(&rows[0])
	for _, p := range phases {
		row := s.shared
		row.Workload, row.Repeats, row.Units = "phase:"+p.Name, results.Some(p.Repeats), p.Units
		s.job.DescribePhase(&row, p.Name)
		row.JPerUnit = results.Some(row.EnergyJ.Float64() / row.Units.Float64())
		rows = append(rows, row)
	}
	s.job.Close()
	s.job = nil
	var err error
	for i := 0; i < len(rows) && err == nil; i++ {
		rows[i].Trial = s.firstTrial + i
		err = s.dir.append(rows[i])
	}
	s.rows, s.progress.Done = rows, s.progress.Done+1
	return cmp.Or(err, s.recorder.Collect())
}
