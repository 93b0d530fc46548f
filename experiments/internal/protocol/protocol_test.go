package protocol

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/bench"
	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/recorder"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/experiments/internal/thermal"
	"github.com/flipwatt/flipwatt/results"
)

// A spy runs a protocol on a simulated card, and notes the steps that it is asked for.
type spy struct {
	*plan.Ledger
	bench   *bench.Bench
	card    sim.Options
	steps   []string
	rows    []results.Trial
	failAt  string
	stalled bool
	wrong   *results.Int
}

var errPlanted = errors.New("planted")

func (s *spy) step(name string) error {
	if s.steps = append(s.steps, name); name == s.failAt {
		return errPlanted
	}
	return nil
}

func (s *spy) Enter(string)                   {}
func (s *spy) NoteHoldable([]float64)         {}
func (s *spy) Flush() error                   { return s.step("flush") }
func (s *spy) Rehearse(d time.Duration) error { return s.bench.Rehearse(d) }

func (s *spy) Load(cell int, slot plan.Slot) (results.BitStats, error) {
	bits, err := s.bench.Load(cell, slot)
	return bits, errors.Join(err, s.step("load:"+slot.Pattern.Name()))
}

func (s *spy) Run(judge bench.Judge) (bench.Work, error) {
	work, err := s.bench.Run(judge)
	work.Stalled = s.stalled
	return work, errors.Join(err, s.step("run"))
}

func (s *spy) Verify() (results.Int, error) {
	wrong, err := s.bench.Verify()
	if s.wrong != nil {
		wrong = *s.wrong
	}
	return wrong, errors.Join(err, s.step("verify"))
}

func (s *spy) Store(row results.Trial) error {
	s.Add(row)
	s.rows = append(s.rows, row)
	return s.step("store")
}

// run takes settings as "key=value key=value". The heater only lets time pass.
func (s *spy) run(t *testing.T, settings string) error {
	t.Helper()
	values := map[string]string{"patterns": "zeros,ones", "rounds": "2", "temperatures": "off"}
	for setting := range strings.FieldsSeq(settings) {
		key, value, _ := strings.Cut(setting, "=")
		values[key] = value
	}
	c, err := campaign.Load("", values)
	if err != nil {
		t.Fatal(err)
	}
	p, _ := plan.New(c, "")
	card := sim.New(s.card)
	r := recorder.New(card.OpenSensor(), card, recorder.Options{
		OwnProcesses: 1, Stop: func(time.Duration) error { return nil }, Observe: func(results.Sample) {},
	})
	if s.bench, err = bench.Open(t.Context(), card, p, r.Tick); err != nil || s.bench.Calibrate() != nil {
		t.Fatal(err)
	}
	s.Ledger = plan.NewLedger(p)
	die := &thermal.Die{Thermometer: r, Heat: func(_ float64, d time.Duration) error {
		if len(s.steps) > 0 && s.steps[len(s.steps)-1] != "heat" {
			return errors.Join(s.step("heat"), r.Rest(d))
		}
		return r.Rest(d)
	}}
	parts := &Parts{Plan: p, Recorder: r, Die: die, Directory: s, Bench: s, Reporter: s,
		Announce: func(int, int, time.Duration) {}}
	protocol := New(parts)
	load := func(d time.Duration) error {
		_, err := s.bench.Run(bench.For(d))
		return err
	}
	if _, err := r.SelfTest(load, nil); err != nil {
		t.Fatal(err)
	}
	return errors.Join(protocol.Prepare(), parts.Run(protocol))
}

func (s *spy) patterns() (names []string) {
	for _, row := range s.rows {
		names = append(names, row.Pattern)
	}
	return names
}

func (s *spy) want(t *testing.T, first, each string) {
	t.Helper()
	for _, name := range s.patterns() {
		first += fmt.Sprintf(each, name)
	}
	if got := strings.Join(s.steps, " "); got != first+"flush" || len(s.rows) != 4 {
		t.Errorf("got  %s\nwant %sflush", got, first)
	}
}

func TestGatedTakesItsStepsInOrder(t *testing.T) {
	s := &spy{}
	if err := s.run(t, "protocol=gated window=1s temperatures=38"); err != nil {
		t.Fatal(err)
	}
	s.want(t, "", "load:%s heat run verify store flush ")
	last := s.rows[3]
	if last.Round != 1 || last.Order != 1 || last.TempSetting != "38" || len(last.Flags) > 0 || last.SettleS.Known ||
		last.Protocol != results.ProtocolGated || math.Round(last.SMTrueMHz.Value) != 1980 || last.TempTargetC.Value != 38 {
		t.Errorf("%+v", last)
	}
}

func TestSteadyNeverWaitsBetweenTrials(t *testing.T) {
	s := &spy{}
	if err := s.run(t, "temperatures=auto"); err != nil {
		t.Fatal(err)
	}
	s.want(t, "load:zeros run load:ones run load:zeros run ", "load:%s run verify store ")
	for i, row := range s.rows[1:] {
		if gapS := row.StartS.Value - row.SettleS.Float64() - s.rows[i].EndS.Value; !(gapS < 0.02) || row.Reps != s.rows[0].Reps {
			t.Errorf("after %g s: %+v", gapS, row)
		}
	}
}

func TestAutoIsRehearsedAfterAHeldSettingToo(t *testing.T) {
	s := &spy{}
	if err := s.run(t, "temperatures=39,auto"); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(s.steps, " "); strings.Count(got, "store load:zeros run load:") != 1 {
		t.Error(got)
	}
}

func TestLoadsAtTheLimitFollowEachOther(t *testing.T) {
	s := &spy{card: sim.Options{PowerLimitW: 450}}
	if err := s.run(t, "patterns=zeros,random,ones,normal:fp32 rounds=4"); err != nil {
		t.Fatal(err)
	}
	var entered int
	for i, row := range s.rows {
		if row.Flags.Has(results.FlagThrottled) && (i == 0 || !s.rows[i-1].Flags.Has(results.FlagThrottled)) {
			entered++
		}
		if row.Reps != s.rows[0].Reps || row.DurationS.Value < limitWindow.Seconds() {
			t.Errorf("%+v", row)
		}
	}
	if entered != 2 {
		t.Errorf("the limit was entered %d times in four rounds: %v", entered, s.patterns())
	}
}

func TestAFailedStepIsTheLast(t *testing.T) {
	for _, protocol := range []string{"protocol=gated temperatures=38", "temperatures=39"} {
		for _, step := range []string{"load:ones", "heat", "run", "verify", "store"} {
			s := &spy{failAt: step}
			if err := s.run(t, protocol); !errors.Is(err, errPlanted) ||
				slices.ContainsFunc(s.steps[slices.Index(s.steps, step)+1:], func(s string) bool { return s != "flush" }) {
				t.Errorf("%s: %v after %v", step, err, s.steps)
			}
		}
	}
}

func TestDoubtsAreFlaggedAndAWrongWordEndsTheRun(t *testing.T) {
	for _, protocol := range []string{"protocol=gated", "protocol=steady"} {
		s := &spy{card: sim.Options{BusyAt: time.Second}, stalled: true, wrong: &results.Int{}}
		want := results.Flags{results.FlagStalled, results.FlagOtherProcess, results.FlagUnverified}
		if err := s.run(t, protocol); err != nil || len(s.rows) != 4 || !slices.Equal(s.rows[3].Flags, want) {
			t.Errorf("%v: %+v", err, s.rows)
		}
		s = &spy{wrong: new(results.Some[int64](3))}
		err := s.run(t, protocol)
		if !strings.Contains(fmt.Sprint(err), "3 wrong words") || len(s.rows) != 1 || !s.rows[0].Flags.Has(results.FlagMismatch) {
			t.Errorf("%v: %+v", err, s.rows)
		}
	}
}
