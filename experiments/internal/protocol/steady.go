package protocol

import (
	"fmt"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/bench"
	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/recorder"
	"github.com/flipwatt/flipwatt/experiments/internal/thermal"
	"github.com/flipwatt/flipwatt/results"
)

// The windows that the protocol chooses, where the card's sensors can measure them.
const (
	usualWindow = 300 * time.Millisecond
	// limitWindow holds five of the limiter's swings, of which a ripple always remains.
	limitWindow = 4500 * time.Millisecond
)

const (
	// rehearsalTime of the baseline comes before a setting's first trial. A load that starts on idle memory can settle
	// 3 W lower than it does in all its later trials.
	rehearsalTime = 750 * time.Millisecond
	// After its tensor cores have worked, an H100's clock lands on the reported one or, at a higher voltage, 0.75% above.
	// It stays there for minutes. Another tensorTime makes it land anew, which is tried up to mostLandings in all.
	tensorTime, mostLandings = 300 * time.Millisecond, 3
	raisedClock              = 1.004
)

// steady measures what a long job would draw: each load runs until it is steady, and on through its window.
// Trials follow each other without a gap, unless a temperature is held.
type steady struct {
	*Parts
	hold        *thermal.Hold // nil unless the setting holds
	wPerC       results.Float
	unrehearsed bool

	surveyed    map[int]bool // by cell
	atLimit     map[load]bool
	lastAtLimit bool
}

// A load is a slot in a cell.
type load struct{ cell, slot int }

func (s *steady) Prepare() error {
	err := s.Recorder.AllowShortWindows()
	if err != nil || !s.Plan.WindowGiven() || s.Plan.Window >= s.Recorder.LeastTrial() {
		return err
	}
	return s.Recorder.CheckWindow(s.Plan.Window)
}

func (s *steady) Warm(temp campaign.Temperature) (err error) {
	if temp.Mode != campaign.TempOff && s.Plan.HasParts() {
		s.Reporter.Enter("measuring leakage")
		s.wPerC, err = s.Recorder.MeasureLeakage(func(d time.Duration) error { return s.Die.Heat(1, d) })
	}
	if s.hold, s.Die.TargetC = nil, (results.Float{}); temp.Holds() && err == nil {
		s.Reporter.Enter("warming")
		s.hold, err = thermal.NewHold(s.Die, temp, s.rehearsal(s.Times(temp).Trial))
	}
	if err != nil {
		return err
	}
	s.unrehearsed = temp.Mode == campaign.TempAuto && s.Plan.Rounds > 1
	s.Reporter.Enter("measuring idle power")
	return s.Recorder.MeasureIdle()
}

// Order begins each of the design's squares at its last row. With the default seed and patterns, that puts zeros
// furthest from random data, whose heat lingers.
func (s *steady) Order(round int) []int {
	n := len(s.Plan.Slots)
	return plan.Order(n, round/n*n+(round+n-1)%n, s.Plan.Seed)
}

// Round lets each row reach the disk while the next trial runs.
func (s *steady) Round(temp campaign.Temperature, cell, round int) error {
	if err := s.survey(cell); err != nil {
		return err
	}
	if err := s.rehearse(cell); err != nil {
		return err
	}
	order := s.keepAtLimit(cell, s.Order(round))
	sharedBefore := s.Recorder.OthersPresent()
	for i, slot := range order {
		at := s.place(temp, cell, round, i, slot, s.trialTime(temp, s.meetsLimit(cell)))
		row, err := s.trial(at, load{cell, slot})
		if err != nil {
			return err
		}
		sharedAfter := s.Recorder.OthersPresent()
		flag(&row, results.FlagOtherProcess, sharedBefore || sharedAfter)
		if err := s.finish(row); err != nil {
			return err
		}
		sharedBefore = sharedAfter
	}
	return nil
}

// survey finds out, before a cell's first round, which of its loads meet the power limit. A single round gains
// nothing from that.
func (s *steady) survey(cell int) error {
	if s.surveyed[cell] || s.Plan.Rounds == 1 {
		return nil
	}
	s.surveyed[cell] = true
	for slot := range s.Plan.Slots {
		if _, err := s.Bench.Load(cell, s.Plan.Slots[slot]); err != nil {
			return err
		}
		atLimit, err := s.Recorder.Glance(func(d time.Duration) (mhz float64, err error) {
			work, err := s.Bench.Run(bench.For(d))
			return work.MHz.Float64(), err
		})
		if s.atLimit[load{cell, slot}] = atLimit; err != nil {
			return err
		}
	}
	return nil
}

// rehearse runs the baseline before a setting's first trial, until that finds the card's clock where every run should have it.
func (s *steady) rehearse(cell int) error {
	if !s.unrehearsed {
		return nil
	}
	s.unrehearsed = false
	if _, err := s.Bench.Load(cell, s.Plan.BaselineSlot()); err != nil {
		return err
	}
	for landing := 1; ; landing++ {
		work, err := s.Bench.Run(bench.After(rehearsalTime*4/5, rehearsalTime/5))
		if raised := work.MHz.Float64() > raisedClock*s.Recorder.ReportedMHz(); err != nil || !raised || landing == mostLandings {
			return err
		}
		if err := s.TensorLoad(tensorTime); err != nil {
			return err
		}
	}
}

// keepAtLimit puts the loads that meet the power limit together, and first if the card is there already.
// The limiter swings for seconds after a lighter load, and hardly after another that it held back.
func (s *steady) keepAtLimit(cell int, order []int) []int {
	var first, then []int
	for _, slot := range order {
		if s.atLimit[load{cell, slot}] == s.lastAtLimit {
			first = append(first, slot)
		} else {
			then = append(then, slot)
		}
	}
	return append(first, then...)
}

func (s *steady) trial(at place, l load) (row results.Trial, err error) {
	bits, err := s.Bench.Load(at.cell, at.slot)
	if err != nil {
		return row, err
	}
	try := func() (meanC results.Float, err error) {
		m, err := s.settleAndMeasure(at.temp, l)
		row = s.row(at, bits, m)
		return row.TempMeanC, err
	}
	if s.hold == nil {
		_, err = try()
		return row, err
	}
	held, err := s.hold.Try(fmt.Sprint(l), try)
	flag(&row, results.FlagNotHeld, !held)
	s.Directory.NoteHoldable(s.hold.RangeC())
	return row, err
}

func (s *steady) settleAndMeasure(temp campaign.Temperature, l load) (measurement, error) {
	var watch *recorder.Watch
	var startC results.Float
	m, err := s.measure(func() bench.Judge {
		watch = s.Recorder.Watch(s.patience(temp, s.meetsLimit(l.cell)), s.atLimit[l])
		return func(ran time.Duration, mhz float64) time.Duration {
			if !watch.Done(ran, mhz) {
				return 0
			}
			s.atLimit[l], s.lastAtLimit, startC = watch.AtLimit, watch.AtLimit, s.Recorder.TempC()
			return s.window(temp, s.meetsLimit(l.cell), s.Recorder.LeastTrial())
		}
	})
	m.TempStartC, m.SettleS, m.WPerC = startC, results.Some(m.work.Settle.Seconds()), s.wPerC
	flag(&m.Trial, results.FlagUnsettled, watch.Unsettled)
	return m, err
}

// meetsLimit reports whether any load of a cell does.
func (s *steady) meetsLimit(cell int) bool {
	for slot := range s.Plan.Slots {
		if s.atLimit[load{cell, slot}] {
			return true
		}
	}
	return false
}

// patience is brief at a held temperature, since the die soon follows the trial's own load. Where a cell meets the
// power limit, its lighter loads wait as long as the others: the heat sink takes seconds to shed what those left in it.
func (s *steady) patience(temp campaign.Temperature, atLimit bool) recorder.Patience {
	switch {
	case temp.Holds():
		return recorder.Brief
	case atLimit:
		return recorder.AtLimit
	case s.Plan.Window == campaign.ShortWindow:
		return recorder.Quick
	}
	return recorder.Usual
}

// window is the same for all the trials of a cell, so that they do the same work. least is the sensors'.
func (s *steady) window(temp campaign.Temperature, atLimit bool, least time.Duration) time.Duration {
	switch {
	case s.Plan.WindowGiven():
		return s.Plan.Window
	case atLimit:
		return max(least, limitWindow)
	case temp.Holds() || s.Plan.Window == campaign.ShortWindow:
		return least
	}
	return max(least, usualWindow)
}

// trialTime is the usual one, with any heat that comes first.
func (s *steady) trialTime(temp campaign.Temperature, atLimit bool) time.Duration {
	const lagTime = 60 * time.Millisecond
	p := s.patience(temp, atLimit)
	d := (p.Span+p.AfterStep)/2 + lagTime + s.window(temp, atLimit, recorder.ShortWindow)
	if temp.Holds() {
		d += thermal.LeadTime
	}
	return d
}

func (s *steady) Times(temp campaign.Temperature) Times {
	const leakageTime, warmUpTime = 10 * time.Second, 8 * time.Second
	t := Times{Window: s.window(temp, false, recorder.ShortWindow), Trial: s.trialTime(temp, false)}
	t.MostTrial = recorder.AtLimit.AfterStep + s.window(temp, true, recorder.ShortWindow)*5/4
	if temp.Mode != campaign.TempOff && s.Plan.HasParts() {
		t.WarmUp, t.MostWarmUp = leakageTime, leakageTime
	}
	if temp.Mode == campaign.TempAuto {
		t.WarmUp, t.MostWarmUp = t.WarmUp+rehearsalTime, t.MostWarmUp+mostLandings*(rehearsalTime+tensorTime)
	}
	if temp.Holds() {
		t.WarmUp += warmUpTime
		t.MostTrial = max(t.MostTrial+thermal.LeadTime, thermal.MostTries*t.Trial)
		t.MostWarmUp += thermal.LevelLimit + thermal.ReachLimit + thermal.HoldLimit
	}
	return t
}
