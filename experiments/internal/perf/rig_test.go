package perf

import (
	"errors"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
)

var errBroken = errors.New("broken")

// breaking is a card on which one call fails, after a number of good ones.
type breaking struct {
	*sim.Card
	good *int
}

func unless[T any](b breaking, call func() (T, error)) (none T, err error) {
	if *b.good--; *b.good == -1 {
		return none, errBroken
	}
	return call()
}

func (b breaking) Alloc(space gpu.Space, bytes uint64) (gpu.Buffer, error) {
	return unless(b, func() (gpu.Buffer, error) { return b.Card.Alloc(space, bytes) })
}

func (b breaking) Prepare(mode gpu.Mode, steps ...gpu.Step) (gpu.Batch, error) {
	return unless(b, func() (gpu.Batch, error) { return b.Card.Prepare(mode, steps...) })
}

func (b breaking) NewEvent(blocking bool) (gpu.Event, error) {
	return unless(b, func() (gpu.Event, error) { return b.Card.NewEvent(blocking) })
}

func (b breaking) NewMark() (gpu.Mark, error) { return unless(b, b.Card.NewMark) }

func (b breaking) Fork() (gpu.Device, error) {
	return unless(b, func() (gpu.Device, error) { return sharing{b}, nil })
}

// sharing is a fork, whose end leaves the card open.
type sharing struct{ breaking }

func (sharing) Close() error { return nil }

func TestAnyFailedCallIsTheErrorAndGivesNoFigure(t *testing.T) {
	defer func(sizes []uint64) { copySizes = sizes }(copySizes)
	copySizes = copySizes[:1]
	add, _ := workload.Lookup("add")
	for name, command := range map[string]func(gpu.Device) error{
		"perf": func(dev gpu.Device) error {
			var log strings.Builder
			_, err := Run(t.Context(), dev, 0, Options{WarmLaunches: 1}, &log)
			if text := log.String(); err != nil && (strings.Contains(text, "Inf") || strings.Contains(text, "checksum") ||
				!strings.HasSuffix(text, "PERF ERROR broken\nPERF STATUS FAIL\n")) {
				t.Error(text)
			}
			return err
		},
		"dispatch": func(dev gpu.Device) error {
			return timeTests(t.Context(), dev, DispatchOptions{Count: 1, Burst: 2, Tests: 0x54, AnyOrder: true},
				func(row DispatchRow, _ []dispatchSample) error {
					if row.Status != statusOK {
						t.Errorf("%+v", row)
					}
					return nil
				})
		},
		"bench": func(dev gpu.Device) error {
			rows, err := benchRows(t.Context(), t, dev, 4096, BenchOptions{Iters: 1}, add)
			if (err == nil) != (len(rows) == 1) {
				t.Errorf("%+v, %v", rows, err)
			}
			return err
		},
	} {
		for calls, good := 0, -1; good < 0; calls++ {
			good = calls
			if err := command(breaking{checkNoLeak(t, sim.New(sim.Options{})), &good}); errors.Is(err, errBroken) != (good < 0) {
				t.Errorf("%s after %d calls: %v", name, calls, err)
			}
		}
	}
}
