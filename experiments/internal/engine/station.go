package engine

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/protocol"
	"github.com/flipwatt/flipwatt/experiments/internal/recorder"
	"github.com/flipwatt/flipwatt/experiments/internal/thermal"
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
	gate *thermal.Gate
	// residents is how many processes were on a shared card before the first command, and 0 on any other.
	residents int64

	// These are of the present trial.
	shared     results.Trial
	others     bool // another process was on the card
	startS     float64
	reportedS  float64       // when the progress last had the job's energy
	job        *recorder.Job // nil unless a command is being measured
	firstTrial int
	rows       []results.Trial
	phases     []analysis.Phase // of the rows after the first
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
	if s.die.Heat == nil {
		return s.recorder.Rest(d)
	}
	return s.die.Heat(moderateHeat, d)
}

func (s *station) warm(temp campaign.Temperature, trials int) (err error) {
	s.gate, err = protocol.WarmUp(s.die, s.recorder, s.progress, temp, thermal.Rehearsal{Run: s.moderateLoad})
	s.progress.Total = trials
	return err
}

// share stands in for warm on a card that others use. They may be busy at any time, so it has no idle power.
func (s *station) share(trials int) {
	s.residents, s.progress.Total = max(1, s.sensor.Processes().Value), trials
	s.gate = thermal.OpenGate(s.die)
}

func (s *station) othersPresent() bool {
	return s.recorder.OthersPresent() && s.sensor.Processes().Value > s.residents
}

func (s *station) passGate(shared results.Trial) error {
	s.shared, s.others = shared, s.othersPresent()
	startC, inBand, err := s.gate.Pass()
	if s.shared.TempTargetC, s.shared.TempStartC = s.die.TargetC, startC; !inBand {
		s.shared.Flags = append(s.shared.Flags, results.FlagOutsideBand)
	}
	return err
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

// at puts seconds since the command's start on the card's clock.
func (s *station) at(seconds float64) float64 { return math.Round((s.startS+seconds)*1e6) / 1e6 }

// follow stores marks, and takes the card to a time since the command's start. A real clock is never behind, and a
// simulated one moves only when told to.
func (s *station) follow(elapsedS float64, marks []results.Mark) error {
	if s.job != nil {
		marks = slices.Clone(marks)
		for i := range marks {
			m := &marks[i]
			m.Round, m.Pattern, m.AtS = s.shared.Round, s.shared.Pattern, s.at(m.AtS)
			s.job.Mark(*m)
		}
		if err := s.dir.out.AppendMarks(marks); err != nil {
			return err
		}
	}
	const sliceS = 1
	for {
		leftS := s.startS + elapsedS - s.recorder.NowS()
		s.clock.Sleep(recorder.Duration(min(leftS, sliceS)))
		var err error
		if s.job == nil {
			err = s.recorder.Collect()
		} else {
			err = s.job.Follow(s.startS + elapsedS - max(0, leftS-sliceS))
		}
		if err != nil || leftS <= sliceS {
			return err
		}
	}
}

// report shows the job's progress. Its energy is summed once a second, which costs the program less.
func (s *station) report() error {
	if nowS := s.recorder.NowS(); s.job != nil && nowS-max(s.startS, s.reportedS) >= 1 {
		s.progress.EnergyJ, s.progress.JPerUnit = s.job.SoFar(nowS)
		s.reportedS = nowS
	}
	return s.recorder.Tick()
}

// end ends the job, and describes it in a row for the command and one for each of its phases that is sound.
func (s *station) end(tookS float64, stopped bool) error {
	s.progress.EnergyJ, s.progress.JPerUnit = results.Float{}, results.Float{}
	if err := s.job.End(s.at(tookS), s.dir.out.Dir()); err != nil {
		return err
	}
	if s.others || s.othersPresent() {
		s.shared.Flags = append(s.shared.Flags, results.FlagOtherProcess)
	}
	if stopped {
		s.shared.Flags = append(s.shared.Flags, results.FlagStopped)
	}
	s.rows, s.phases = []results.Trial{s.shared}, nil
	s.job.Describe(&s.rows[0])
	for _, workload := range s.job.Workloads[1:] {
		if row, phase := s.shared, s.job.Phase(workload); !phase.Spoilt {
			row.Workload = workload
			s.job.Describe(&row)
			s.rows, s.phases = append(s.rows, row), append(s.phases, phase)
		}
	}
	s.job.Close()
	s.job = nil
	return nil
}

// store writes the rows.
func (s *station) store() (err error) {
	for i := 0; i < len(s.rows) && err == nil; i++ {
		s.rows[i].Trial = s.firstTrial + i
		err = s.dir.append(s.rows[i])
	}
	s.progress.Done++
	return cmp.Or(err, s.recorder.Collect())
}
