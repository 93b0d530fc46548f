// Package bench holds a campaign's buffers on the card, and runs its workloads on them for a given time.
package bench

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

// A Bench holds the card's memory: the buffers of one cell at a time, and patterns that are slow to make.
type Bench struct {
	ctx  context.Context
	dev  gpu.Device
	plan *plan.Plan
	tick func() error

	// Report, if set, hears how far loading a model has come.
	Report func(phase string)

	paces      []pace   // by cell
	takenBytes []uint64 // by cell, once it has been open: how much of the pattern's buffer its work takes in
	queue      queue

	cell     int
	instance workload.Instance // nil if no cell is open
	batches  map[int]gpu.Batch // by cycles per batch
	buffers  []gpu.Buffer      // the pattern's and, if needed, the scratch buffer
	filled   gpu.Buffer        // the loaded pattern, to verify against
	loaded   contents

	kept      map[keptKey]gpu.Buffer
	keepBytes uint64 // left for more of them
	residents map[residentKey]*resident
}

// contents describe the data that is loaded.
type contents struct {
	bitsPerElement results.Float
	// bits is set if counting the instance's buffers would not give them.
	bits *results.BitStats
}

type keptKey struct {
	pattern    string
	as         *tensor.Type
	size, seed uint64
}

// Open refuses a plan that does not fit in the card's free memory. tick is called while work runs, and ends it by failing.
func Open(ctx context.Context, dev gpu.Device, p *plan.Plan, tick func() error) (*Bench, error) {
	freeBytes, err := dev.FreeBytes()
	if err != nil {
		return nil, err
	}
	var mostBytes uint64
	for _, c := range p.Cells {
		if c.Workload.Tokens > 0 { // which takes as much of its models as fits
			continue
		}
		need := p.DeviceBytes(c)
		if mostBytes = max(mostBytes, need); need > freeBytes {
			return nil, results.Unsupported.Errorf(
				"%s at --size %s needs %s of the card's memory, verification included, and %s is free; use a smaller --size",
				c.Workload.Name, humanize.IBytes(c.Size), humanize.IBytes(need), humanize.IBytes(freeBytes))
		}
	}
	room := (freeBytes - mostBytes) / 10 * 9
	residents, residentBytes, err := planResidents(p, dev.Properties(), room)
	return &Bench{
		ctx: ctx, dev: dev, plan: p, tick: tick, takenBytes: make([]uint64, len(p.Cells)),
		kept: map[keptKey]gpu.Buffer{}, keepBytes: (room - residentBytes) / 9 * 8, residents: residents,
	}, err
}

// Load puts a slot's patterns into a cell's inputs and counts the bits that the work takes in. Nothing then stands
// between a call of Run and the work.
func (b *Bench) Load(cell int, slot plan.Slot) (bits results.BitStats, err error) {
	if err := b.load(cell, slot); err != nil {
		return bits, err
	}
	if b.loaded.bits != nil {
		bits = *b.loaded.bits
	} else {
		bits, err = pattern.Count(b.dev, b.instance.Used(b.filled)...)
	}
	if err == nil {
		_, err = b.batch(b.paces[cell].cycles)
	}
	return bits, err
}

// Verify counts the wrong words that Run has left. The count is unknown if the output cannot be checked.
func (b *Bench) Verify() (results.Int, error) { return b.instance.Verify(b.filled) }

func (b *Bench) load(cell int, slot plan.Slot) (err error) {
	if slot = b.plan.SlotIn(cell, slot); b.plan.Cells[cell].Workload.Tokens > 0 {
		return b.loadModel(cell, slot)
	}
	if err := b.open(cell); err != nil {
		return err
	}
	first, smaller, second := b.instance.Takes()
	if slot.Second != nil {
		if err = b.fill(slot.Second, second, workload.SecondSeed(b.plan.Seed)); err == nil {
			err = b.instance.LoadSecond(b.filled)
		}
	}
	secondBits := b.loaded.bits
	if err == nil && smaller.Bytes > 0 && !slot.Pattern.StartIsTypical(smaller.Bytes) {
		if err = b.fill(slot.Pattern, smaller, b.plan.Seed); err == nil {
			err = b.instance.LoadSmaller(b.filled)
		}
	}
	if err == nil {
		err = b.fill(slot.Pattern, first, b.plan.Seed)
	}
	if err != nil {
		return err
	}
	if slot.Second != nil {
		b.loaded.bits = cmp.Or(b.loaded.bits, secondBits)
	}
	return b.instance.Load(b.filled)
}

// fill fits a pattern to the operand that takes it in, and not to the size, so that a small operand gets a sample of
// all the data.
func (b *Bench) fill(p pattern.Pattern, operand gpu.Buffer, seed uint64) (err error) {
	as, whole := b.plan.Cells[b.cell].Workload.Type, b.buffers[0]
	if p, err = p.As(as); err != nil {
		return err
	}
	taken := min(whole.Bytes, cmp.Or(operand.Bytes, whole.Bytes))
	held := min(pattern.Held(b.dev, whole).Bytes, cmp.Or(pattern.Held(b.dev, operand).Bytes, taken))
	b.filled, b.loaded = whole, contents{bitsPerElement: p.BitsPerElement(taken)}
	if held < taken && !p.StartIsTypical(held) { // the simulator cannot count what it does not hold
		b.loaded.bits = &results.BitStats{}
	}
	if !p.Costly() {
		return p.Fill(b.ctx, b.dev, whole, whole, seed)
	}
	key := keptKey{p.Name(), as, held, seed}
	dst, made := b.kept[key]
	if !made {
		if dst = whole.Slice(0, held); held <= b.keepBytes {
			if dst, err = b.dev.Alloc(gpu.OnDevice, held); err != nil {
				return err
			}
			b.kept[key], b.keepBytes = dst, b.keepBytes-held
		}
		err = p.Fill(b.ctx, b.dev, dst, b.buffers[len(b.buffers)-1], seed)
	}
	if held == whole.Bytes {
		b.filled = dst
	} else if err == nil && dst.Addr != whole.Addr {
		err = gpu.Do(b.dev, gpu.Copy(whole.Slice(0, held), dst))
	}
	return err
}

func (b *Bench) open(cell int) error {
	if b.instance != nil && b.cell == cell {
		return nil
	}
	if err := b.closeCell(); err != nil {
		return err
	}
	c := b.plan.Cells[cell]
	for len(b.buffers) == 0 || (len(b.buffers) == 1 && b.plan.NeedsScratch()) {
		buffer, err := b.dev.Alloc(gpu.OnDevice, c.Size)
		if err != nil {
			return err
		}
		b.buffers = append(b.buffers, buffer)
	}
	instance, err := c.Workload.Open(b.dev, c.Size)
	if err != nil {
		return err
	}
	b.cell, b.instance, b.batches = cell, instance, map[int]gpu.Batch{}
	first, _, _ := instance.Takes()
	b.takenBytes[cell] = min(c.Size, first.Bytes)
	return nil
}

// batch returns the open cell's cycle or, for several cycles, a graph of them.
func (b *Bench) batch(cycles int) (gpu.Batch, error) {
	if batch, ok := b.batches[cycles]; ok {
		return batch, nil
	}
	cycle := b.instance.Cycle()
	if cycles > 1 {
		cycle.Mode, cycle.Steps = gpu.Graphed, slices.Repeat(cycle.Steps, cycles)
	}
	batch, err := b.dev.Prepare(cycle.Mode, cycle.Steps...)
	if err == nil {
		b.batches[cycles] = batch
	}
	return batch, err
}

func (b *Bench) closeCell() error {
	errs := []error{b.dev.Sync()}
	for _, batch := range b.batches {
		errs = append(errs, batch.Close())
	}
	if b.instance != nil {
		errs = append(errs, b.instance.Close())
	}
	for _, buffer := range b.buffers {
		errs = append(errs, b.dev.Free(buffer))
	}
	b.instance, b.batches, b.buffers = nil, nil, nil
	return errors.Join(errs...)
}

// Close frees all that the bench holds.
func (b *Bench) Close() error {
	errs := []error{b.closeCell(), b.queue.close()}
	for _, r := range b.residents {
		if r.memory.Bytes > 0 {
			errs = append(errs, b.dev.Free(r.memory))
		}
	}
	for _, buffer := range b.kept {
		errs = append(errs, b.dev.Free(buffer))
	}
	return errors.Join(errs...)
}
