package perf

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/cuda"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/results"
)

func dispatchRows(t *testing.T, dev gpu.Device, opts DispatchOptions) (rows []DispatchRow) {
	t.Helper()
	opts.CodeObjectPath, opts.codeObject = "dispatch.ptx", cuda.DispatchPTX
	err := timeTests(context.Background(), dev, opts, func(row DispatchRow, samples []dispatchSample) error {
		if len(samples) != row.N {
			t.Errorf("%s has %d samples, want its own %d", row.Test, len(samples), row.N)
		}
		rows = append(rows, row)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// spy is a card whose forks note each call that a burst makes.
type spy struct {
	*sim.Card
	calls *[]string
	forks *int
	name  string
}

func (s spy) Fork() (gpu.Device, error) {
	s.name = string(rune('a' + *s.forks))
	*s.forks++
	return s, nil
}

func (s spy) note(call string) error {
	*s.calls = append(*s.calls, s.name+":"+call)
	return nil
}

func (s spy) Sync() error { return s.note("sync") }

func (s spy) Prepare(mode gpu.Mode, steps ...gpu.Step) (gpu.Batch, error) {
	what := fmt.Sprintf("%d×%s", len(steps), strings.TrimPrefix(steps[0].Entry, "dispatch_"))
	if mode == gpu.Graphed {
		what += "-graph"
	}
	if steps[0].Image != nil {
		what += "-file"
	}
	return spied{spy: s, what: what}, s.note("build")
}

func (s spy) NewEvent(blocking bool) (gpu.Event, error) {
	if blocking {
		return spied{spy: s, what: "sleep"}, nil
	}
	return spied{spy: s, what: "spin"}, nil
}

// spied is a spy's batch or event.
type spied struct {
	spy
	what string
}

func (s spied) Queue(int64) error                        { return s.note(s.what) }
func (spied) QueueBetween(_, _ gpu.Event, _ int64) error { return errors.ErrUnsupported }
func (s spied) Record() error                            { return s.note("record") }
func (s spied) Wait() error                              { return s.note(s.what) }
func (spied) Since(gpu.Event) (time.Duration, error)     { return 0, errors.ErrUnsupported }

func TestWhatEachBurstTimes(t *testing.T) {
	plain := DispatchOptions{Burst: 2}
	for _, c := range []struct {
		bit  int
		opts DispatchOptions
		want string
	}{
		{0, plain, "a:build a:1×empty a:build a:1×empty a:record a:spin"},
		{1, plain, "a:build a:1×empty a:build a:1×empty a:record a:sleep"},
		{2, plain, "a:2×empty a:record a:spin"},
		{3, plain, "a:2×empty a:record a:sleep"},
		{4, plain, "a:1×empty-file a:record a:1×empty-file a:record a:spin"},
		{5, plain, "a:2×empty-file a:record a:spin"},
		{6, plain, "a:2×empty-graph a:record a:spin"},
		{7, plain, "a:2×empty-graph a:record a:sleep"},
		{8, DispatchOptions{Burst: 2, AnyOrder: true}, "a:1000×empty-graph a:record a:spin"},
		{9, DispatchOptions{Burst: 2, QueueWait: true}, "a:250×empty-graph b:250×empty-graph c:250×empty-graph d:250×empty-graph a:sync b:sync c:sync d:sync"},
		{3, DispatchOptions{Burst: 1, QueueWait: true}, "a:1×empty a:record a:sleep"},
		{4, DispatchOptions{Burst: 1, QueueWait: true}, "a:1×empty-file a:record a:sync"},
		{5, DispatchOptions{Burst: 1, QueueWait: true, SystemScope: true}, "a:1×fenced-file a:sync"},
		{2, DispatchOptions{Burst: 2, AnyOrder: true}, "a:1×empty a:record b:1×empty b:record a:spin b:spin"},
		{2, DispatchOptions{Burst: 9, AnyOrder: true, QueueWait: true}, "a:3×empty b:2×empty c:2×empty d:2×empty a:sync b:sync c:sync d:sync"},
	} {
		var calls []string
		c.opts.codeObject = cuda.DispatchPTX
		r := &rig{dev: spy{Card: sim.New(sim.Options{}), calls: &calls, forks: new(int)}}
		b := r.newBurst(dispatchTests[c.bit].plan(c.opts), gpu.Buffer{})
		if r.err != nil {
			t.Fatal(r.err)
		}
		calls = nil
		if err := b.run(); err != nil || strings.Join(calls, " ") != c.want {
			t.Errorf("%s: error %v and calls %v, want %s", dispatchTests[c.bit].name, err, calls, c.want)
		}
	}
}

func TestMaskSelectsTests(t *testing.T) {
	if AllDispatchTests != 1<<len(dispatchTests)-1 {
		t.Errorf("the mask of all is %#x for %d tests", AllDispatchTests, len(dispatchTests))
	}
	var got []string
	for _, row := range dispatchRows(t, checkNoLeak(t, sim.New(sim.Options{})), DispatchOptions{Count: 101, Burst: 1, Tests: 0x112}) {
		got = append(got, fmt.Sprint(row.Test, " ", row.N, " ", row.Status))
	}
	if want := []string{"high-level-blocked 101 OK", "code-object-completion 101 OK", "graph-long 2 OK"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWrongMarkFailsEveryDispatchTest(t *testing.T) {
	card := sim.New(sim.Options{Corrupt: func(gpu.Step) bool { return true }})
	rows := dispatchRows(t, card, DispatchOptions{Count: 1, Burst: 3, Tests: AllDispatchTests})
	for _, row := range rows {
		if row.Status != statusFail || row.Unmarked != row.Burst {
			t.Errorf("%+v", row)
		}
	}
}

func TestTukeyMakesOnePass(t *testing.T) {
	// The quartiles are 11 and 15 µs, so the fences are 5 and 21. A second pass would take 20 too.
	var seconds []float64
	for _, us := range []float64{12, 1000, 11, 4, 12, 20, 11, 13, 15, 11, 12, 13, 22} {
		seconds = append(seconds, us/1e6)
	}
	row := DispatchRow{Burst: 26}
	var outliers []int
	for i, sample := range row.summarize(seconds) {
		if sample.Outlier {
			outliers = append(outliers, i)
		}
	}
	if !slices.Equal(outliers, []int{1, 3, 12}) || row.Outliers != 3 {
		t.Errorf("%d outliers at %v", row.Outliers, outliers)
	}
	got := []results.Float{row.MeanUS, row.P50US, row.P95US, row.P99US, row.LaunchesPerS}
	for i, want := range []float64{13, 12, 20, 20, 2e6} {
		if math.Abs(got[i].Value/want-1) > 1e-12 {
			t.Errorf("figure %d is %v, want %v", i, got[i], want)
		}
	}
}

func TestDispatchStops(t *testing.T) {
	err := timeTests(cancelled(), sim.New(sim.Options{}), DispatchOptions{Count: maxCount, Burst: 1, Tests: 1}, nil)
	if !errors.Is(err, results.Stopped) {
		t.Errorf("got %v", err)
	}
}
