package sim

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

type batch struct {
	card  *Card
	mode  gpu.Mode
	steps []gpu.Step
	// The work is done and priced once, and again whenever anything else has touched memory.
	version         int
	seconds, extraJ float64
	activity        float64
}

// Prepare implements gpu.Device.
func (c *Card) Prepare(mode gpu.Mode, steps ...gpu.Step) (gpu.Batch, error) {
	return &batch{card: c, mode: mode, steps: steps, version: -1}, c.lost()
}

func (b *batch) Queue(n int64) error {
	c := b.card
	if err := c.lost(); err != nil || n <= 0 || len(b.steps) == 0 {
		return err
	}
	if idle := b.steps[0].Model.Idle; idle > 0 { // which touches no memory
		c.enqueue(time.Duration(n)*idle, load{})
		return nil
	}
	if b.version != c.memory.version || c.opts.Corrupt != nil {
		b.seconds, b.extraJ = 0, 0
		applied := map[string]bool{}
		for _, step := range b.steps {
			seconds, extraJ, activity := c.cost(step, b.mode)
			b.seconds, b.extraJ, b.activity = b.seconds+seconds, b.extraJ+extraJ, activity
			// A graph repeats a few steps many times, and a part's kernel gives the same result each time.
			once := b.mode == gpu.Graphed || usesParts(step)
			if key := fmt.Sprint(step.Entry, step.Args, step.Dst, step.Src); !once || !applied[key] {
				applied[key] = true
				c.apply(step)
			}
		}
		c.memory.version++
		b.version = c.memory.version
	}
	first := b.steps[0]
	c.enqueue(time.Duration(b.seconds*float64(n)*float64(time.Second)), load{
		extraW: b.extraJ / b.seconds, activity: b.activity, inSMs: usesParts(first) && first.Model.Level != gpu.MainMemory,
		tensor: strings.HasPrefix(string(first.Model.Unit), "mma-") && float64(first.Grid[0]) >= tensorShare*sms,
	})
	if b.mode == gpu.Synced {
		c.advance(c.busyUntil())
	}
	return nil
}

func (b *batch) QueueBetween(start, end gpu.Event, n int64) error {
	return cmp.Or(start.Record(), b.Queue(n), end.Record())
}

func (b *batch) Close() error { return nil }

func (c *Card) apply(step gpu.Step) {
	output := step.Dst
	if step.Entry == "" {
		tile(c.memory.Words(step.Dst), c.memory.Words(step.Src))
	} else if step.Model.Apply != nil {
		step.Model.Apply(&c.memory)
	}
	for _, arg := range step.Args {
		if b, ok := arg.(gpu.Buffer); ok {
			output = b
			break
		}
	}
	if words := c.memory.Words(output); len(words) > 0 && c.opts.Corrupt != nil && c.opts.Corrupt(step) {
		// Another bit each time, so that corrupting twice does not repair it.
		words[c.random.IntN(len(words))] ^= 1 << c.random.IntN(23)
	}
}

type event struct {
	card *Card
	at   time.Duration
}

// NewEvent implements gpu.Device.
func (c *Card) NewEvent(bool) (gpu.Event, error) { return &event{card: c}, c.lost() }

func (e *event) Record() error {
	e.at = e.card.busyUntil()
	return e.card.lost()
}

func (e *event) Wait() error {
	e.card.advance(e.at)
	return e.card.lost()
}

func (e *event) Since(start gpu.Event) (time.Duration, error) { return e.at - start.(*event).at, nil }

func (e *event) Close() error { return nil }

type mark struct {
	event
	lostCycles float64
}

// NewMark implements gpu.Device.
func (c *Card) NewMark() (gpu.Mark, error) { return &mark{event: event{card: c}}, c.lost() }

func (m *mark) Record() error {
	m.lostCycles = m.card.governor.lostCycles
	return m.event.Record()
}

func (m *mark) Since(start gpu.Mark) (time.Duration, float64, error) {
	from := start.(*mark)
	took := m.at - from.at
	return took, smClockMHz - (m.lostCycles-from.lostCycles)/1e6/took.Seconds(), nil
}
