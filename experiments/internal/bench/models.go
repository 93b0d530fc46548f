package bench

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/experiments/internal/weights"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

const (
	// mostProducts in a cycle limits the copies of a small model.
	mostProducts = 1024
	// A sample shrinks a layer at a time, but in at least so many steps, for a model with few layers or none.
	leastSteps = 16
)

// A resident is one pattern's weights for linear. They stay on the card for the whole run, so that patterns can take
// turns as quickly as in any other workload.
type resident struct {
	weights.Model
	// sample is the matrices that run: all, if there is room.
	sample tensor.List
	copies uint64
	// bytes is what one copy takes, with each matrix padded.
	bytes  uint64
	memory gpu.Buffer
	bits   results.BitStats
}

type residentKey struct {
	pattern string
	size    uint64
}

func newResident(m weights.Model, share float64, size uint64) *resident {
	r := &resident{Model: m, sample: m.Sample(share)}
	var products uint64
	for _, t := range r.sample {
		products, r.bytes = products+weights.Stack(t), r.bytes+padded(t).Bytes
	}
	r.copies = max(1, min((size+r.bytes-1)/r.bytes, mostProducts/products))
	return r
}

// share is how much of the model the sample has.
func (r *resident) share() float64 {
	return float64(r.sample.Original().Elements) / float64(r.Matrices.Original().Elements)
}

// pass has the matrices that a batch reaches. All lie end to end, and a stack of experts as one matrix each.
func (r *resident) pass(tokens uint64) workload.Pass {
	p := workload.Pass{Weights: r.memory, Tokens: r.share() * float64(r.copies*tokens)}
	var offset uint64
	layers := weights.Layers(r.sample)
	for c := range int(r.copies) {
		for _, t := range r.sample {
			rows, columns := paddedShape(t)
			bytes := t.Type.BytesFor(rows * columns)
			for _, own := range r.Load(t, tokens, uint64(c*max(1, len(layers))+layers[weights.Layer(t.Name)])) {
				if own > 0 {
					p.Matrices = append(p.Matrices, workload.Matrix{
						Buffer: r.memory.Slice(offset, bytes), Type: t.Type, Rows: rows, Columns: columns, Tokens: own,
					})
				}
				offset += bytes
			}
		}
	}
	return p
}

// planResidents gives every pattern the same share of its layers: the largest with which all fit in so many bytes.
func planResidents(p *plan.Plan, card gpu.Properties, room uint64) (all map[residentKey]*resident, bytes uint64, err error) {
	var tokens uint64
	models, layers := map[uint64][]weights.Model{}, leastSteps
	for _, c := range p.Cells {
		if tokens = max(tokens, c.Workload.Tokens); c.Workload.Tokens > 0 && models[c.Size] == nil {
			if models[c.Size], err = p.Models(c.Size); err != nil {
				return nil, 0, err
			}
		}
		for _, m := range models[c.Size] {
			for _, t := range m.Matrices {
				err = cmp.Or(err, workload.LinearRefusal(card, t.Type))
			}
			layers = max(layers, len(weights.Layers(m.Matrices)))
		}
	}
	for taken := layers; taken > 0 && err == nil; taken-- {
		var working uint64
		all, bytes = map[residentKey]*resident{}, 0
		for size, some := range models {
			for _, m := range some {
				r := newResident(m, float64(taken)/float64(layers), size)
				all[residentKey{m.Name(), size}], bytes = r, bytes+r.copies*r.bytes
				working = max(working, r.pass(tokens).LinearBytes(), r.scratchBytes())
			}
		}
		if bytes += working; bytes <= room {
			return all, bytes, nil
		}
	}
	return nil, 0, cmp.Or(err, results.Unsupported.Errorf("linear needs %s of the card's memory for even one layer of each "+
		"pattern, and %s is free; use fewer patterns or tokens, or a smaller --size", humanize.IBytes(bytes), humanize.IBytes(room)))
}

// scratchBytes is what making generated weights takes.
func (r *resident) scratchBytes() (most uint64) {
	if r.File == "" && r.Costly() {
		for _, t := range r.sample {
			most = max(most, padded(t).Bytes)
		}
	}
	return most
}

// loadModel opens a cell of linear for one slot, since each has products of its own.
func (b *Bench) loadModel(cell int, slot plan.Slot) (err error) {
	c := b.plan.Cells[cell]
	r := b.residents[residentKey{slot.Pattern.Name(), c.Size}]
	if err = b.closeCell(); err == nil && r.memory.Bytes == 0 {
		err = b.loadResidents()
	}
	if err != nil {
		return err
	}
	second := b.plan.Activations(slot.Pattern, slot.Second)
	b.instance, err = workload.OpenLinear(b.dev, r.pass(c.Workload.Tokens), func(dst gpu.Buffer, t *tensor.Type) error {
		return b.fillAs(campaign.PatternFor(workload.Workload{Type: t}, second), t, dst, workload.SecondSeed(b.plan.Seed))
	})
	if err != nil {
		return err
	}
	b.cell, b.batches, b.filled = cell, map[int]gpu.Batch{}, gpu.Buffer{}
	b.loaded = contents{results.Some(8 * float64(r.bytes) / float64(r.sample.Original().Elements)), &r.bits}
	return b.instance.Load(b.filled)
}

// fillAs writes a pattern's numbers to dst in a type.
func (b *Bench) fillAs(p pattern.Pattern, t *tensor.Type, dst gpu.Buffer, seed uint64) (err error) {
	if p, err = p.As(t); err != nil {
		return err
	}
	var scratch gpu.Buffer
	if p.Costly() {
		if scratch, err = b.dev.Alloc(gpu.OnDevice, dst.Bytes); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, b.dev.Free(scratch)) }()
	}
	return p.Fill(b.ctx, b.dev, dst, scratch, seed)
}

// loadResidents makes the first copy of every pattern's weights, and has the card make the others.
func (b *Bench) loadResidents() (err error) {
	var uploads []upload
	all := slices.SortedFunc(maps.Values(b.residents), func(r, s *resident) int { // so that a simulated run repeats
		return cmp.Or(cmp.Compare(r.Name(), s.Name()), cmp.Compare(r.copies, s.copies))
	})
	for _, r := range all {
		if r.memory, err = b.dev.Alloc(gpu.OnDevice, r.copies*r.bytes); err != nil {
			return err
		}
		more, err := b.startResident(r)
		if err != nil {
			return err
		}
		uploads = append(uploads, more...)
	}
	if err := b.upload(uploads); err != nil {
		return err
	}
	for _, r := range all {
		var steps []gpu.Step
		var offset uint64
		for _, t := range r.sample {
			bytes := padded(t).Bytes
			steps, offset = append(steps, workload.Tame(r.memory.Slice(offset, bytes), t.Type)), offset+bytes
		}
		steps = append(steps, gpu.Tile(r.memory, r.bytes)...)
		if err = gpu.Do(b.dev, steps...); err == nil && pattern.Held(b.dev, r.memory).Bytes >= r.bytes {
			r.bits, err = pattern.Count(b.dev, r.memory.Slice(0, r.bytes))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// startResident generates weights, or returns what is to be uploaded from a file.
func (b *Bench) startResident(r *resident) (uploads []upload, err error) {
	if held := pattern.Held(b.dev, r.memory); held.Bytes < r.bytes { // the simulator gets an even sample
		if r.File == "" {
			return nil, b.fillAs(r.Pattern, r.sample[0].Type, held, b.plan.Seed)
		}
		return []upload{{held, pattern.Sample(r.sample, held.Bytes), r.Holds}}, nil
	}
	var offset uint64
	for i, t := range r.sample {
		t = padded(t)
		dst := r.memory.Slice(offset, t.Bytes)
		if offset += t.Bytes; r.File != "" {
			uploads = append(uploads, upload{dst, t, r.Holds})
		} else if err == nil {
			err = cmp.Or(b.fillAs(r.Pattern, t.Type, dst, b.plan.Seed+uint64(i)), b.tick())
		}
	}
	return uploads, err
}

// doubts say how the weights that run differ from the model's.
func (r *resident) doubts(card gpu.Properties, tokens uint64) (doubts []results.Doubt) {
	if share := r.share(); share < 1 {
		sample := fmt.Sprintf("%.0f%% of each matrix's rows", 100*share)
		if layers := len(weights.Layers(r.Matrices)); layers > 0 {
			sample = fmt.Sprintf("an even sample of %d of %d layers", len(weights.Layers(r.sample)), layers)
		}
		doubts = append(doubts, results.Doubt{
			Message: "the weights of all patterns do not fit on the card together, so linear runs " + sample +
				" and scales its tokens to the whole model",
			Remedy: "To run every layer, give fewer patterns or use a larger card",
		})
	}
	var bytes uint64
	for _, m := range r.pass(tokens).Matrices {
		bytes += m.Bytes
	}
	if bytes < 2*card.L2Bytes {
		doubts = append(doubts, results.Doubt{
			Message: "linear's weights are so few that the L2 cache serves some of them, and not main memory",
			Remedy:  "Give more of the model, or a larger --size",
		})
	}
	return doubts
}
