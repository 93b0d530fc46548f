package protocol

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/bench"
	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/results"
)

// fakes stands in for every part, and notes the steps that it is asked for.
type fakes struct {
	*plan.Ledger
	steps  []string
	rows   []results.Trial
	failAt string
	work   bench.Work
	wrong  results.Int
	others bool
}

var errPlanted = errors.New("planted")

func (f *fakes) step(name string) error {
	if f.steps = append(f.steps, name); name == f.failAt {
		return errPlanted
	}
	return nil
}

func (f *fakes) Enter(string)                 {}
func (f *fakes) MeasureIdle() error           { return f.step("idle") }
func (f *fakes) Collect() error               { return f.step("samples") }
func (f *fakes) Pass(*results.Trial) error    { return f.step("gate") }
func (f *fakes) Rehearse(time.Duration) error { return f.step("rehearse") }
func (f *fakes) Verify() (results.Int, error) { return f.wrong, f.step("verify") }
func (f *fakes) OthersPresent() bool          { return f.step("others") == nil && f.others }

func (f *fakes) Warm(temp campaign.Temperature, _ time.Duration, _ func(time.Duration) error) error {
	return f.step("warm:" + temp.String())
}

func (f *fakes) Flush() error              { return f.step("flush") }
func (f *fakes) LeastTrial() time.Duration { return 250 * time.Millisecond }

func (f *fakes) Approach(temp campaign.Temperature, _ time.Duration, _ func(time.Duration) error) error {
	return f.step("approach:" + temp.String())
}

func (f *fakes) Settle(_ int, trial func() (results.Float, error)) error {
	_, err := trial()
	return errors.Join(err, f.step("settled"))
}

func (f *fakes) Hold(_ *results.Trial, _ time.Duration, runIn func(time.Duration) error, measure func() error) error {
	return errors.Join(f.step("hold"), runIn(time.Millisecond), measure())
}

func (f *fakes) Load(_ int, slot plan.Slot) (results.BitStats, error) {
	return results.BitStats{}, f.step("load:" + slot.Pattern.Name())
}

func (f *fakes) Run(d time.Duration) (bench.Work, error) {
	f.work.Elapsed = d
	return f.work, f.step("run")
}

func (f *fakes) Record(row *results.Trial, work func() (time.Duration, error)) error {
	f.steps = append(f.steps, "(")
	took, err := work()
	f.steps = append(f.steps, ")")
	row.DurationS, row.EnergyJ = results.Some(took.Seconds()), results.Some(400*took.Seconds())
	return err
}

func (f *fakes) Store(row results.Trial) error {
	f.Add(row)
	f.rows = append(f.rows, row)
	return f.step("store")
}

func (f *fakes) parts(t *testing.T, settings map[string]string) Parts {
	t.Helper()
	c, err := campaign.Load("", settings)
	if err != nil {
		t.Fatal(err)
	}
	p, _ := plan.New(c, "")
	f.Ledger = plan.NewLedger(p)
	return Parts{Plan: p, Recorder: f, Thermostat: f, Directory: f, Bench: f, Reporter: f, Announce: func(campaign.Temperature, int, int) {}}
}

func (f *fakes) gated(t *testing.T, temperatures string) error {
	t.Helper()
	p := f.parts(t, map[string]string{"patterns": "zeros,ones", "rounds": "2", "window": "1s", "protocol": "gated",
		"temperatures": temperatures})
	return p.Run()
}

func TestGatedTakesItsStepsInOrder(t *testing.T) {
	f := &fakes{wrong: results.Some[int64](0), work: bench.Work{Reps: 1000, Bytes: 1e9}}
	if err := f.gated(t, "40,50"); err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, temp := range []string{"40C", "50C"} {
		want = append(want, "warm:"+temp, "idle")
		a, b := f.rows[0].Pattern, f.rows[1].Pattern
		for _, name := range []string{a, b, b, a} {
			want = append(want, fmt.Sprintf("load:%s others gate ( run ) others verify samples store flush", name))
		}
	}
	if got := strings.Join(f.steps, " "); got != strings.Join(want, " ")+" flush" {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	last := f.rows[7]
	if last.Round != 1 || last.Order != 1 || last.TempSetting != "50" || len(last.Flags) > 0 ||
		last.GBps.Value != 1000 || last.PJPerBit.Value != 50 {
		t.Errorf("%+v", last)
	}
}

func TestInterleavedNeverWaitsBetweenTrials(t *testing.T) {
	f := &fakes{wrong: results.Some[int64](0)}
	if err := f.parts(t, map[string]string{"patterns": "zeros,ones", "temperatures": "50"}).Run(); err != nil {
		t.Fatal(err)
	}
	want := "approach:50C idle load:zeros hold run ( run ) settled"
	windowsS := map[float64]int{}
	for _, row := range f.rows {
		if row.Order == 0 {
			want += " others"
		}
		want += fmt.Sprintf(" load:%s hold run ( run ) others verify samples store", row.Pattern)
		if windowsS[row.DurationS.Value]++; row.DurationS.Value < 0.25 || row.DurationS.Value > 0.43 || row.Protocol != "interleaved" {
			t.Errorf("%+v", row)
		}
	}
	if got := strings.Join(f.steps, " "); got != want+" flush" {
		t.Errorf("got  %s\nwant %s flush", got, want)
	}
	if len(f.rows) != 24 || len(windowsS) != 12 {
		t.Errorf("%d trials; each round should have a window of its own: %v", len(f.rows), windowsS)
	}
}

func TestAFailedStepIsTheLast(t *testing.T) {
	for _, step := range []string{"warm:auto", "idle", "load:ones", "gate", "verify", "samples", "store"} {
		f := &fakes{failAt: step}
		if err := f.gated(t, "auto"); !errors.Is(err, errPlanted) || slices.ContainsFunc(f.steps[slices.Index(f.steps, step)+1:], func(s string) bool { return s != "flush" }) {
			t.Errorf("%s: %v after %v", step, err, f.steps)
		}
	}
}

func TestDoubtsAreFlaggedAndAWrongWordEndsTheRun(t *testing.T) {
	f := &fakes{others: true, work: bench.Work{Stalled: true}}
	want := results.Flags{results.FlagStalled, results.FlagOtherProcess, results.FlagUnverified}
	if err := f.gated(t, "off"); err != nil || len(f.rows) != 4 || !slices.Equal(f.rows[3].Flags, want) {
		t.Errorf("%v: %+v", err, f.rows)
	}
	f = &fakes{wrong: results.Some[int64](3)}
	err := f.gated(t, "off")
	if !strings.Contains(fmt.Sprint(err), "3 wrong words") || len(f.rows) != 1 || !f.rows[0].Flags.Has(results.FlagMismatch) {
		t.Errorf("%v: %+v", err, f.rows)
	}
}
