// Package sim is a model of an H100 that lets everything run without a GPU. It has a stepped energy
// counter, thermal lag, power that depends on the data, and faults to order. Time is virtual, so a
// campaign takes seconds. Its numbers are never measurements, and everything made from it says so.
package sim

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// A Card is a simulated card: a gpu.Device and its own gpu.Clock.
type Card struct {
	opts   Options
	random *rand.Rand
	opened time.Time

	now      time.Duration // the host's time
	queue    []work        // what the card has yet to finish
	body     body
	levels   regulation
	governor governor
	memory   memory
	sensor   *sensor // nil until opened
}

// work is a stretch of constant load that lasts until end.
type work struct {
	end  time.Duration
	load load
}

// New returns an idle card at room temperature.
func New(opts Options) *Card {
	opts = opts.withDefaults()
	return &Card{
		opts:     opts,
		random:   rand.New(rand.NewPCG(opts.Seed, uint64(opts.Index)+uint64(opts.Start))),
		opened:   time.Now(),
		body:     newBody(),
		governor: governor{levels: opts.Levels, raised: opts.Levels && opts.Seed%2 == 1},
		memory:   memory{freeBytes: opts.MemoryBytes},
	}
}

// Properties describes the card that these options make.
func (o Options) Properties() gpu.Properties {
	capability := int(o.withDefaults().Capability)
	return gpu.Properties{
		Ordinal: o.Index, Name: "H100 (simulated)", UUID: fmt.Sprintf("simulated-%d", o.Index),
		Major: capability / 10, Minor: capability % 10,
		SMs: sms, ThreadsPerSM: 2048, TotalBytes: o.withDefaults().MemoryBytes, L2Bytes: l2Bytes,
		SMClockMHz: smClockMHz, MemClockMHz: memClockMHz, BusWidthBits: 5120, Simulated: true,
	}
}

// Properties implements gpu.Device.
func (c *Card) Properties() gpu.Properties { return c.opts.Properties() }

// Clock implements gpu.Device.
func (c *Card) Clock() gpu.Clock { return c }

// Now is the virtual time.
func (c *Card) Now() time.Duration { return c.now }

// Sleep lets virtual time pass.
func (c *Card) Sleep(d time.Duration) { c.advance(c.now + d) }

// Sync implements gpu.Device.
func (c *Card) Sync() error {
	c.advance(c.busyUntil() + syncLatency)
	return c.lost()
}

// Close implements gpu.Device.
func (c *Card) Close() error { return nil }

func (c *Card) busyUntil() time.Duration {
	if len(c.queue) == 0 {
		return c.now
	}
	return c.queue[len(c.queue)-1].end
}

// enqueue adds a load that would take d at full speed.
func (c *Card) enqueue(d time.Duration, l load) {
	for d > 0 {
		piece, done := c.governor.govern(l, c.busyUntil(), d, c.opts.PowerLimitW)
		c.queue, d = append(c.queue, piece), d-done
	}
}

// advance moves the card and its sensor to the given time, unless they are past it.
func (c *Card) advance(to time.Duration) {
	for c.now < to {
		until, current := min(to, c.now+longestStep), load{}
		if len(c.queue) > 0 {
			until, current = min(until, c.queue[0].end), c.queue[0].load
		}
		if c.sensor != nil {
			until = min(until, c.sensor.nextEvent())
		}
		if c.opts.Levels {
			current.extraW += c.levels.extraW(current, c.opts.Start+c.now, until-c.now, c.opts.Seed<<10|uint64(c.opts.Index))
		}
		if c.past(c.governor.steppedAt) {
			current.extraW += stepW
		}
		c.body.run(current, until-c.now, &c.opts)
		c.now = until
		if len(c.queue) > 0 && c.queue[0].end <= c.now {
			c.queue = c.queue[1:]
		}
		if c.sensor != nil {
			c.sensor.observe()
		}
	}
	if c.opts.Speed > 0 {
		time.Sleep(time.Duration(float64(c.now)/c.opts.Speed) - time.Since(c.opened))
	}
}

// past reports whether a fault that is set for time t has struck.
func (c *Card) past(t time.Duration) bool { return t > 0 && c.now >= t }

func (c *Card) lost() error {
	if c.past(c.opts.VanishAt) {
		return fmt.Errorf("the GPU is lost (simulated card %d)", c.opts.Index)
	}
	return nil
}
